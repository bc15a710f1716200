"""The queue: column cards and table steps, and what a steward does on them."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Form, Response
from fastapi.responses import PlainTextResponse

from omopmap.review import actions, views
from omopmap.review.answers import for_members
from omopmap.review.assignment import AnyCard
from omopmap.review.cards import Card, column_card
from omopmap.review.codes.cards import CodeCard
from omopmap.review.ledger.items import Item
from omopmap.review.namesakes import namesakes
from omopmap.review.requests import read_ticket
from omopmap.review.screens import TableScreen, screen_of
from omopmap.review.search import browse_lines, search_lines
from omopmap.review.steps import table_step
from omopmap.schema.decision import Scope
from omopmap.service.dealing import hold_card, leave_card, next_card
from omopmap_review.routes.codes import show_codes
from omopmap_review.routes.screens import show_screen
from omopmap_review.web import forms
from omopmap_review.web.rendering import render
from omopmap_review.web.visit import Visit

router = APIRouter(route_class=forms.LongForms)


@router.get("/next")
def next_in_queue(visit: Visit) -> Response:
    if not visit.visitor.decides:
        return visit.go("columns?state=open")
    card = next_card(visit.workspace, visit.review, visit.visitor.steward)
    return _show(visit, card, "next", []) if card else visit.render("finished.html")


@router.get("/columns/{column}")
def column(visit: Visit, column: int, back: str = "next", side: int = 0) -> Response:
    card = column_card(visit.review, column, visit.visitor.steward, side=side)
    return _show(visit, card, back, visit.hold(Item(Scope.COLUMN, column), card.ticket))


@router.get("/tables/{table}")
def table(visit: Visit, table: int, back: str = "next") -> Response:
    step = table_step(visit.review, table)
    return _show(visit, step, back, visit.hold(Item(Scope.TABLE, table), step.ticket))


@router.get("/columns/{column}/search")
def search(
    visit: Visit,
    column: int,
    text: str = "",
    table: int | None = None,
    by_domain: bool = False,
    ticket: str = "",
) -> Response:
    """Return the meanings that have those words, or are in that CDM table, as a part of a card."""
    review = visit.review
    options = {"by_domain": by_domain, "blind": bool(ticket) and read_ticket(review, ticket).blind}
    if table is None:
        found = search_lines(review, column, text, **options)
    else:
        found = browse_lines(review, column, table, **options)
    return render(visit.request, "parts/found.html", found=found, review=review)


@router.post("/columns/{column}/lines")
def lines(visit: Visit, column: int, form: Annotated[forms.CardAnswer, Form()]) -> Response:
    """Return the card as it looks once its domain rule is switched. Nothing is saved."""
    review = visit.review
    typed = form.model_copy(update={"logic": "", "nothing": False}).answer(review.cdm)
    blind = read_ticket(review, form.ticket).blind
    card = column_card(review, column, visit.visitor.steward, blind=blind, typed=typed)
    return _show(visit, card, form.back, [])


@router.post("/columns/{column}/namesakes")
def offer(visit: Visit, column: int, form: Annotated[forms.CardAnswer, Form()]) -> Response:
    """Return what the unsaved answer is for the column's namesakes, as a part of its card."""
    review = visit.review
    read_ticket(review, form.ticket)
    actions.check(review, Scope.COLUMN, [column])
    offered = namesakes(review, column, form.answer(review.cdm))
    return render(visit.request, "parts/namesakes.html", namesakes=offered, review=review)


@router.post("/hold")
def hold(visit: Visit, form: Annotated[forms.OnItems, Form()]) -> Response:
    """Renew the page's claim on its card, and say if others have opened it too."""
    if others := visit.hold(Item(form.scope, form.position[0]), form.ticket):
        return PlainTextResponse(f"{' and '.join(others)} opened this card too.")
    return Response(status_code=204)


@router.post("/leave")
def leave(visit: Visit, form: Annotated[forms.Posted, Form()]) -> Response:
    leave_card(visit.workspace, visit.review, visit.visitor.steward, form.ticket)
    return Response(status_code=204)


@router.post("/decide")
def decide(visit: Visit, form: Annotated[forms.CardAnswer, Form()]) -> Response:
    review, answer = visit.review, form.answer(visit.review.cdm)
    answers = dict.fromkeys(form.column, answer)
    if form.series:
        answers = for_members(review, form.column, answer)
    others = form.for_namesakes()
    made = actions.decide(review, form.by(visit.visitor), answers | others, bulk=others)
    unchanged = [*made.unchanged, *(Item(Scope.COLUMN, i) for i in others)]
    return visit.record(replace(made, unchanged=unchanged), form.back)


@router.post("/reject")
def reject(visit: Visit, form: Annotated[forms.Rejection, Form()]) -> Response:
    made = actions.reject(visit.review, form.by(visit.visitor), form.column, form.rejected)
    return visit.record(made, form.here)


@router.post("/decide-table")
def decide_table(visit: Visit, form: Annotated[forms.TableAnswer, Form()]) -> Response:
    feeds, by_domain, wide = form.answer()
    request = form.by(visit.visitor)
    made = actions.decide_table(
        visit.review, request, form.table, feeds, by_domain=by_domain, wide=wide
    )
    return visit.record(made, form.back)


@router.post("/skip")
def skip(visit: Visit, form: Annotated[forms.OnItems, Form()]) -> Response:
    made = actions.skip(visit.review, form.by(visit.visitor), form.scope, form.position[0])
    return visit.record(made, form.back)


@router.post("/reopen")
def reopen(visit: Visit, form: Annotated[forms.OnItems, Form()]) -> Response:
    made = actions.reopen(visit.review, form.by(visit.visitor), form.scope, form.position)
    return visit.record(made, form.back)


@router.post("/undo")
def undo(visit: Visit, form: Annotated[forms.Posted, Form()]) -> Response:
    """Undo the last action. From the queue, return to its card unless blind or claimed."""
    review, request, address = visit.review, form.by(visit.visitor), form.back
    last = actions.last_shown(review, request)
    item = last and review.ledger.items.find(last)
    if last and item and address == "next" and not last.blind:
        action = review.ledger.last_action(last.steward.name, last.action)
        page = f"{item.scope}s/{item.position}" + "?back=next" * (item.scope is Scope.CODE)
        if (table := screen_of(review, action)) is not None:
            item, page = Item(Scope.TABLE, table), f"screens/{table}"
        if item.scope in (Scope.FIELD, Scope.FLOW):
            address = "fields"
        # Claim the card before undoing, so that no one else is dealt it in between.
        elif not hold_card(visit.workspace, review, request.steward, item):
            address = page
    if item:
        address += f"{'&' if '?' in address else '?'}undone=1"
    return visit.record(actions.undo(review, request), address)


def _show(visit: Visit, card: AnyCard, back: str, others: list[str]) -> Response:
    if isinstance(card, CodeCard):
        return show_codes(visit, card, back, others)
    if isinstance(card, TableScreen):
        return show_screen(visit, card, back, others)
    template = "card.html" if isinstance(card, Card) else "step.html"
    values = {"states": views.states(visit.review), "others": others}
    return visit.render(template, card=card, back=back, ticket=card.ticket, **values)
