"""The stewards' web app."""

import gc
from collections.abc import Callable
from functools import partial

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.base import BaseHTTPMiddleware

from omopmap.errors import (
    ArchivedError,
    NotScoredError,
    OmopmapError,
    StoreError,
    UnknownSourceError,
)
from omopmap.review.requests import NotAllowedError, StaleError
from omopmap.service.workspaces import Workspace
from omopmap_review.routes import (
    cards,
    changes,
    codes,
    columns,
    downloads,
    home,
    leads,
    manage,
    releases,
    rules,
    scoring,
    screens,
    uploads,
)
from omopmap_review.web.guard import Identify, guard
from omopmap_review.web.renamed import unknown_source
from omopmap_review.web.rendering import STATIC, refusal

_STATUSES = {
    OmopmapError: 400,
    NotAllowedError: 403,
    ArchivedError: 409,
    StaleError: 409,
    StoreError: 503,
}


def create_app(workspace: Callable[[], Workspace], identify: Identify) -> FastAPI:
    """Make the app. `workspace` is called for each request, so a failure to open it gets a page."""
    # A page of a large source makes many short-lived objects. At Python's usual threshold, it
    # spends half of its time in the garbage collector.
    gc.set_threshold(50_000, 20, 100)
    app = FastAPI(openapi_url=None)
    app.state.workspace = workspace
    app.add_middleware(BaseHTTPMiddleware, dispatch=partial(guard, identify))
    app.mount("/static", StaticFiles(directory=STATIC))
    app.include_router(home.router)
    app.include_router(uploads.router)
    for routes in (manage, scoring):
        app.include_router(routes.router, prefix="/sources/{name}")
    for routes in (cards, screens, columns, codes, rules, leads, releases, changes, downloads):
        app.include_router(routes.router, prefix="/sources/{name}")
    for error, status in _STATUSES.items():
        app.add_exception_handler(error, partial(_explain, status))
    app.exception_handler(NotScoredError)(scoring.not_scored)
    app.exception_handler(UnknownSourceError)(unknown_source)
    app.exception_handler(HTTPException)(_no_such_page)
    app.exception_handler(RequestValidationError)(_malformed)
    return app


def _explain(status: int, request: Request, error: Exception) -> Response:
    return refusal(request, status, str(error))


def _no_such_page(request: Request, error: HTTPException) -> Response:
    return refusal(request, error.status_code, f"{error.detail.rstrip('.')}.")


def _malformed(request: Request, error: RequestValidationError) -> Response:
    names = sorted({str(fault["loc"][:2][-1]) for fault in error.errors()})
    return refusal(request, 400, f"Check what was given for: {', '.join(names)}.")
