"""Who is using the app."""

from dataclasses import dataclass

from omopmap.schema.decision import Steward
from omopmap.schema.roles import Role


@dataclass(frozen=True, slots=True)
class Visitor:
    name: str
    role: Role
    read_only: bool = False
    """Whether the page is of an archived source, where no one decides."""

    @property
    def decides(self) -> bool:
        return self.role.includes(Role.STEWARD) and not self.read_only

    @property
    def leads(self) -> bool:
        return self.role.includes(Role.LEAD)

    @property
    def steward(self) -> Steward:
        return Steward(self.name, self.leads)


class AnonymousError(Exception):
    """The request has no valid login."""

    def __init__(self, login: str) -> None:
        super().__init__(login)
        self.login = login
        """The login's address. Its parameter `next` names the page to return to."""
