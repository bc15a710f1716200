"""A mapping: which columns feed which fields, and how sure that is."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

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


@dataclass(frozen=True, slots=True)
class Pair:
    """One row of a mapping, which is a sequence of these.

    "Maps to nothing" has an empty target and kind `none`. A constant has an empty source and kind
    `constant`, with its value or a note as `logic`. A column with no row has no answer yet.
    """

    source_table: str
    source_column: str
    target_table: str
    target_column: str
    status: Status
    kind: Kind
    probability: float | None = None
    group: str = ""
    logic: str = ""
    comment: str = ""
    decided_by: str = ""
    decided_at: datetime | None = None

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
    """How a column usually reaches `field`; None stands for "maps to nothing"."""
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
