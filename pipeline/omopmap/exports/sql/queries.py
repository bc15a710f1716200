"""One starting query for each source table and CDM table, with a branch for each group."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from omopmap.exports.specification import Specification, grouped
from omopmap.exports.sql.dialect import Dialect, comment
from omopmap.exports.sql.values import Value, Values
from omopmap.schema.cdm import CdmTable, Field
from omopmap.schema.coverage import generated
from omopmap.schema.mapping import Kind, Pair

PREFACE = (
    "Every TODO is left to a person. A concept is 0 until its look-up is written.",
    "Values marked PROPOSED, AUTO or DISPUTED come from pairs that no person has settled.",
)


@dataclass(frozen=True, slots=True)
class _Part:
    group: str
    values: Sequence[Value]
    condition: str


@dataclass(frozen=True, slots=True)
class Query:
    source: str
    table: CdmTable
    fields: Sequence[Field]
    branches: Sequence[_Part]
    numbered: Field | None
    """The primary key, where the rows are still to be numbered. It is not among `fields`."""
    notes: Sequence[str]

    def select(self, dialect: Dialect, relation: str) -> list[str]:
        """The lines of the query, reading from `relation`."""
        names = [dialect.cdm_name(field.name) for field in self.fields]
        commas = [","] * (len(names) - 1) + [""]
        lines = []
        for branch in self.branches:
            lines.append("UNION ALL")
            lines.append(f"SELECT {comment(f'group {branch.group}')}" if branch.group else "SELECT")
            for value, name, comma in zip(branch.values, names, commas, strict=True):
                notes = f"  {comment('; '.join(value.notes))}" if value.notes else ""
                lines.append(f"  {value.sql} AS {name}{comma}{notes}")
            lines.append(f"FROM {relation} s")
            if branch.condition:
                lines.append(f"WHERE {branch.condition}")
        return lines[1:]


def plan(specification: Specification, dialect: Dialect) -> list[Query]:
    """The queries in an order that foreign keys allow, with source-given ids before made ones."""
    values = Values(specification, dialect)
    return [
        query
        for table in _referred_first(specification)
        for query in sorted(_queries(values, table), key=lambda query: query.numbered is not None)
    ]


def unused_constants(specification: Specification) -> list[str]:
    """A note for each constant whose table or group no column feeds."""
    used = {(pair.target[0], group) for pair in specification.arrows for group in (pair.group, "")}
    return [
        f"TODO no query uses the constant for {pair.target_table}.{pair.target_column}"
        + (f" in group {pair.group}" if pair.group else "")
        + f": {pair.logic}"
        for pair in specification.in_use
        if not pair.source_column and (pair.target[0], pair.group) not in used
    ]


def table_path(name: str) -> list[str]:
    """A source table's name in a database: `patients.csv` is `patients`, `a.b` is `b` in `a`."""
    name = re.sub(r"(?i)(?<=.)\.(csv|tsv|txt|sas7bdat)$", "", name)
    return name.split(".") if re.fullmatch(r"\w+\.\w+", name) else [name]


def _referred_first(specification: Specification) -> list[CdmTable]:
    waiting = {t.name: t for t in specification.fed_tables if t.name in specification.flows}

    def visit(name: str) -> Iterator[CdmTable]:
        if table := waiting.pop(name, None):
            for field in table.fields:
                yield from visit(field.references)
            yield table

    return [table for name in list(waiting) for table in visit(name)]


def _queries(values: Values, table: CdmTable) -> Iterator[Query]:
    specification = values.specification
    pairs = (pair for field in table.fields for pair in specification.by_field.get(field.key, ()))
    constants = grouped((pair for pair in pairs if not pair.source_column), lambda p: p.group)
    for source, arrows in specification.flows[table.name].items():
        groups = grouped(arrows, lambda pair: pair.group)
        shared = groups.pop("", [])
        # A field is filled from the first tier that has it: the most specific.
        tiers: dict[str, Sequence[Sequence[Pair]]] = {
            group: (constants.get(group, []), [*shared, *own], constants.get("", []))
            for group, own in groups.items()
        } or {"": (shared, constants.get("", []))}
        fed = {pair.target for branch in tiers.values() for tier in branch for pair in tier}
        numbered, notes = _identity(specification, table, arrows)
        if table.name == "death":
            notes.append("TODO check that the WHERE clause keeps only those who died.")
        fields = [f for f in table.fields if (f.required or f.key in fed) and f != numbered]
        branches = [
            _Part(
                group,
                _filled(values, fields, tiers[group]),
                _condition(values, table, groups.get(group, shared)),
            )
            for group in tiers
        ]
        yield Query(source, table, fields, branches, numbered, notes)


def _identity(
    specification: Specification, table: CdmTable, arrows: Sequence[Pair]
) -> tuple[Field | None, list[str]]:
    """The primary key if the query's rows must be numbered, and notes on keeping it unique."""
    key = next((field for field in table.fields if field.primary_key), None)
    if key is None:
        return None, []
    feeding = [pair for pair in arrows if pair.target == key.key]
    if not feeding:
        return key if generated(key) else None, []
    several_rows = len({pair.group for pair in arrows} - {""}) > 1
    if several_rows and generated(key) and not all(pair.group for pair in feeding):
        name = feeding[0].source_column
        return key, [f"{key.name} is numbered anew, since {name} would repeat in every group."]
    notes = []
    if several_rows or not all(specification.column(pair).primary_key for pair in feeding):
        notes.append(f"TODO keep one row for each {key.name}, if the source repeats it.")
    if len(specification.flows[table.name]) > 1:
        notes.append(f"TODO other tables feed {table.name} too: keep {key.name} unique among them.")
    return None, notes


def _filled(
    values: Values, fields: Sequence[Field], tiers: Sequence[Sequence[Pair]]
) -> list[Value]:
    by_field = [grouped(tier, lambda pair: pair.target) for tier in tiers]
    return [
        values.of(field, next((tier[field.key] for tier in by_field if field.key in tier), []))
        for field in fields
    ]


def _condition(values: Values, table: CdmTable, pairs: Sequence[Pair]) -> str:
    """An empty `dx4` is no diagnosis, and a patient with no date or cause of death is alive."""
    facts = [pair for pair in pairs if pair.kind is not Kind.KEY]
    if table.name == "death":
        telling = [p for p in facts if p.target[1].startswith(("death_date", "cause_"))]
        if not telling:
            return "1 = 0"
    else:
        telling = [pair for pair in facts if pair.group]
    columns = dict.fromkeys(values.column(values.specification.column(pair)) for pair in telling)
    return " OR ".join(f"{column} IS NOT NULL" for column in columns)
