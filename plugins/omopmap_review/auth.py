"""Who Airflow says is logged in, and their role in the app."""

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.base_auth_manager import BaseAuthManager
from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from airflow.api_fastapi.auth.managers.models.resource_details import DagDetails
from airflow.api_fastapi.core_api.security import bearer_scheme, get_user
from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from omopmap.environment import read_environment
from omopmap.schema.roles import Role
from omopmap_review.local_logins import LocalUser
from omopmap_review.web.rendering import airflow_root
from omopmap_review.web.visitors import AnonymousError, Visitor

_PUBLISHING = DagDetails(id="omop_publish")


async def identify(request: Request) -> Visitor | None:
    """The visitor that Airflow's token or cookie names, or None if they have no role here."""
    try:
        user = await get_user(request, None, await bearer_scheme(request))
    except HTTPException as error:
        raise AnonymousError(f"{airflow_root(request)}/api/v2/auth/login") from error
    role = await run_in_threadpool(role_of, user, get_auth_manager())
    return Visitor(user.get_name(), role) if role else None


def role_of(user: BaseUser, manager: BaseAuthManager[BaseUser]) -> Role | None:
    """The user's role in the app.

    Airflow's right to edit a DAG also approves models, so stewards are not given it: they are
    listed by name, or have the FAB role Steward.
    """
    if manager.is_authorized_dag(method="PUT", user=user, details=_PUBLISHING):
        return Role.LEAD
    if isinstance(user, LocalUser):
        return user.review_role
    named = {name.strip() for name in read_environment().stewards.split(",")} - {""}
    roles = {role.name for role in getattr(user, "roles", ())}  # Only FAB's users have several.
    if user.get_name() in named or "Steward" in roles:
        return Role.STEWARD
    if manager.is_authorized_dag(method="GET", user=user, details=_PUBLISHING):
        return Role.VIEWER
    return None
