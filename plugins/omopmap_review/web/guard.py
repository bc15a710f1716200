"""What every request passes before any route or static file: the login, the role, the origin."""

from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from starlette.middleware.base import RequestResponseEndpoint

from omopmap_review.web.rendering import refusal
from omopmap_review.web.visitors import AnonymousError, Visitor

Identify = Callable[[Request], Awaitable[Visitor | None]]
"""Returns the visitor, or None if they have no role. Raises AnonymousError if not logged in."""

_LAPSED = "You are not logged in. Reload the page and log in; what you typed is kept."
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


async def guard(identify: Identify, request: Request, answer: RequestResponseEndpoint) -> Response:
    """Refuse a request that may not be made, and add the security headers to every response."""
    response = await _turned_away(identify, request) or await answer(request)
    # Only static files have an ETag, and their addresses change with their content.
    lasting = "etag" in response.headers
    response.headers["Cache-Control"] = f"private, {'max-age=604800' if lasting else 'no-cache'}"
    response.headers.update(_HEADERS)
    return response


async def _turned_away(identify: Identify, request: Request) -> Response | None:
    reading = request.method in ("GET", "HEAD")
    try:
        visitor = await identify(request)
    except AnonymousError as anonymous:
        if reading and "text/html" in request.headers.get("accept", ""):
            return RedirectResponse(anonymous.login, 303)
        return PlainTextResponse(_LAPSED, 401)
    if visitor is None:
        return PlainTextResponse("You have no role here. Ask Airflow's operator for one.", 403)
    request.state.visitor = visitor
    if reading:
        return None
    if not _from_here(request):
        return refusal(request, 403, "That request came from another site, so it was refused.")
    if not visitor.decides:
        return refusal(request, 403, "A viewer can only read. Ask the operator to be a steward.")
    return None


def _from_here(request: Request) -> bool:
    """Whether a write comes from one of our own pages, or from a script with a token.

    Browsers name the site over HTTPS and on loopback, and otherwise only the origin.

    A script names neither, and sends a token, which no other site can make a browser do.
    """
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        return site == "same-origin"
    if origin := headers.get("origin"):
        return origin.partition("://")[2] == request.url.netloc
    return headers.get("authorization", "").lower().startswith("bearer ")
