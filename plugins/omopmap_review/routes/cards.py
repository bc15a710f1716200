"""The queue: column cards and table steps, and what a steward does on them."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from omopmap.review import actions, views
from omopmap.review.assignment import next_card
from omopmap.review.cards import Card, TableStep, column_card, search_fields, table_step
from omopmap.schema.decision import Scope
from omopmap_review.web import forms
from omopmap_review.web.rendering import render
from omopmap_review.web.visit import Visit

router = APIRouter(route_class=forms.LongForms)


@router.get("/next")
def next_in_queue(visit: Visit) -> Response:
    if not visit.visitor.decides:
        return visit.go("columns?state=open")
    card = next_card(visit.review, visit.visitor.steward)
    return _show(visit, card, "next") if card else visit.render("finished.html")


@router.get("/columns/{column}")
def column(visit: Visit, column: int, back: str = "next") -> Response:
    return _show(visit, column_card(visit.review, column, visit.visitor.steward), back)


@router.get("/tables/{table}")
def table(visit: Visit, table: int, back: str = "next") -> Response:
    return _show(visit, table_step(visit.review, table), back)


@router.get("/columns/{column}/search")
def search(visit: Visit, column: int, text: str = "") -> Response:
    """A part of the card's page."""
    found = search_fields(visit.review, column, text)
    return render(visit.request, "parts/found.html", found=found, fields=visit.review.cdm.fields)


@router.post("/decide")
def decide(visit: Visit, form: Annotated[forms.CardAnswer, Form()]) -> Response:
    actions.decide(visit.review, form.by(visit.visitor), dict.fromkeys(form.column, form.answer()))
    return visit.go(form.back)


@router.post("/reject")
def reject(visit: Visit, form: Annotated[forms.Rejection, Form()]) -> Response:
    actions.reject(visit.review, form.by(visit.visitor), form.column, [form.rejected])
    return visit.go(form.here)


@router.post("/decide-table")
def decide_table(visit: Visit, form: Annotated[forms.TableAnswer, Form()]) -> Response:
    feeds, by_domain, wide = form.answer()
    request = form.by(visit.visitor)
    actions.decide_table(visit.review, request, form.table, feeds, by_domain=by_domain, wide=wide)
    return visit.go(form.back)


@router.post("/skip")
def skip(visit: Visit, form: Annotated[forms.OnItems, Form()]) -> Response:
    actions.skip(visit.review, form.by(visit.visitor), form.scope, form.position[0])
    return visit.go(form.back)


@router.post("/reopen")
def reopen(visit: Visit, form: Annotated[forms.OnItems, Form()]) -> Response:
    actions.reopen(visit.review, form.by(visit.visitor), form.scope, form.position)
    return visit.go(form.back)


@router.post("/undo")
def undo(visit: Visit, form: Annotated[forms.Action, Form()]) -> Response:
    """From the queue, go back to the undone card, unless that would show others' answers."""
    last = views.last_action(visit.review, visit.visitor.steward)
    item = actions.undo(visit.review, form.by(visit.visitor))
    address = form.back
    if item and last and last[0].seen and address == "next":
        address = "fields" if item.scope is Scope.FIELD else f"{item.scope}s/{item.position}"
    return visit.go(f"{address}{'&' if '?' in address else '?'}undone=1" if item else address)


def _show(visit: Visit, card: Card | TableStep, back: str) -> Response:
    template = "card.html" if isinstance(card, Card) else "step.html"
    states = views.states(visit.review)
    return visit.render(template, card=card, states=states, back=back, ticket=card.ticket)
