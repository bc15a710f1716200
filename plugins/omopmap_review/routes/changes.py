"""What differs between two versions of the dictionary and CDM, or between two releases."""

from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import BeforeValidator

from omopmap.review.inheriting import accept_inherited, acceptable
from omopmap.review.ledger.items import Item
from omopmap.service.history import compare_releases, compare_versions, manifests
from omopmap_review.web import forms
from omopmap_review.web.addresses import address_of
from omopmap_review.web.rendering import Page
from omopmap_review.web.visit import Visit

router = APIRouter(prefix="/changes", route_class=forms.LongForms)


class _Acceptance(forms.Posted, frozen=True):
    item: tuple[Annotated[Item, BeforeValidator(lambda text: text.split(":"))], ...] = ()
    """The ticked rows, each as `scope:position`."""


@router.get("/versions")
def versions(
    visit: Visit,
    *,
    old: int | None = None,
    new: int | None = None,
    page: int = 1,
    answers: int = 1,
    codes: int = 1,
) -> Response:
    review = visit.review
    if (count := review.source.version) < 2:
        return visit.render("versions.html", change=None)
    change = compare_versions(visit.workspace, visit.name, old, new)
    rows = [
        *change.changed,
        *change.renamed,
        *((None, column) for column in change.added),
        *((column, None) for column in change.removed),
    ]
    # The reopened ones open ticked, so they come first, where they are in sight.
    not_kept = Page(sorted(change.answers, key=lambda each: not each.item), answers, "answers")
    # Positions are those of the newer version, so they only lead anywhere if that is under review.
    current = change.new == review.source.scored_version
    items = [each.item for each in not_kept.items if each.item and current]
    return visit.render(
        "versions.html",
        change=change,
        count=count,
        page=Page(rows, page),
        answers=not_kept,
        offers={item: offer for item in items if (offer := acceptable(review, item))},
        addresses={item: address_of(review, item) for item in items},
        codes=Page(change.codes, codes, "codes"),
    )


@router.post("/accept")
def accept(visit: Visit, form: Annotated[_Acceptance, Form()]) -> Response:
    return visit.record(
        accept_inherited(visit.review, form.by(visit.visitor), form.item), form.back
    )


@router.get("/releases")
def releases(
    visit: Visit, old: int | None = None, new: int | None = None, page: int = 1, codes: int = 1
) -> Response:
    change = compare_releases(visit.workspace, visit.name, old, new)
    rows = [
        *change.changed,
        *((None, pair) for pair in change.added),
        *((pair, None) for pair in change.removed),
    ]
    count = len(manifests(visit.workspace, visit.name))
    return visit.render(
        "comparison.html",
        change=change,
        count=count,
        page=Page(rows, page),
        codes=Page(change.values, codes, "codes"),
    )
