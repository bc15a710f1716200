"""What is sent to be validated, and what comes back. It imports no Great Expectations."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class ValidationRequest:
    """A table, and the suite that it must pass."""

    suite: str
    """The name of a function in `suites`."""
    arguments: tuple[object, ...]
    """The arguments to call that function with."""
    columns: Mapping[str, Any]
    """The table: a list or an array for each column."""


@dataclass(frozen=True, slots=True)
class Finding:
    """An expectation that was not met."""

    expected: str
    rows: tuple[int, ...]
    """Positions in the table, from 0; empty where the fault is the whole table's."""
