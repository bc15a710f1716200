"""The checks that count people: their observation periods, events and eras."""

from collections.abc import Iterator

from omopmap.building.checks.kinds import Check, CheckResult
from omopmap.building.checks.tables import BuiltTables
from omopmap.schema.events import DOMAINS

_PERIOD = "observation_period"
_START, _END = f"{_PERIOD}_start_date", f"{_PERIOD}_end_date"
_EVENTS = "visit_occurrence", "visit_detail", *DOMAINS, "death", "note", "specimen", "episode"


def check_people(built: BuiltTables) -> Iterator[CheckResult]:
    """Check people's periods, events and eras. Checks that lack a table or field are skipped."""
    if built.has(_PERIOD, "person_id", _START, _END):
        yield _overlaps(built)
    if built.has("person", "person_id"):
        everyone = f"SELECT person_id FROM {built.name('person')}"
        yield CheckResult(Check.PEOPLE, "person", "", int(not built.rows(f"{everyone} LIMIT 1")), 1)
        yield from _missing(built, Check.PERIODS, _PERIOD, everyone, _PERIOD)
        yield from _missing(built, Check.EVENTS, "person", everyone, *_EVENTS)
    if built.has("condition_occurrence", "person_id", "condition_concept_id"):
        diagnosed = f"""SELECT DISTINCT person_id FROM {built.name("condition_occurrence")}
            WHERE condition_concept_id <> 0"""
        yield from _missing(built, Check.ERAS, "condition_era", diagnosed, "condition_era")


def _overlaps(built: BuiltTables) -> CheckResult:
    """Count the people who have two observation periods that share a day."""
    [(breaking, checked)] = built.rows(f"""
        SELECT COUNT(DISTINCT CASE WHEN {_START} <= reached THEN person_id END),
            COUNT(DISTINCT person_id)
        FROM (
            SELECT person_id, {_START}, MAX({_END}) OVER (
                PARTITION BY person_id ORDER BY {_START}
                ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
            ) AS reached
            FROM {built.name(_PERIOD)}
        ) AS periods
    """)
    return CheckResult(Check.OVERLAP, _PERIOD, "", breaking, checked)


def _missing(
    built: BuiltTables, check: Check, table: str, people: str, *within: str
) -> Iterator[CheckResult]:
    """Counts those of `people` who have no row in any of the tables `within`."""
    if present := " UNION ALL ".join(
        f"SELECT person_id FROM {built.name(name)}"
        for name in within
        if built.has(name, "person_id")
    ):
        [(found, checked)] = built.rows(f"""
            SELECT COUNT(present.person_id), COUNT(*) FROM ({people}) AS people
            LEFT JOIN (SELECT DISTINCT person_id FROM ({present}) AS everywhere) AS present
            ON present.person_id = people.person_id
        """)
        yield CheckResult(check, table, "", checked - found, checked)
