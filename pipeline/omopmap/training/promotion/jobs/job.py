"""A training that is ready to run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


class Fit(Protocol):
    def __call__(self, out: Path, checkpoint: Path, report: Callable[[int, float], None]) -> None:
        """Write a model's folder, going on from `checkpoint`, and `report` steps and losses."""


@dataclass(frozen=True)
class Job:
    name: str
    """It changes when there is something new to learn, and not with the champion: a promotion,
    a refusal or a rollback makes no training due."""
    parameters: Mapping[str, object]
    data: Sequence[Mapping[str, object]]
    """Each source or history: what it is used for, its size and its hash."""
    fit: Fit
