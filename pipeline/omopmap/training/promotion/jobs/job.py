"""A training that is ready to run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


class Fit(Protocol):
    def __call__(self, out: Path, checkpoint: Path, report: Callable[[int, float], None]) -> None:
        """Train a model into `out`, resuming from `checkpoint`, and `report` steps and losses."""


@dataclass(frozen=True)
class Job:
    name: str
    """Identifies the labels to learn from, so it changes only when there are new ones.

    A promotion, a refusal or a rollback therefore makes no training due.
    """
    parameters: Mapping[str, object]
    data: Sequence[Mapping[str, object]]
    """Each source or history: what it is used for, its size and its hash."""
    fit: Fit
