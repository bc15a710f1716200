"""The sources at a glance, and what stopped any of them."""

from dataclasses import dataclass
from functools import lru_cache

from fastapi import APIRouter, Request, Response

from omopmap.review.draft import build_draft
from omopmap.review.state import load_review
from omopmap.schema.cdm import Field
from omopmap.schema.coverage import unfed_required
from omopmap.schema.release import Progress
from omopmap.store.drafts import load_draft
from omopmap.store.findings import list_findings
from omopmap.store.releases import list_releases
from omopmap.store.sources import Source, list_sources, load_version
from omopmap.store.workspace import Workspace
from omopmap_review.web.rendering import Page, render
from omopmap_review.web.visit import workspace_of

router = APIRouter()


@dataclass(frozen=True, slots=True)
class Standing:
    cdm: str
    progress: Progress
    unfed: list[Field]


@router.get("/")
def home(request: Request, page: int = 1) -> Response:
    workspace = workspace_of(request)
    sources = Page(list_sources(workspace), page, size=20)
    shown = [
        (source, _standing(workspace, source), list_releases(workspace, source))
        for source in sources.items
    ]
    return render(
        request, "home.html", page=sources, shown=shown, findings=list_findings(workspace)
    )


@lru_cache(maxsize=100)
def _standing(workspace: Workspace, source: Source) -> Standing | None:
    """`source` differs after any decision or run, so what is remembered is never out of date."""
    if not source.scored_version:
        return None
    if source.drafted == source.revision and (draft := load_draft(workspace, source)):
        cdm = load_version(workspace, source, draft.version).cdm
    else:
        review = load_review(workspace, source.name)
        draft, cdm = build_draft(review), review.cdm
    return Standing(cdm.version, draft.progress, unfed_required(draft.settled, cdm))
