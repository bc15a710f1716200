"""Obstacles: the problems that stop a mapping from building, and warnings that do not."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class Remedy(StrEnum):
    """What a steward does about an obstacle."""

    FEED_FIELD = "feed field"
    """Draw a column to a required field, or give it a constant."""
    CONFIRM_JOIN = "confirm join"
    FIX_JOIN = "fix join"
    FIX_EXPRESSION = "fix expression"
    """Write or correct a field's expression."""
    FIX_FILTER = "fix filter"
    """Write or correct a filter."""
    CHOOSE_COLUMN = "choose column"
    """Several columns feed one field."""
    FIX_CONSTANT = "fix constant"
    NAME_KEY = "name key"
    """A link has no key to be matched against."""
    NAME_VOCABULARY = "name vocabulary"
    SET_TYPE_CONCEPT = "set type concept"
    REMOVE_ARROW = "remove arrow"


@dataclass(frozen=True, slots=True)
class Obstacle:
    """One entry of "Will it run?"."""

    source: str
    """The source table; empty for a constant of the whole source."""
    target: str
    """The CDM table; empty where the whole mapping is meant."""
    remedy: Remedy
    message: str
    field: str = ""
    column: str = ""
    group: str = ""
    blocks: bool = True
    """False where the build goes ahead, and the entry is only listed."""

    def __str__(self) -> str:
        if not self.target:
            return self.message
        group = f" (group {self.group})" if self.group else ""
        return f"{self.source or 'constant'} -> {self.target}{group}: {self.message}"


def blocking(obstacles: Iterable[Obstacle]) -> list[Obstacle]:
    """Select the obstacles that stop a build."""
    return [obstacle for obstacle in obstacles if obstacle.blocks]
