"""Who is using the app."""

from dataclasses import dataclass
from enum import StrEnum

from omopmap.schema.decision import Steward


class Role(StrEnum):
    VIEWER = "viewer"
    STEWARD = "steward"
    LEAD = "lead"


@dataclass(frozen=True, slots=True)
class Visitor:
    name: str
    role: Role

    @property
    def decides(self) -> bool:
        return self.role is not Role.VIEWER

    @property
    def leads(self) -> bool:
        return self.role is Role.LEAD

    @property
    def steward(self) -> Steward:
        return Steward(self.name, self.leads)


class AnonymousError(Exception):
    """The request has no valid login."""

    def __init__(self, login: str) -> None:
        super().__init__(login)
        self.login = login
        """The address that logs a person in and brings them back."""
