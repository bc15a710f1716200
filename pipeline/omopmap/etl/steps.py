"""The compiler's output: steps that each fill a table, and the flags that count what they did."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from omopmap.etl.branches import Branch
from omopmap.etl.trees import Tree, cast, column, literal, nested, select, union
from omopmap.schema.cdm import Field
from omopmap.schema.dictionary import Column

CDM, KEYS, WORK = "cdm", "cdm_keys", "cdm_work"
"""The schemas of the CDM and its vocabulary, of the lasting key tables, and of working tables."""
SOURCE = "source"
"""A placeholder for the schema that holds the source's tables."""


@dataclass(frozen=True, slots=True)
class SqlStep:
    """A table and the query that fills it. In `KEYS`, the rows are added to those there."""

    schema: str
    name: str
    query: exp.Query
    notes: Sequence[str] = ()
    fresh: exp.Query | None = None
    """A quicker query for the same rows, if no earlier build has left keys."""
    fields: Sequence[Field] = ()
    """The columns of a table in `CDM` or `KEYS`."""


@dataclass(frozen=True, slots=True)
class SourceTable:
    """What is read of a source table, as trimmed text with NULL for none."""

    table: str
    """Empty for the one file of a REDCap project."""
    name: str
    """The name of its working table in `WORK`."""
    columns: dict[Column, str] = field(default_factory=dict)
    """Each column's name in that table."""


@dataclass(frozen=True, slots=True)
class RowFlag:
    """Something to count about a loaded row."""

    kind: str
    """`link` (not found), `value` (lost or cut), `code` (it has one) or `mapped` (to a concept)."""
    role: str
    reason: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)
    """By CDM table, the field that it is about."""


@dataclass(frozen=True)
class StagedRows:
    """Describes a staging step: a source table's rows for one target, loaded or left out."""

    name: str
    source: SourceTable
    branches: Mapping[int, Branch]
    """The branches, by their number in `etl_branch`."""
    tables: Sequence[str]
    """The CDM tables, by the number in `etl_table`."""
    reasons: Sequence[tuple[str, bool]]
    """For `etl_reason` 1, 2 and so on: why a row is left out, and whether that is a filter."""
    flags: Sequence[RowFlag]
    """The bits of `etl_flags_0` and so on, `FLAGS_A_COLUMN` to each."""
    columns: Sequence[str]

    def raised(self, bits: Sequence[int]) -> list[RowFlag]:
        """The flags that are set in a row's `etl_flags_` columns."""
        places = (divmod(n, FLAGS_A_COLUMN) for n in range(len(self.flags)))
        return [f for f, (at, bit) in zip(self.flags, places, strict=True) if bits[at] >> bit & 1]


FLAGS_A_COLUMN = 30


class Names:
    """Makes distinct names that are valid in any database, and as file names."""

    def __init__(self) -> None:
        self._taken: dict[str, int] = {}

    def new(self, prefix: str, text: str, longest: int = 30) -> str:
        """Return a new name made of `prefix` and the words of `text`."""
        stem = f"{prefix}_{'_'.join(re.findall('[a-z0-9]+', text.lower()))[:longest]}".strip("_")
        count = self._taken[stem] = self._taken.get(stem, 0) + 1
        return stem if count == 1 else f"{stem}__{count}"


def listed(rows: Sequence[Sequence[str | int]], types: Mapping[str, str], alias: str) -> Tree:
    """Build a subquery of constant rows. There must be at least one."""

    def part(own: Sequence[Sequence[str | int]]) -> exp.Select:
        tuples = [exp.Tuple(expressions=[literal(value) for value in row]) for row in own]
        names = exp.TableAlias(
            this=exp.to_identifier("v"), columns=[*map(exp.to_identifier, types)]
        )
        values = {name: cast(column(name, "v"), datatype) for name, datatype in types.items()}
        return select(values, exp.Values(expressions=tuples, alias=names))

    # Where a dialect lacks VALUES, sqlglot writes a UNION, which must not be too deep.
    return nested(union([part(rows[n : n + 100]) for n in range(0, len(rows), 100)]), alias)
