"""What a build reports: counts, and no row."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from omopmap.building.checks.kinds import CheckResult, Severity

FEWEST_PEOPLE = 5
"""A code is named only if it occurs for at least this many people."""


@dataclass(frozen=True, slots=True)
class RowCount:
    """What became of a source table's rows on their way to one CDM table, in one group.

    Each row is loaded, filtered or rejected, so the three add up to `read`.
    """

    source: str
    target: str
    """The CDM table that the arrows name; the first, where several name the same event."""
    group: str
    read: int
    loaded: int
    filtered: Mapping[str, int]
    rejected: Mapping[str, int]
    """`filtered` and `rejected` count the rows by reason."""
    written: Mapping[str, int]
    """The rows made, by CDM table. A code can route a row elsewhere, or make several."""


@dataclass(frozen=True, slots=True)
class FieldCount:
    """How many loaded rows lost their value for a field, and why."""

    source: str
    target: str
    field: str
    reason: str
    rows: int


@dataclass(frozen=True, slots=True)
class UnmappedCode:
    """A code that found no standard concept, and occurs for at least `FEWEST_PEOPLE` people."""

    code: str
    rows: int
    people: int
    name: str = ""
    """From the dictionary, a table of codes, or a column in which as many people have it."""


@dataclass(frozen=True, slots=True)
class CodeCount:
    """The counts of one look-up: the loaded source rows that have a code, and those mapped."""

    source: str
    column: str
    target: str
    field: str
    rows: int
    mapped: int
    unmapped: tuple[UnmappedCode, ...]
    """The commonest first."""


@dataclass(frozen=True, slots=True)
class BuildResult:
    """The counts of one build."""

    rows: tuple[RowCount, ...]
    links: tuple[FieldCount, ...]
    """Links that were not found, and are NULL."""
    values: tuple[FieldCount, ...]
    """Values that were emptied, or cut to the field's length."""
    codes: tuple[CodeCount, ...]
    tables: Mapping[str, int]
    """The rows in each table of the CDM, vocabulary and empty ones included."""
    notes: tuple[str, ...] = ()
    """What the user should know but did not stop the build, such as a type concept that is 0."""
    checks: tuple[CheckResult, ...] = ()
    report: Path | None = None
    """Where its report was written."""

    @property
    def rejections(self) -> list[str]:
        """A line for each source table, target and reason that rows were rejected for."""
        return [
            f"{count.source} -> {f'{count.target} {count.group}'.strip()}: {rows:,}, {why}"
            for count in self.rows
            for why, rows in count.rejected.items()
        ]

    @property
    def fatal(self) -> list[CheckResult]:
        """The fatal checks that failed. A CDM that has any is not published."""
        return [c for c in self.checks if c.failed and c.check.severity is Severity.FATAL]

    @property
    def warnings(self) -> list[CheckResult]:
        """The other checks that failed."""
        return [c for c in self.checks if c.failed and c.check.severity is not Severity.FATAL]
