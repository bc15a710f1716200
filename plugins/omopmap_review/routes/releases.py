"""The draft, signing it, and the releases."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from omopmap.exports.formats import DIALECTS, FORMATS
from omopmap.review.signing import obstacle
from omopmap.schema.release import Draft, Release
from omopmap.service.drafts import publish, refresh_draft
from omopmap.store.releases import list_releases, load_release, signed_as
from omopmap_review.routes.downloads import DRAFT_FILES, RELEASE_FILES
from omopmap_review.web.rendering import Page
from omopmap_review.web.visit import Visit

router = APIRouter()


@router.get("/draft")
def draft(visit: Visit, auto: int = 1, open: int = 1, reviewed: int = 1) -> Response:
    current = refresh_draft(visit.workspace, visit.name)
    source = visit.review.source
    newest = list_releases(visit.workspace, source)[-1:]
    return visit.render(
        "draft.html",
        draft=current,
        obstacle=obstacle(source, current),
        newest=newest[0] if newest else None,
        signed=signed_as(visit.workspace, source, current),
        files=DRAFT_FILES,
        **_contents(current, auto, open, reviewed),
    )


@router.post("/sign")
def sign(visit: Visit, digest: Annotated[str, Form()]) -> Response:
    visit.require_lead("sign a release")
    manifest = publish(visit.workspace, visit.name, visit.visitor.steward, digest)
    return visit.go(f"releases/{manifest.release}")


@router.get("/releases")
def releases(visit: Visit, page: int = 1) -> Response:
    manifests = list_releases(visit.workspace, visit.review.source)
    return visit.render("releases.html", page=Page(manifests[::-1], page))


@router.get("/releases/{number}")
def release(visit: Visit, number: int, auto: int = 1, open: int = 1, reviewed: int = 1) -> Response:
    signed = load_release(visit.workspace, visit.review.source, number)
    contents = _contents(signed, auto, open, reviewed)
    return visit.render("release.html", manifest=signed.manifest, files=RELEASE_FILES, **contents)


def _contents(mapping: Draft | Release, auto: int, open: int, reviewed: int) -> dict[str, object]:
    """What a draft's page and a release's share. The numbers are of each list's page."""
    settled = {
        status: Page([pair for pair in mapping.pairs if pair.status == status], page, status, 25)
        for status, page in (("auto", auto), ("reviewed", reviewed))
    }
    waiting = Page(mapping.open, open, "open", 60)
    return {**settled, "open": waiting, "formats": FORMATS, "dialects": DIALECTS}
