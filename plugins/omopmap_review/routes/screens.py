"""A table's screen: showing it, correcting its rows, and accepting it."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from omopmap.exports.pages.diagram import diagram
from omopmap.review import actions
from omopmap.review.corrections import correct
from omopmap.review.ledger.items import Item
from omopmap.review.meanings import goes_by_domain, ranked_meanings
from omopmap.review.needs import needs, screen_pairs
from omopmap.review.requests import read_ticket
from omopmap.review.screens import (
    TableScreen,
    accept_screen,
    check_rows,
    table_screen,
    undone_rows,
)
from omopmap.review.search import search_lines
from omopmap.schema.decision import Scope
from omopmap.schema.mapping import Pair
from omopmap_review.web import forms
from omopmap_review.web.rendering import render
from omopmap_review.web.screen_forms import ScreenForm, row_json
from omopmap_review.web.visit import Visit

router = APIRouter(route_class=forms.LongForms, prefix="/screens/{table}")

ALTERNATIVES = 5


@router.get("")
def screen(visit: Visit, table: int, back: str = "next", undone: bool = False) -> Response:
    """Show a table's screen. After an undo, it has the corrections that were withdrawn."""
    review = visit.review
    actions.check(review, Scope.TABLE, [table])
    if not (step := review.ledger.verdict(Scope.TABLE, table)).chosen:
        return visit.go(back if step.settled else f"tables/{table}?{visit.request.url.query}")
    kept = undone_rows(review, table, visit.visitor.name) if undone else []
    shown = table_screen(review, table, kept)
    return show_screen(visit, shown, back, visit.hold(Item(Scope.TABLE, table), shown.ticket))


@router.post("/correct")
def correct_row(visit: Visit, table: int, form: Annotated[ScreenForm, Form()]) -> Response:
    """Return the screen as it looks after a correction. Nothing is saved."""
    review, rows = visit.review, form.rows()
    page = read_ticket(review, form.ticket).id
    check_rows(review, table, rows)
    if form.correction:
        rows = correct(review, rows, form.correction, form.reached)
    return show_screen(visit, table_screen(review, table, rows, page=page), form.back, [])


@router.get("/search")
def search(visit: Visit, table: int, column: int, text: str = "") -> Response:
    """Return the meanings that have those words or, with none, those of the table's CDM tables."""
    review = visit.review
    actions.check(review, Scope.COLUMN, [column])
    by_domain, fed = (
        goes_by_domain(review, column),
        review.ledger.verdict(Scope.TABLE, table).chosen,
    )
    if text.strip():
        found = [line.meaning for line in search_lines(review, column, text, by_domain=by_domain)]
    else:
        ranked = (each.meaning for each in ranked_meanings(review, column))
        found = [each for each in ranked if any(review.cdm.table_of[j] in fed for j in each.fields)]
    return render(visit.request, "parts/found_meanings.html", found=found, fields=review.cdm.fields)


@router.post("")
def accept(visit: Visit, table: int, form: Annotated[ScreenForm, Form()]) -> Response:
    made = accept_screen(visit.review, form.by(visit.visitor), table, form.rows())
    return visit.record(made, form.back)


def show_screen(visit: Visit, shown: TableScreen, back: str, others: list[str]) -> Response:
    review = visit.review
    pairs = list(screen_pairs(review, shown))

    def ends(pair: Pair) -> tuple[str, str]:
        meaning = review.meanings.of(review.cdm.index[pair.target], pair.by_domain)
        return pair.source_column, meaning.label.removeprefix("the ")

    return visit.render(
        "screen.html",
        screen=shown,
        alternatives={
            r.column: ranked_meanings(review, r.column, ALTERNATIVES) for r in shown.rows
        },
        needs=needs(review, shown.table, pairs),
        diagram=diagram({ends(pair): pair for pair in pairs}.values(), ends),
        row_json=row_json,
        back=back,
        others=others,
        ticket=shown.ticket,
    )
