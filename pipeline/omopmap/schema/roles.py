"""What a user may do."""

from enum import StrEnum


class Role(StrEnum):
    """A user's role. Each role includes the rights of those before it."""

    VIEWER = "viewer"
    STEWARD = "steward"
    LEAD = "lead"
    ADMIN = "admin"
    """A lead who also manages Airflow."""

    def includes(self, other: "Role") -> bool:
        return list(Role).index(self) >= list(Role).index(other)
