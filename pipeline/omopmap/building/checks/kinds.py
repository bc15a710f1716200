"""What is checked, and the result of one check."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, StrEnum

DAYS_AFTER_DEATH = 60
"""Claims and results are often dated some weeks after a death."""
DAYS_AROUND_VISIT = 7
VOCABULARY_TABLES = {
    *("concept", "concept_ancestor", "concept_class", "concept_relationship", "concept_synonym"),
    *("domain", "drug_strength", "relationship", "source_to_concept_map", "vocabulary"),
}
"""Their rows are OHDSI's, and a download need not hold them all, so only fields are checked."""


class Severity(StrEnum):
    FATAL = "fatal"
    """OMOP's tools cannot be trusted on a CDM that fails it."""
    CONVENTION = "convention"
    PLAUSIBILITY = "plausibility"


class Check(Enum):
    """Each has a severity, a statement that should hold, and the share that may break it."""

    TABLE = Severity.FATAL, "Every table exists"
    FIELD = Severity.FATAL, "Every field exists"
    DATATYPE = Severity.FATAL, "Every field has the right type"
    REQUIRED = Severity.FATAL, "Required fields are filled"
    PRIMARY_KEY = Severity.FATAL, "Primary keys are unique"
    FOREIGN_KEY = Severity.FATAL, "Foreign keys resolve"
    OVERLAP = Severity.FATAL, "A person's observation periods do not overlap"

    STANDARD = Severity.CONVENTION, "Concepts are standard and valid"
    DOMAIN = Severity.CONVENTION, "Concepts are of their field's domain"
    CLASS = Severity.CONVENTION, "Concepts are of their field's class"
    MAPPED = Severity.CONVENTION, "Few concepts are 0", 0.05
    PERIODS = Severity.CONVENTION, "Every person has an observation period"
    EVENTS = Severity.CONVENTION, "Every person has events"
    ERAS = Severity.CONVENTION, "Every person with conditions has condition eras"
    OWN_VISIT = Severity.CONVENTION, "An event's visit is its own person's"

    AFTER_BIRTH = Severity.PLAUSIBILITY, "Nothing starts before birth", 0.01
    BEFORE_DEATH = (
        Severity.PLAUSIBILITY,
        f"Nothing starts more than {DAYS_AFTER_DEATH} days after death",
        0.01,
    )
    WITHIN_VISIT = (
        Severity.PLAUSIBILITY,
        f"Events start within {DAYS_AROUND_VISIT} days of their visit",
        0.01,
    )
    START_BEFORE_END = Severity.PLAUSIBILITY, "Nothing ends before it starts", 0.01

    def __init__(self, severity: Severity, statement: str, allowed: float = 0) -> None:
        self.severity = severity
        self.statement = statement
        self.allowed = allowed


@dataclass(frozen=True, slots=True)
class CheckResult:
    """How many of the rows, people or fields that a check applies to break it.

    >>> [CheckResult(Check.MAPPED, "person", "race_concept_id", n, 100).failed for n in (5, 6)]
    [False, True]
    """

    check: Check
    table: str
    field: str
    """Empty for a check of the whole table."""
    breaking: int
    checked: int

    @property
    def failed(self) -> bool:
        """Whether more than the allowed share breaks the check."""
        return self.breaking > self.check.allowed * self.checked

    @property
    def place(self) -> str:
        """The table, or `table.field`."""
        return f"{self.table}.{self.field}" if self.field else self.table


def failures(results: Iterable[CheckResult], severity: Severity) -> list[CheckResult]:
    """The results of one severity that failed."""
    return [result for result in results if result.failed and result.check.severity is severity]
