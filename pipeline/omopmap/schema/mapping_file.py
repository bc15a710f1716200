"""The layout of `mapping.yaml`. Running this module prints its JSON Schema."""

import json
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from omopmap.schema.mapping import Kind, Status
from omopmap.schema.values import MAIN

FORMAT_VERSION = 2
"""Raise it when the layout gains a key. Version 2 added `value_maps` and a column's `codes`."""


class _StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, defer_build=True)


class NotesEntry(_StrictModel):
    """Text for people. It is never run."""

    logic: str = ""
    comment: str = ""


class RuleEntry(_StrictModel):
    """What any part of a mapping can say, and who decided it."""

    group: str = ""
    """Tells the target's rows apart where one source row makes several. Empty means all of them."""
    joins: list[str] = []
    """A condition for each table that completes the rows, such as `drug.order_id = orders.id`."""
    filter: str = ""
    """SQL: which source rows make rows of this target and group."""
    expression: str = ""
    """SQL for a field's value, over the source's columns. A constant is one too."""
    vocabulary: str = ""
    """For a look-up: the `vocabulary_id`s to try, in order, with commas between them."""
    by_domain: bool = False
    """Whether the table takes only the rows whose code is in its domain."""
    status: Status = Status.REVIEWED
    """A field that gives none has its flow's."""
    probability: float | None = Field(None, ge=0, le=1)
    decided_by: str = ""
    decided_at: datetime | None = None
    notes: NotesEntry | None = None


class FieldEntry(RuleEntry):
    """How a field is filled: from a column, by an expression, or both."""

    field: str = Field(min_length=1)
    column: str = ""
    """A column of the flow's source table."""
    kind: Kind | None = None
    """Left out, it is the field's usual kind."""


class FlowEntry(RuleEntry):
    """How a source table fills a CDM table. Its status and notes are of its joins and filter."""

    source: str = ""
    """Left out, the fields are constants that hold for every source table."""
    target: str = Field(min_length=1)
    fields: list[FieldEntry] = []


class UnmappedEntry(RuleEntry):
    """A column that maps to nothing."""

    source: str = Field(min_length=1)
    column: str = Field(min_length=1)


class CodeEntry(_StrictModel):
    """One value of a column."""

    code: str = ""
    """Left out in a value map, it is the column itself: a wide table's result."""
    name: str = ""
    context: str = ""
    frequency: int | None = Field(None, ge=0)


class ValueEntry(CodeEntry):
    """A code's concept, and who decided it. A code with several has an entry for each."""

    concept_id: int = Field(ge=0, lt=2**31)
    """0 is "no concept"."""
    concept_name: str = ""
    domain: str = ""
    vocabulary: str = ""
    makes_row: bool | None = None
    """For a yes/no or checkbox column. Left out, the values that have a concept make a row."""
    status: Status = Status.REVIEWED
    probability: float | None = Field(None, ge=0, le=1)
    decided_by: str = ""
    decided_at: datetime | None = None
    comment: str = ""


class ValueMapEntry(_StrictModel):
    """The concepts of one column's codes, for one field."""

    source: str = Field(min_length=1)
    column: str = Field(min_length=1)
    field: str = MAIN
    """`concept`, `value`, `unit`, or another field's name without `_concept_id`."""
    values: list[ValueEntry] = []


class ColumnEntry(_StrictModel):
    """A column of the source."""

    name: str = Field(min_length=1)
    type: str = ""
    description: str = ""
    primary_key: bool = False
    references: str = ""
    """What a foreign key points to, as `table` or `table.column`."""
    question: str = ""
    """The `context` of each of its codes, where they share one."""
    codes: list[CodeEntry] = []
    """The values that the dictionary lists."""


class TableEntry(_StrictModel):
    """A table of the source."""

    name: str = Field(min_length=1)
    description: str = ""
    columns: list[ColumnEntry]


class ReleaseEntry(_StrictModel):
    """The release that the file was written from. It does not show that the file is unchanged."""

    number: int
    signed_by: str
    signed_at: datetime
    hash: str
    """The `draft_hash` of the release's manifest."""


class MappingFile(_StrictModel):
    """A source's dictionary, and its mapping to the OMOP CDM."""

    format_version: Literal[1, 2]
    name: str = ""
    """The source's name."""
    cdm: str
    """The version of the CDM, such as 5.4."""
    release: ReleaseEntry | None = None
    """Left out where no one has signed the mapping."""
    flows: list[FlowEntry] = []
    unmapped: list[UnmappedEntry] = []
    value_maps: list[ValueMapEntry] = []
    dictionary: list[TableEntry] = []


def json_schema() -> dict[str, Any]:
    """The JSON Schema that is published as `docs/mapping.schema.json`."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | MappingFile.model_json_schema()


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
