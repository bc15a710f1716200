"""What is checked, and the result of one check."""

from dataclasses import dataclass
from enum import Enum, StrEnum

DAYS_AFTER_DEATH = 60
"""Claims and results are often dated some weeks after a death."""
DAYS_AROUND_VISIT = 7


class Severity(StrEnum):
    FATAL = "fatal"
    """OMOP's tools cannot be trusted on a CDM that fails it."""
    CONVENTION = "convention"
    PLAUSIBILITY = "plausibility"


_FATAL, _CONVENTION, _PLAUSIBILITY = Severity


class Check(Enum):
    """A check: its severity, its rule, what it counts, and the share that may break it."""

    TABLE = _FATAL, "Every table exists", "missing"
    FIELD = _FATAL, "Every field exists", "missing"
    DATATYPE = _FATAL, "Every field has the right type", "of another type"
    REQUIRED = _FATAL, "Required fields are filled", "rows are empty"
    PRIMARY_KEY = _FATAL, "Primary keys are unique", "rows repeat an id"
    FOREIGN_KEY = _FATAL, "Foreign keys resolve", "rows name a concept or row that is not there"
    OVERLAP = _FATAL, "Observation periods do not overlap", "people have periods that overlap"
    PEOPLE = _FATAL, "The CDM has people", "it has no rows"

    STANDARD = _CONVENTION, "Concepts are standard and valid", "rows have a non-standard concept"
    DOMAIN = _CONVENTION, "Concepts are of their field's domain", "rows are of another domain"
    CLASS = _CONVENTION, "Concepts are of their field's class", "rows are of another class"
    MAPPED = _CONVENTION, "Few concepts are 0", "rows have concept 0", 0.05
    PERIODS = _CONVENTION, "Every person has an observation period", "people have no period"
    EVENTS = _CONVENTION, "Every person has events", "people have no event"
    ERAS = _CONVENTION, "Every person with conditions has eras", "people have no era"
    OWN_VISIT = _CONVENTION, "An event's visit is its person's", "rows have another person's visit"

    AFTER_BIRTH = _PLAUSIBILITY, "Nothing starts before birth", "rows are before birth", 0.01
    BEFORE_DEATH = (
        _PLAUSIBILITY,
        "Nothing starts long after death",
        f"rows are over {DAYS_AFTER_DEATH} days after death",
        0.01,
    )
    WITHIN_VISIT = (
        _PLAUSIBILITY,
        "Events start at about the time of their visit",
        f"rows are over {DAYS_AROUND_VISIT} days from their visit",
        0.01,
    )
    START_BEFORE_END = _PLAUSIBILITY, "Nothing ends before it starts", "rows end too early", 0.01

    def __init__(self, severity: Severity, rule: str, counted: str, allowed: float = 0) -> None:
        self.severity = severity
        self.rule = rule
        self.counted = counted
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

    def __str__(self) -> str:
        share = "" if self.check is Check.PEOPLE else f"{self.breaking:,} of {self.checked:,} "
        return f"{self.place}: {share}{self.check.counted}"
