"""The disputes that a lead settles, and how far each steward can be trusted."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from omopmap.review import actions, views
from omopmap.review.ledger.items import Item
from omopmap.service.drafts import assess_decisions, stewards_of
from omopmap_review.web import forms
from omopmap_review.web.addresses import address_of
from omopmap_review.web.rendering import Page
from omopmap_review.web.visit import Visit

router = APIRouter(route_class=forms.LongForms)


@router.get("/disputes")
def disputes(visit: Visit, page: int = 1) -> Response:
    assess_decisions(visit.workspace, visit.name)
    listed = Page(views.disputes(visit.review), page, size=20)
    addresses = [address_of(visit.review, Item(d.scope, d.positions[0])) for d in listed.items]
    return visit.render("disputes.html", page=listed, addresses=addresses)


@router.post("/uphold")
def uphold(visit: Visit, form: Annotated[forms.Upholding, Form()]) -> Response:
    made = actions.uphold(
        visit.review, form.by(visit.visitor), form.scope, form.position, form.side
    )
    return visit.record(made, form.back)


@router.get("/stewards")
def stewards(visit: Visit) -> Response:
    visit.require_lead("see the stewards' records")
    records = stewards_of(visit.workspace, visit.name)
    return visit.render("stewards.html", records=records)
