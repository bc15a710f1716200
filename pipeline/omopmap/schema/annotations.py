"""What a Rabbit-in-a-Hat specification says besides its pairs, kept so that an export has it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Comment:
    table: str
    name: str
    """The column or field; empty for a comment on the table."""
    text: str


@dataclass(frozen=True, slots=True)
class TableArrow:
    """An arrow from a source table to a CDM table. It may have no pairs under it."""

    source: str
    target: str
    logic: str
    comment: str
    complete: bool


@dataclass(frozen=True, slots=True)
class Annotations:
    source_comments: tuple[Comment, ...] = ()
    cdm_comments: tuple[Comment, ...] = ()
    arrows: tuple[TableArrow, ...] = ()
