"""What every request passes before any route or static file: the login, the role, the origin."""

from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from starlette.middleware.base import RequestResponseEndpoint

from omopmap_review.web.lapsed import ask_to_log_in
from omopmap_review.web.rendering import refusal, render
from omopmap_review.web.visitors import AnonymousError, Visitor

Identify = Callable[[Request], Awaitable[Visitor | None]]
"""Returns the visitor, or None if they have no role. Raises AnonymousError if not logged in."""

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
    try:
        visitor = await identify(request)
    except AnonymousError as anonymous:
        request.state.visitor = None
        return await ask_to_log_in(request, anonymous.login, trusted=_from_here(request))
    request.state.visitor = visitor
    if visitor is None:
        response = render(request, "no_role.html")
        response.status_code = 403
        return response
    if request.method in ("GET", "HEAD"):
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
