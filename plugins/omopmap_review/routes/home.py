"""The sources at a glance, and what stopped any of them."""

from fastapi import APIRouter, Request, Response

from omopmap.service.overview import list_findings, list_sources, summarise
from omopmap_review.web.rendering import Page, render
from omopmap_review.web.visit import workspace_of

router = APIRouter()


@router.get("/")
def home(request: Request, page: int = 1) -> Response:
    workspace = workspace_of(request)
    findings, sources = list_findings(workspace), list_sources(workspace)
    own = {source.id: [found for found in findings if found.is_of(source)] for source in sources}
    # A source that something has stopped comes first, so that no one has to page to it.
    shown = Page(sorted(sources, key=lambda source: not own[source.id]), page, size=20)
    return render(
        request,
        "home.html",
        page=shown,
        summaries=[summarise(workspace, source) for source in shown.items],
        own_findings=own,
        findings=[found for found in findings if not any(map(found.is_of, sources))],
        archived=list_sources(workspace, archived=True),
        inbox=workspace.settings.inbox,
    )
