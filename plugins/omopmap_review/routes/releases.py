"""The draft, signing it, and the releases."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response
from pydantic import BaseModel

from omopmap.exports.formats import DIALECTS, FORMATS
from omopmap.schema.release import Draft, Release
from omopmap.service.drafts import prepare_signing, publish
from omopmap.service.history import manifests, read_release
from omopmap_review.routes.downloads import DRAFT_FILES, RELEASE_FILES
from omopmap_review.web.rendering import Page
from omopmap_review.web.visit import Visit

router = APIRouter()


class _Pages(BaseModel):
    """Which page of each list is shown."""

    auto: int = 1
    open: int = 1
    reviewed: int = 1
    values: int = 1


@router.get("/draft")
def draft(visit: Visit, pages: Annotated[_Pages, Query()]) -> Response:
    signing = prepare_signing(visit.workspace, visit.name)
    newest = manifests(visit.workspace, visit.name)[-1:]
    return visit.render(
        "draft.html",
        draft=signing.draft,
        obstacle=signing.obstacle,
        warnings=signing.warnings,
        newest=newest[0] if newest else None,
        signed=signing.signed,
        files=DRAFT_FILES,
        **_contents(signing.draft, pages),
    )


@router.post("/sign")
def sign(visit: Visit, digest: Annotated[str, Form()]) -> Response:
    visit.require_lead("sign a release")
    manifest = publish(visit.workspace, visit.name, visit.visitor.steward, digest)
    return visit.go(f"releases/{manifest.release}")


@router.get("/releases")
def releases(visit: Visit, page: int = 1) -> Response:
    listed = manifests(visit.workspace, visit.name)
    return visit.render("releases.html", page=Page(listed[::-1], page))


@router.get("/releases/{number}")
def release(visit: Visit, number: int, pages: Annotated[_Pages, Query()]) -> Response:
    signed = read_release(visit.workspace, visit.name, number)
    contents = _contents(signed, pages)
    return visit.render("release.html", manifest=signed.manifest, files=RELEASE_FILES, **contents)


def _contents(mapping: Draft | Release, pages: _Pages) -> dict[str, object]:
    """Build the template values of a draft's or a release's page."""
    open_columns = set(mapping.open)
    partial = {(p.source_table, p.source_column) for p in mapping.pairs if p.settled} & open_columns
    settled = {
        status: Page([pair for pair in mapping.pairs if pair.status == status], page, status, 25)
        for status, page in (("auto", pages.auto), ("reviewed", pages.reviewed))
    }
    waiting = Page(mapping.open, pages.open, "open", 60)
    values = Page(mapping.values, pages.values, "values", 25)
    return settled | {
        "open": waiting,
        "partly_settled": len(partial),
        "value_rows": values,
        "formats": FORMATS,
        "dialects": DIALECTS,
    }
