"""What a user may do."""

from enum import StrEnum


class Role(StrEnum):
    """Each may do all that the ones before it may."""

    VIEWER = "viewer"
    STEWARD = "steward"
    LEAD = "lead"
    ADMIN = "admin"
    """A lead who also manages Airflow."""

    def includes(self, other: "Role") -> bool:
        return list(Role).index(self) >= list(Role).index(other)
