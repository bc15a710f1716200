"""The Airflow plugin. Every Airflow process imports it, so the app is built on first use."""

from functools import cache

from airflow.plugins_manager import AirflowPlugin
from starlette.types import ASGIApp, Receive, Scope, Send


@cache
def _app() -> ASGIApp:
    from omopmap.service.workspaces import open_workspace
    from omopmap_review.app import create_app
    from omopmap_review.auth import identify

    return create_app(cache(open_workspace), identify)


async def _serve(scope: Scope, receive: Receive, send: Send) -> None:
    await _app()(scope, receive, send)


class ReviewPlugin(AirflowPlugin):
    name = "omopmap_review"
    fastapi_apps = [{"name": "Review", "app": _serve, "url_prefix": "/review"}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {
            "name": "Review",
            "href": "review/",  # Relative to Airflow's base URL, which may have a path.
            "destination": "nav",
            "url_route": "review",
            "nav_top_level": True,
        }
    ]
