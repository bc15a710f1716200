"""The disputes that a lead settles, and how far each steward's confidence can be trusted."""

from fastapi import APIRouter, Response

from omopmap.review import views
from omopmap.review.histories import steward_records
from omopmap_review.web.rendering import Page
from omopmap_review.web.visit import Visit

router = APIRouter()


@router.get("/disputes")
def disputes(visit: Visit, page: int = 1) -> Response:
    return visit.render("disputes.html", page=Page(views.disputes(visit.review), page, size=20))


@router.get("/stewards")
def stewards(visit: Visit) -> Response:
    visit.require_lead("see the stewards' records")
    return visit.render("stewards.html", records=steward_records(visit.review.ledger))
