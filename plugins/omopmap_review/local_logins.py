"""The logins of `omopmap up`, where a change made by `omopmap user` takes effect at once."""

import os
from pathlib import Path
from typing import Any

from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager
from airflow.api_fastapi.auth.managers.simple.user import SimpleAuthManagerUser
from fastapi import FastAPI, Request, Response
from starlette.middleware.base import RequestResponseEndpoint

from omopmap.hashing import digest
from omopmap.launcher.users import AIRFLOW_ROLES, Users
from omopmap.schema.roles import Role


class LocalUser(SimpleAuthManagerUser):
    """A user with their role in the review app, which Airflow's role does not tell."""

    def __init__(self, name: str, review_role: Role) -> None:
        super().__init__(username=name, role=AIRFLOW_ROLES[review_role])
        self.review_role = review_role


class LocalAuthManager(SimpleAuthManager):
    """Airflow's simple auth manager, but it reads the users' files for each request.

    Airflow's own reads its users at the start, and trusts a token's role until the token expires.
    """

    def serialize_user(self, user: SimpleAuthManagerUser) -> dict[str, Any]:
        return {"sub": user.username, "login": self._login_of(user.username)}

    def deserialize_user(self, token: dict[str, Any]) -> LocalUser:
        name = token["sub"]
        if token["login"] != self._login_of(name):
            raise ValueError("The user was removed after this token was made.")
        return LocalUser(name, self._users.roles()[name])

    def get_fastapi_app(self) -> FastAPI | None:
        if app := super().get_fastapi_app():
            app.middleware("http")(self._with_current_users)
        return app

    async def _with_current_users(
        self, request: Request, answer: RequestResponseEndpoint
    ) -> Response:
        # The login form looks for users in Airflow's settings, and does not ask this class.
        os.environ.update(self._users.environment())
        return await answer(request)

    def _login_of(self, name: str) -> str:
        """A hash of the password, so that adding a name again does not revive its old tokens."""
        return digest(self._users.passwords()[name])

    @property
    def _users(self) -> Users:
        return Users(Path(self.get_generated_password_file()).parent)
