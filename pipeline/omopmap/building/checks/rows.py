"""The checks of a table's rows: required fields, keys and dates, in one query."""

from collections.abc import Iterator
from dataclasses import dataclass

from omopmap.building.checks.kinds import DAYS_AFTER_DEATH, DAYS_AROUND_VISIT, Check, CheckResult
from omopmap.building.checks.tables import BuiltTables, quoted
from omopmap.schema.cdm import Field
from omopmap.schema.datatypes import Datatype, classify

_VISIT = "visit_occurrence"
_VISIT_FIELDS = "visit_occurrence_id", "person_id", "visit_start_date", "visit_end_date"
# SQL for the date of birth. An unknown month or day counts as 1, so that it flags no event.
_BIRTH = """
    CASE WHEN year_of_birth BETWEEN 1 AND 9999 THEN MAKE_DATE(
        CAST(year_of_birth AS INT),
        CASE WHEN month_of_birth BETWEEN 1 AND 12 THEN CAST(month_of_birth AS INT) ELSE 1 END,
        1
    ) + CASE WHEN day_of_birth BETWEEN 1 AND 31 THEN CAST(day_of_birth AS INT) - 1 ELSE 0 END END
"""


@dataclass(frozen=True, slots=True)
class _Count:
    """One check, as two aggregates over the table `t` and what `join` adds to it."""

    check: Check
    field: str
    breaking: str
    checked: str
    join: str = ""


def check_rows(built: BuiltTables, table: str) -> Iterator[CheckResult]:
    """Check a table's required fields, keys and dates in one query.

    Each join has one row for each key, so a faulty table cannot multiply another's rows.
    """
    fields = built.fields[table].values()
    counts = [count for field in fields for count in _of_field(built, field)]
    if built.has(table, "person_id"):
        counts += _of_event(built, table)
    if not counts:
        return
    aggregates = ", ".join(f"{count.breaking}, {count.checked}" for count in counts)
    joins = " ".join(dict.fromkeys(count.join for count in counts))
    [row] = built.rows(f"SELECT {aggregates} FROM {built.name(table)} AS t {joins}")
    for count, breaking, checked in zip(counts, row[::2], row[1::2], strict=True):
        yield CheckResult(count.check, table, count.field, breaking, checked)


def _of_field(built: BuiltTables, field: Field) -> Iterator[_Count]:
    name, value = field.name, f"t.{quoted(field.name)}"
    filled = f"COUNT({value})"
    if field.required:
        yield _Count(Check.REQUIRED, name, f"COUNT(*) - {filled}", "COUNT(*)")
    if field.primary_key:
        repeats = "0" if _surely_unique(built, field) else f"{filled} - COUNT(DISTINCT {value})"
        yield _Count(Check.PRIMARY_KEY, name, repeats, filled)
    key = f"{field.references}_id"
    if field.references != "concept" and built.has(field.references, key):
        alias, join = _parent(built, name, field.references)
        yield _Count(Check.FOREIGN_KEY, name, f"{filled} - COUNT({alias}.id)", filled, join)


def _surely_unique(built: BuiltTables, field: Field) -> bool:
    """Whether an integer key is unique, found ten times as fast as with COUNT(DISTINCT).

    Each id is one bit in a block of 32. The bits' sum equals their OR, unless one repeats.
    """
    value = quoted(field.name)
    bit = f"CAST(1 AS BIGINT) << CAST({value} & 31 AS INT)"
    return classify(field.type) is Datatype.INTEGER and not built.rows(f"""
        SELECT 1 FROM {built.name(field.table)} GROUP BY {value} >> 5
        HAVING SUM({bit}) <> BIT_OR({bit}) LIMIT 1
    """)


def _parent(built: BuiltTables, field: str, table: str) -> tuple[str, str]:
    """The alias and the join of the table that `field` refers to, with its dates for an event."""
    facts = ""
    if table == "person" and _has_births(built):
        facts = f", MIN({_BIRTH}) AS born"
    elif table == _VISIT and built.has(_VISIT, *_VISIT_FIELDS):
        facts = """, MIN(person_id) AS person,
            MIN(visit_start_date) AS began, MAX(visit_end_date) AS ended"""
    alias, key = quoted(f"to_{field}"), quoted(f"{table}_id")
    keys = f"SELECT {key} AS id {facts} FROM {built.name(table)} GROUP BY {key}"
    return alias, f"LEFT JOIN ({keys}) AS {alias} ON {alias}.id = t.{quoted(field)}"


def _has_births(built: BuiltTables) -> bool:
    return built.has("person", "person_id", "year_of_birth", "month_of_birth", "day_of_birth")


def _of_event(built: BuiltTables, table: str) -> Iterator[_Count]:
    """Yield the checks of an event's dates and visit. It starts at its first required date."""
    dates = [field for field in built.fields[table].values() if field.type == "date"]
    name = next((f.name for f in dates if f.required and "_end_" not in f.name), None)
    if name is None:
        return
    start = f"t.{quoted(name)}"
    end = f"{name.removesuffix('_date').removesuffix('_start')}_end_date"
    if built.has(table, end):
        yield _where(Check.START_BEFORE_END, end, f"t.{quoted(end)} < {start}")
    if _has_births(built):
        person, join = _parent(built, "person_id", "person")
        yield _where(Check.AFTER_BIRTH, name, f"{start} < {person}.born", join)
    if table != "death" and built.has("death", "person_id", "death_date"):
        join = f"""LEFT JOIN (
            SELECT person_id, MAX(death_date) AS died FROM {built.name("death")} GROUP BY person_id
        ) AS dead ON dead.person_id = t.person_id"""
        yield _where(Check.BEFORE_DEATH, name, f"{start} - dead.died > {DAYS_AFTER_DEATH}", join)
    link = f"{_VISIT}_id"
    if table != _VISIT and built.has(table, link) and built.has(_VISIT, *_VISIT_FIELDS):
        visit, join = _parent(built, link, _VISIT)
        yield _where(Check.OWN_VISIT, link, f"{visit}.person <> t.person_id", join)
        early, late = f"{visit}.began - {start}", f"{start} - {visit}.ended"
        outside = f"{early} > {DAYS_AROUND_VISIT} OR {late} > {DAYS_AROUND_VISIT}"
        yield _where(Check.WITHIN_VISIT, name, outside, join)


def _where(check: Check, field: str, broken: str, join: str = "") -> _Count:
    """Build a check that counts the rows where `broken` is true, of those where it is not NULL."""
    return _Count(check, field, f"COUNT(CASE WHEN {broken} THEN 1 END)", f"COUNT({broken})", join)
