"""The reply to a request with no valid login: the way to the login, and back."""

from contextlib import suppress
from urllib.parse import urlencode, urlsplit

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from starlette.exceptions import HTTPException

from omopmap.schema.mapping import DETAILS
from omopmap_review.web.rendering import render, root

_LARGEST_FORM = 1_000_000
"""The most bytes that are read from someone who is not logged in."""


async def ask_to_log_in(request: Request, login: str, *, trusted: bool) -> Response:
    """Lead to the address `login`. The text in a `trusted` form is shown, so it is not lost."""
    wants_page = "text/html" in request.headers.get("accept", "")
    if wants_page and request.method in ("GET", "HEAD"):
        return RedirectResponse(_and_back(login, request, str(request.url)), 303)
    login = _and_back(login, request, request.headers.get("referer", ""))
    if not wants_page:
        return PlainTextResponse("You are not logged in.", 401, {"Omopmap-Login": login})
    response = render(request, "lapsed.html", login=login, typed=trusted and await _typed(request))
    response.status_code = 401
    return response


def _and_back(login: str, request: Request, page: str) -> str:
    """The login's address, returning to `page` if it is one of the app's, or else to its home."""
    back = home = f"{root(request)}/"
    with suppress(ValueError):
        back = urlsplit(page)._replace(scheme="", netloc="").geturl()
    return f"{login}?{urlencode({'next': back if back.startswith(home) else home})}"


async def _typed(request: Request) -> list[str]:
    with suppress(HTTPException, KeyError, ValueError):
        if int(request.headers["content-length"]) <= _LARGEST_FORM:
            form = await request.form(max_files=0, max_fields=_LARGEST_FORM)
            boxes = (name for name in form if name.split(".")[0] in (*DETAILS, "text"))
            return list(dict.fromkeys(str(form[name]) for name in boxes if form[name]))
    return []
