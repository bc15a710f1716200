"""The few figures that sum up a build, for its report and for the terminal."""

from collections.abc import Sequence
from dataclasses import dataclass

from omopmap.building.checks.kinds import CheckResult, Severity, failures
from omopmap.building.result import BuildResult


@dataclass(frozen=True, slots=True)
class Totals:
    """A source row counts once for each CDM table and group that it feeds."""

    people: int
    written: int
    loaded: int
    filtered: int
    rejected: int
    coded: int
    """The rows that have a code to look up."""
    mapped: int
    failed: dict[Severity, list[CheckResult]]


def totals(result: BuildResult, checks: Sequence[CheckResult]) -> Totals:
    """Add up a build's counts."""
    return Totals(
        people=result.tables.get("person", 0),
        written=sum(sum(count.written.values()) for count in result.rows),
        loaded=sum(count.loaded for count in result.rows),
        filtered=sum(sum(count.filtered.values()) for count in result.rows),
        rejected=sum(sum(count.rejected.values()) for count in result.rows),
        coded=sum(count.rows for count in result.codes),
        mapped=sum(count.mapped for count in result.codes),
        failed={severity: failures(checks, severity) for severity in Severity},
    )
