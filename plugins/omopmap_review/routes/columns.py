"""Lists: a source's tables, its columns with bulk decisions, and the required fields."""

from collections import Counter
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response
from pydantic import BeforeValidator

from omopmap.review import actions, views
from omopmap.review.answers import Answer
from omopmap.review.patterns.wide import Wide
from omopmap.review.requests import ReviewError
from omopmap.schema.cdm import Cdm
from omopmap.schema.decision import Scope
from omopmap.schema.names import key
from omopmap.store.findings import list_findings
from omopmap_review.web import forms
from omopmap_review.web.rendering import Page
from omopmap_review.web.visit import Visit

router = APIRouter(route_class=forms.LongForms)

_Optional = BeforeValidator(lambda text: text or None)
_BulkAction = Literal["accept", "nothing", "field", "measurement", "observation", "reopen"]


@router.get("/")
def tables(visit: Visit, page: int = 1) -> Response:
    review = visit.review
    listed, states = Page(range(len(review.dictionary.tables)), page, size=50), views.states(review)
    counts = {t: Counter(states[i] for i in review.ledger.items.spans[t]) for t in listed.items}
    findings = list_findings(visit.workspace, visit.name)
    return visit.render("tables.html", page=listed, counts=counts, findings=findings)


@router.get("/columns")
def columns(
    visit: Visit,
    table: Annotated[int | None, _Optional] = None,
    state: Annotated[views.State | None, _Optional] = None,
    text: str = "",
    page: int = 1,
) -> Response:
    found = Page(views.find(visit.review, table=table, state=state, text=text), page)
    rows = views.rows(visit.review, found.items)
    return visit.render("columns.html", page=found, rows=rows, table=table, state=state, text=text)


@router.post("/bulk/{action}")
def bulk(visit: Visit, action: _BulkAction, form: Annotated[forms.Bulk, Form()]) -> Response:
    review, request = visit.review, form.by(visit.visitor)
    if action == "reopen":
        actions.reopen(review, request, Scope.COLUMN, form.column)
    elif action == "accept":
        actions.decide(review, request, _as_shown(form))
    elif action in ("nothing", "field"):
        answer = Answer([_field(review.cdm, form.target)] if action == "field" else [])
        actions.decide(review, request, dict.fromkeys(form.column, answer))
    else:
        actions.decide_wide(review, request, Wide(action, tuple(form.column)))
    return visit.go(form.back)


@router.get("/fields")
def fields(visit: Visit) -> Response:
    return visit.render("fields.html", needs=views.needs(visit.review))


@router.post("/constant")
def constant(visit: Visit, form: Annotated[forms.Constant, Form()]) -> Response:
    field = _field(visit.review.cdm, form.target)
    actions.set_constant(visit.review, form.by(visit.visitor), field, form.text)
    return visit.go(form.back)


def _as_shown(form: forms.Bulk) -> dict[int, Answer]:
    """A column that showed no answer is left open: no suggestion is not "maps to nothing"."""
    shown = {column: Answer(fields) for column, *fields in form.shown}
    answers = {column: shown[column] for column in form.column if column in shown}
    if form.column and not answers:
        raise ReviewError("None of those columns shows one answer to accept. Open their cards.")
    return answers


def _field(cdm: Cdm, text: str) -> int:
    table, _, name = text.strip().partition(".")
    if key(table, name) not in cdm.index:
        raise ReviewError(f"CDM {cdm.version} has no field {text!r}. Give one as table.field.")
    return cdm.index[key(table, name)]
