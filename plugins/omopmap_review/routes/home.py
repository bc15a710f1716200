"""The sources at a glance, and what stopped any of them."""

from fastapi import APIRouter, Request, Response

from omopmap.service.history import manifests
from omopmap.service.overview import list_findings, list_sources, overview_of
from omopmap_review.web.rendering import Page, render
from omopmap_review.web.visit import workspace_of

router = APIRouter()


@router.get("/")
def home(request: Request, page: int = 1) -> Response:
    workspace = workspace_of(request)
    sources = Page(list_sources(workspace), page, size=20)
    shown = [
        (source, overview_of(workspace, source), manifests(workspace, source.name))
        for source in sources.items
    ]
    return render(
        request, "home.html", page=sources, shown=shown, findings=list_findings(workspace)
    )
