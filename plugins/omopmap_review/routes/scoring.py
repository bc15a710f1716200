"""The page that follows a source's scoring, and then gives way to its first card."""

from fastapi import APIRouter, Request, Response

from omopmap.errors import NotScoredError
from omopmap.service.lifecycle import queue_scoring
from omopmap.service.scoring import scoring_progress
from omopmap_review.web.rendering import refusal, render
from omopmap_review.web.visit import Visit, visit_to

router = APIRouter(prefix="/scoring")


@router.get("")
def scoring(visit: Visit) -> Response:
    progress = scoring_progress(visit.workspace, visit.source)
    if not progress.step:
        return visit.go(_first_page(visit))
    return visit.render_unscored("scoring.html", scoring=progress)


@router.get("/progress")
def progress(visit: Visit) -> Response:
    """The part of the page that is polled. Once scoring is done, it names the next page instead."""
    progress = scoring_progress(visit.workspace, visit.source)
    if not progress.step:
        return visit.go(_first_page(visit))
    values = {"source": visit.source, "base": visit.base, "scoring": progress}
    return render(visit.request, "parts/scoring.html", **values)


@router.post("")
def score_again(visit: Visit) -> Response:
    visit.require_lead("ask for a source to be scored")
    queue_scoring(visit.workspace, visit.name)
    return visit.go("scoring")


def not_scored(request: Request, error: NotScoredError) -> Response:
    """Show the scoring's progress in place of a page that needs the scores."""
    if request.method != "GET":
        return refusal(request, 409, str(error))
    response = scoring(visit_to(request, request.path_params["name"]))
    if response.status_code == 200:
        response.status_code = 409
    return response


def _first_page(visit: Visit) -> str:
    return "next" if visit.visitor.decides else ""
