"""What differs between two versions of the dictionary and CDM, or between two releases."""

from fastapi import APIRouter, Response

from omopmap.service.history import compare_releases, compare_versions, manifests
from omopmap_review.web.rendering import Page
from omopmap_review.web.visit import Visit

router = APIRouter(prefix="/changes")


@router.get("/versions")
def versions(
    visit: Visit, old: int | None = None, new: int | None = None, page: int = 1, codes: int = 1
) -> Response:
    if (count := visit.review.source.version) < 2:
        return visit.render("versions.html", change=None)
    change = compare_versions(visit.workspace, visit.name, old, new)
    reopened, altered = set(change.reopened), {after for _, after in change.changed}
    rows = [
        *change.changed,
        *((column, column) for column in change.reopened if column not in altered),
        *((None, column) for column in change.added),
        *((column, None) for column in change.removed),
    ]
    listed = Page(rows, page)
    return visit.render(
        "versions.html",
        change=change,
        count=count,
        page=listed,
        reopened=reopened,
        codes=Page(change.codes, codes, "codes"),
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
