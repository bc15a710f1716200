"""The app without Airflow: mounted as Airflow mounts it, with a cookie for a login."""

import socket
import threading
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from omopmap.schema.roles import Role
from omopmap_review.app import create_app
from omopmap_review.web.visitors import AnonymousError, Visitor

ROLES = {
    "viewer": Role.VIEWER,
    "steward1": Role.STEWARD,
    "steward2": Role.STEWARD,
    "lead": Role.LEAD,
}


async def by_cookie(request):
    name = request.cookies.get("user")
    if name is None:
        raise AnonymousError("/login")
    return Visitor(name, ROLES[name]) if name in ROLES else None


_APP = create_app(None, by_cookie)


def mounted(workspace):
    """One app serves each test's workspace in turn, since building its routes takes a while."""
    _APP.state.workspace = lambda: workspace
    outer = FastAPI(openapi_url=None)
    outer.mount("/review", _APP)
    return outer


@contextmanager
def served(workspace):
    """The address of the app on loopback."""
    server = uvicorn.Server(uvicorn.Config(mounted(workspace), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listening.getsockname()[1]}/review"
        finally:
            server.should_exit = True
            thread.join()
