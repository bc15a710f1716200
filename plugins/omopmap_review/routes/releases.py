"""The draft, signing it, and the releases."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from omopmap.exports.formats import DIALECTS, FORMATS
from omopmap.schema.release import Draft, Release
from omopmap.service.drafts import prepare_signing, publish
from omopmap.service.history import manifests, read_release
from omopmap_review.routes.downloads import DRAFT_FILES, RELEASE_FILES
from omopmap_review.web.rendering import Page
from omopmap_review.web.visit import Visit

router = APIRouter()


@router.get("/draft")
def draft(visit: Visit, auto: int = 1, open: int = 1, reviewed: int = 1) -> Response:
    signing = prepare_signing(visit.workspace, visit.name)
    newest = manifests(visit.workspace, visit.name)[-1:]
    return visit.render(
        "draft.html",
        draft=signing.draft,
        obstacle=signing.obstacle,
        newest=newest[0] if newest else None,
        signed=signing.signed,
        files=DRAFT_FILES,
        **_contents(signing.draft, auto, open, reviewed),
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
def release(visit: Visit, number: int, auto: int = 1, open: int = 1, reviewed: int = 1) -> Response:
    signed = read_release(visit.workspace, visit.name, number)
    contents = _contents(signed, auto, open, reviewed)
    return visit.render("release.html", manifest=signed.manifest, files=RELEASE_FILES, **contents)


def _contents(mapping: Draft | Release, auto: int, open: int, reviewed: int) -> dict[str, object]:
    """Build the template values of a draft's or a release's page. The ints are page numbers."""
    settled = {
        status: Page([pair for pair in mapping.pairs if pair.status == status], page, status, 25)
        for status, page in (("auto", auto), ("reviewed", reviewed))
    }
    waiting = Page(mapping.open, open, "open", 60)
    return {**settled, "open": waiting, "formats": FORMATS, "dialects": DIALECTS}
