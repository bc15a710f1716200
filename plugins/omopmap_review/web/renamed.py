"""Addresses that name a source as it was once called, or that name none."""

from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from omopmap.errors import UnknownSourceError
from omopmap.service.overview import renamed_sources
from omopmap_review.web.rendering import refusal, root
from omopmap_review.web.visit import workspace_of


def unknown_source(request: Request, error: UnknownSourceError) -> Response:
    """Send the request on to the source's present name, so that open pages and links still work."""
    name = request.path_params.get("name")
    if name is None:
        return refusal(request, 404, str(error))
    present = renamed_sources(workspace_of(request)).get(name.casefold(), name)
    if present.casefold() == name.casefold():
        return refusal(
            request, 404, f"There is no source named {name!r}. It may have been deleted."
        )
    page = request.url.path.partition(f"/sources/{name}/")[2]
    query = request.url.query and f"?{request.url.query}"
    return RedirectResponse(f"{root(request)}/sources/{quote(present)}/{quote(page)}{query}", 307)
