"""Lists: a source's tables, and its columns with bulk decisions."""

from collections import Counter
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response
from pydantic import BeforeValidator

from omopmap.review import actions, views
from omopmap.review.answers import by_table_rule, usual_target
from omopmap.review.meanings import meaning_answer
from omopmap.review.patterns.wide import Wide
from omopmap.review.requests import ReviewError
from omopmap.review.state import Review
from omopmap.schema.decision import NOTHING, Answer, Scope
from omopmap.service.overview import list_findings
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
    state: Annotated[views.ColumnState | None, _Optional] = None,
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
        made = actions.reopen(review, request, Scope.COLUMN, _not_open(review, form.column))
    elif action == "accept":
        shown = form.as_shown()
        made = actions.decide(review, request, shown, bulk=shown)
    elif action == "nothing":
        answers = dict.fromkeys(form.column, Answer(frozenset([NOTHING])))
        made = actions.decide(review, request, answers, keep_notes=True)
    elif action == "field":
        made = actions.decide(review, request, _to_field(review, form), keep_notes=True)
    else:
        made = actions.decide_wide(review, request, Wide(action, tuple(form.column)))
    return visit.record(made, form.back)


def _not_open(review: Review, columns: list[int]) -> list[int]:
    """Leave out the columns that are already open: reopening one could discard an import's rows."""
    waiting = set(review.queue)
    if columns and waiting.issuperset(columns):
        raise ReviewError("Those columns are open already.")
    return [i for i in columns if i not in waiting]


def _to_field(review: Review, form: forms.Bulk) -> dict[int, Answer]:
    """Build each column's answer for the typed meaning or field, as its card would."""
    actions.check(review, Scope.COLUMN, form.column)
    label = form.target.strip().casefold()
    meant = [meaning for meaning in review.meanings.all if meaning.label.casefold() == label]
    answers = {}
    for i in form.column:
        beside = shown.targets if (shown := form.shown(i)) else ()
        if meant:
            answers[i] = meaning_answer(review, i, meant, beside)
        else:
            target = usual_target(review, i, forms.find_field(review.cdm, form.target), beside)
            answers[i] = by_table_rule(review, i, [target])
    return answers
