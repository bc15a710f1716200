"""The lists of codes, their cards, and what a steward does on them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response

from omopmap.review import actions
from omopmap.review.codes.answers import decide_codes
from omopmap.review.codes.cards import CodeCard, ConceptOption, code_rows, find_codes
from omopmap.review.codes.lists import CARD, CodeList, code_lists
from omopmap.review.codes.states import list_tally
from omopmap.review.ledger.items import Item
from omopmap.review.requests import ReviewError, ticket
from omopmap.schema.decision import Scope
from omopmap.service import concepts
from omopmap.service.added_codes import add_typed_codes
from omopmap.service.reviews import load_review
from omopmap.service.shortlists import best_chances, guesses_for, is_shortlisted
from omopmap_review.web import code_forms, forms
from omopmap_review.web.rendering import Page, render
from omopmap_review.web.visit import Visit

router = APIRouter(route_class=forms.LongForms)

_State = Literal["", "open", "reviewed", "disputed"]


@router.get("/codes")
def lists(visit: Visit, page: int = 1, unlisted: int = 1) -> Response:
    found = code_lists(visit.review)
    shown = Page(found.every, page, size=50)
    return visit.render(
        "code_lists.html",
        page=shown,
        tallies=[list_tally(visit.review, listed) for listed in shown.items],
        unlisted=Page(found.unlisted, unlisted, "unlisted", 20),
        missing=concepts.missing_vocabulary(visit.workspace),
    )


@router.get("/codes/{position}")
def codes(
    visit: Visit,
    position: int,
    back: str | None = None,
    state: _State = "",
    text: str = "",
    sure: Annotated[int, Query(ge=0, le=100)] = 0,
    size: Annotated[int, Query(ge=1, le=200)] = CARD,
    page: int | None = None,
) -> Response:
    """Show a page of the list that has the code at `position`: by default, that code's page."""
    review = visit.review
    listed = code_lists(review)[position]
    found = find_codes(review, listed, state=state, text=text)
    ranked = not listed.short and is_shortlisted(visit.workspace, review, listed)
    if sure and (chances := best_chances(visit.workspace, review, listed)):
        found = [at for at in found if chances[at] >= sure / 100]
    own = found.index(position) // size + 1 if position in found else 1
    shown = Page(found, own if page is None else page, size=size)
    card = CodeCard(listed, shown.items, ticket(review))
    others = visit.hold(Item(Scope.CODE, shown.items[0]), card.ticket) if found else []
    filters = {"state": state, "text": text, "sure": sure if ranked else None}
    back = back or ("codes" if listed.short else visit.here)
    return show_codes(visit, card, back, others, page=shown, filters=filters, current=position)


def show_codes(
    visit: Visit, card: CodeCard, back: str, others: list[str], **values: object
) -> Response:
    """Render a card of codes. One that was dealt has no filters and no pages."""
    review, listed, workspace = visit.review, card.listed, visit.workspace
    hidden = card.positions if card.blind else ()
    guesses = guesses_for(workspace, review, listed, card.positions, hidden)
    ranked = concepts.has_concepts(workspace)(listed)
    return visit.render(
        "codes.html",
        card=card,
        rows=code_rows(review, card, visit.visitor.steward, guesses),
        counts=list_tally(review, listed),
        missing="" if ranked else concepts.missing_vocabulary(workspace),
        back=back,
        others=others,
        ticket=card.ticket,
        **{"page": None, "filters": None, "current": None} | values,
    )


@router.get("/codes/{position}/search")
def search(visit: Visit, position: int, text: str = "") -> Response:
    """Return the concepts found for a code, as an HTML fragment for its card."""
    listed = code_lists(visit.review)[position]
    found = concepts.search_concepts(visit.workspace, listed, text)
    options = [ConceptOption(concept, None, "", selected=False) for concept in found]
    return render(visit.request, "parts/found_concepts.html", options=options, position=position)


@router.post("/decide-codes")
def decide(visit: Visit, form: Annotated[code_forms.CodeAnswers, Form()]) -> Response:
    review, workspace = visit.review, visit.workspace
    answers = form.answers(concepts.chosen_concepts(workspace, form.concept_ids()))
    guesses = guesses_for(workspace, review, _list_of(visit, [*answers]), [*answers], answers)
    bulk = answers.keys() - form.code
    made = decide_codes(review, form.by(visit.visitor), answers, guesses, bulk=bulk)
    return visit.record(made, form.back)


@router.post("/reopen-codes")
def reopen(visit: Visit, form: Annotated[code_forms.CodeAnswers, Form()]) -> Response:
    if not (answered := [at for at in form.code if at not in form.open]):
        raise ReviewError("Tick the answered codes that you want to reopen.")
    made = actions.reopen(visit.review, form.by(visit.visitor), Scope.CODE, answered)
    return visit.record(made, form.back)


@router.post("/add-codes")
def add(visit: Visit, form: Annotated[code_forms.TypedCodes, Form()]) -> Response:
    typed = form.codes()
    add_typed_codes(visit.workspace, visit.review, form.by(visit.visitor), form.column, typed)
    book = load_review(visit.workspace, visit.name).ledger.items.codes
    return visit.go(f"codes/{book.find(form.column, typed[0].code)}")


def _list_of(visit: Visit, positions: list[int]) -> CodeList:
    """The one list that has all the codes."""
    found = {code_lists(visit.review)[at] for at in positions}
    if not found:
        raise ReviewError("No code is ticked. Choose a concept for one, or tick it as it is.")
    if len(found) > 1:
        raise ReviewError(forms.MALFORMED)
    return found.pop()
