"""A mapping as rows: which columns feed which fields, how, and how sure that is."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import datetime
from enum import StrEnum
from typing import Any

from omopmap.schema.cdm import Field
from omopmap.schema.names import Key, key


class Status(StrEnum):
    PROPOSED = "proposed"
    AUTO = "auto"
    REVIEWED = "reviewed"
    DISPUTED = "disputed"
    REJECTED = "rejected"
    """Only in mapping files: a person ruled the pair out. No draft or release holds one."""


class Kind(StrEnum):
    COPY = "copy"
    LOOKUP = "lookup"
    KEY = "key"
    DERIVED = "derived"
    CONSTANT = "constant"
    NONE = "none"
    TABLE = "table"
    """The row is about two tables, and names neither a column nor a field."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Details:
    """A pair's free-text attributes. Files, forms and comparisons all use this list of them."""

    group: str = ""
    """Pairs of one group make one output row, where a source row makes several."""
    expression: str = ""
    """SQL for the field's value, over the source's columns. A constant is one too."""
    vocabulary: str = ""
    """For a look-up: the `vocabulary_id`s to try, in order, with commas between them."""
    filter: str = ""
    """SQL: which source rows make rows of this CDM table and group."""
    join: str = ""
    """A line for each table that completes those rows, such as `drug.order_id = orders.id`."""
    logic: str = ""
    """A note for people. It is never run."""
    comment: str = ""
    """A second note, as Rabbit-in-a-Hat has."""

    @property
    def details(self) -> dict[str, Any]:
        """The texts by name, to pass on to another record."""
        return {name: getattr(self, name) for name in DETAILS}


DETAILS = tuple(field.name for field in fields(Details))
NOTES = ("logic", "comment")
"""The details that change no row of the CDM."""


@dataclass(frozen=True, slots=True)
class Pair(Details):
    """One row of a mapping, which is a sequence of these. A column with no row has no answer yet.

    Most rows have a column and a field. The others:

    - Kind `none`, "maps to nothing", has no target.
    - Kind `constant` has no column, and its value is its `expression`. With a source table, it
      holds for that table's rows only.
    - Kind `table` has only the two tables, for their `filter` and `join`.
    """

    source_table: str
    source_column: str
    target_table: str
    target_column: str
    status: Status
    kind: Kind
    probability: float | None = None
    decided_by: str = ""
    decided_at: datetime | None = None
    by_domain: bool = False
    """Its event table takes only the rows whose code is in that table's vocabulary domain."""

    @property
    def source(self) -> Key:
        return key(self.source_table, self.source_column)

    @property
    def target(self) -> Key:
        return key(self.target_table, self.target_column)

    @property
    def settled(self) -> bool:
        """Whether a release would hold it."""
        return self.status in (Status.REVIEWED, Status.AUTO)


def infer_kind(field: Field | None) -> Kind:
    """How a column usually reaches `field`; None stands for "maps to nothing".

    >>> infer_kind(Field("person", "gender_concept_id", "integer"))
    <Kind.LOOKUP: 'lookup'>
    """
    if field is None:
        return Kind.NONE
    if "concept_id" in field.name:
        return Kind.LOOKUP
    if field.primary_key or field.references:
        return Kind.KEY
    if field.name.endswith("_of_birth") or field.table == "observation_period":
        return Kind.DERIVED
    return Kind.COPY


def join_notes(texts: Iterable[str]) -> str:
    """The distinct texts, a line each."""
    return "\n".join(dict.fromkeys(filter(None, texts)))


def sql_text(text: str) -> str:
    """Quote `text` as an SQL string literal.

    >>> print(sql_text("O'Neill"))
    'O''Neill'
    """
    return "'" + text.replace("'", "''") + "'"


def vocabulary_ids(text: str) -> tuple[str, ...]:
    """The ids in a pair's `vocabulary`, in order.

    >>> vocabulary_ids("RxNorm, RxNorm Extension")
    ('RxNorm', 'RxNorm Extension')
    """
    return tuple(dict.fromkeys(filter(None, map(str.strip, re.split(r"[,;|\n]", text)))))
