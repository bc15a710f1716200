"""Who may log in to the Airflow that `omopmap up` starts."""

import json
import re
import secrets
from dataclasses import dataclass
from pathlib import Path

from omopmap.errors import OmopmapError
from omopmap.files import write_atomically
from omopmap.schema.roles import Role

_NAME = re.compile(r"\w[\w.@-]{0,63}")


# Airflow's `user` can trigger DAGs and approve a promotion, so a steward is only its `viewer`.
AIRFLOW_ROLES = {
    Role.VIEWER: "viewer",
    Role.STEWARD: "viewer",
    Role.LEAD: "user",
    Role.ADMIN: "admin",
}


@dataclass(frozen=True)
class Users:
    """The users and passwords, in a `folder` private to its owner: Airflow needs plain text."""

    folder: Path

    @property
    def passwords_file(self) -> Path:
        return self.folder / "passwords.json"

    def roles(self) -> dict[str, Role]:
        return {name: Role(role) for name, role in _read(self.folder / "roles.json").items()}

    def passwords(self) -> dict[str, str]:
        return _read(self.passwords_file)

    def add(self, name: str, role: Role) -> str:
        """Add the user or change their role; returns their password."""
        if not _NAME.fullmatch(name):
            raise OmopmapError(
                f"{name!r} cannot be a user's name. Use letters, digits and any of . _ @ -"
            )
        passwords = {name: secrets.token_urlsafe(12)} | self.passwords()
        self._save(self.roles() | {name: role}, passwords)
        return passwords[name]

    def remove(self, name: str) -> None:
        roles, passwords = self.roles(), self.passwords()
        if roles.pop(name, None) is None:
            raise OmopmapError(f"There is no user named {name!r}. `omopmap user` lists them.")
        self._save(roles, passwords)

    def environment(self) -> dict[str, str]:
        """The variables that list the users for Airflow's auth manager."""
        roles = self.roles()
        return {
            "AIRFLOW__CORE__AUTH_MANAGER": "omopmap_review.local_logins.LocalAuthManager",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "False",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self.passwords_file),
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": ",".join(
                f"{name}:{AIRFLOW_ROLES[role]}" for name, role in roles.items()
            ),
        }

    def _save(self, roles: dict[str, Role], passwords: dict[str, str]) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        kept = {name: passwords[name] for name in roles if name in passwords}
        contents = {self.passwords_file: kept, self.folder / "roles.json": roles}
        write_atomically(
            {path: json.dumps(content, indent=2).encode() for path, content in contents.items()}
        )
        self.passwords_file.chmod(0o600)


def _read(path: Path) -> dict[str, str]:
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise OmopmapError(
            f"{path} is damaged. Mend it, or delete it and add the users."
        ) from error
