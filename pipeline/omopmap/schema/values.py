"""Value maps: the concepts that people chose for a column's codes."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Self

from omopmap.schema.codes import Concept
from omopmap.schema.mapping import Status
from omopmap.schema.names import Key, key

MAIN, VALUE, UNIT = "concept", "value", "unit"
"""The usual values of `ValueRow.field`."""
USAGI_TYPES = {MAIN: "MAPS_TO"} | {
    field: f"MAPS_TO_{field.upper()}" for field in (VALUE, UNIT, "operator", "type")
}
"""The fields that Usagi knows, with the `mappingType` of each."""
SOURCE_CODE_LENGTH = 50
"""How long a code can be in `source_to_concept_map`."""


@dataclass(frozen=True, slots=True)
class ValueRow:
    """One row of a value map. A code with several concepts has a row for each."""

    source_table: str
    source_column: str
    code: str
    """Empty for the column itself: a wide table's result column has a concept and a unit."""
    concept_id: int
    """0 is "no concept" in a settled row, and "not answered yet" in any other."""
    _: KW_ONLY
    field: str = MAIN
    """Which concept field the row is for.

    `concept` is an event's own concept, or else whichever field the column is drawn to. `value` and
    `unit` are a result's. Any other field goes by its name without `_concept_id`, such as `race`.
    """
    makes_row: bool | None = None
    """For a yes/no or checkbox column: whether this value makes a CDM row.

    If it is not stated, the values that have a concept do.
    """
    status: Status = Status.REVIEWED
    name: str = ""
    context: str = ""
    frequency: int | None = None
    concept_name: str = ""
    domain: str = ""
    """The concept's `domain_id`, where it is known."""
    vocabulary: str = ""
    """The concept's `vocabulary_id`, where it is known."""
    probability: float | None = None
    decided_by: str = ""
    decided_at: datetime | None = None
    comment: str = ""

    @property
    def source(self) -> Key:
        return key(self.source_table, self.source_column)

    def of(self, concept: Concept) -> Self:
        """The row with that concept, and what the vocabulary says of it."""
        named = replace(self, concept_id=concept.id, concept_name=concept.name)
        return replace(named, domain=concept.domain, vocabulary=concept.vocabulary)

    @property
    def question(self) -> tuple[Key, str, str]:
        """What it answers: the column, the code and the field."""
        return self.source, self.code, self.field

    @property
    def is_beside(self) -> bool:
        """Whether it gives a value, a unit, an operator or a type, and not the code's meaning."""
        return self.field != MAIN and self.field in USAGI_TYPES

    @property
    def settled(self) -> bool:
        """Whether it is a decision, which a build uses."""
        return self.status in (Status.REVIEWED, Status.AUTO)


@dataclass(frozen=True)
class ValueMap:
    """The settled rows of one column, as a build looks them up."""

    rows: tuple[ValueRow, ...] = ()

    @cached_property
    def concepts(self) -> dict[str, dict[str, tuple[int, ...]]]:
        """Concept ids by field, then by code. A concept overrides "no concept"."""
        found: dict[str, dict[str, tuple[int, ...]]] = {}
        for row in (row for row in self.rows if row.makes_row is not False):
            codes = found.setdefault(row.field, {})
            ids = sorted({*codes.get(row.code, ()), row.concept_id})
            codes[row.code] = tuple(filter(None, ids)) or (0,)
        return found

    @cached_property
    def codes(self) -> tuple[str, ...]:
        """Every value that has an answer."""
        return tuple(dict.fromkeys(row.code for row in self.rows if row.code))

    @cached_property
    def marked(self) -> tuple[str, ...]:
        """The values that make a row, if the column is a yes/no column or a checkbox."""
        said = {row.code: row.makes_row for row in self.rows if row.makes_row is not None}
        mapped = {row.code for row in self.rows if row.concept_id}
        return tuple(code for code in self.codes if said.get(code, code in mapped))

    def has_own(self, *fields: str) -> bool:
        """Whether the column itself has an answer for one of `fields`."""
        return any("" in self.concepts.get(field, ()) for field in fields)

    def has_codes(self, *fields: str) -> bool:
        """Whether any of its values has an answer for one of `fields`."""
        return any(code for field in fields for code in self.concepts.get(field, ()))


NO_VALUES = ValueMap()
ValueMaps = Mapping[Key, ValueMap]
"""The value map of each column that has one."""


def value_maps(rows: Iterable[ValueRow]) -> ValueMaps:
    """Group the settled rows by column, for `plan`. A code that is the column's name means it.

    >>> value_maps([ValueRow("patients", "sex", "M", 8507)])["patients", "sex"].concepts
    {'concept': {'M': (8507,)}}
    """
    found = defaultdict(list)
    for row in (row for row in rows if row.settled):
        found[row.source].append(replace(row, code="") if row.code == row.source_column else row)
    return {column: ValueMap(tuple(own)) for column, own in found.items()}


def overridden(rows: Iterable[ValueRow], later: Iterable[ValueRow]) -> tuple[ValueRow, ...]:
    """Combine two value maps. `later` wins, except that its guesses replace no decision."""
    rows, later = list(rows), list(later)
    decided = {row.question for row in later if row.settled}
    # A row that names no field is for whichever field the column is drawn to.
    general = {(source, code) for source, code, field in decided if field == MAIN}
    rows = [row for row in rows if row.is_beside or (row.source, row.code) not in general]
    kept = {row.question for row in rows if row.settled} - decided
    later = [row for row in later if row.question not in kept]
    replaced = {row.question for row in later}
    return (*(row for row in rows if row.question not in replaced), *later)


def source_vocabulary_id(table: str, column: str, field: str = MAIN) -> str:
    """Name a column's codes in `source_to_concept_map`, which allows 20 characters.

    >>> source_vocabulary_id("patients", "sex"), source_vocabulary_id("vitals", "sbp", "unit")
    ('patients.sex', 'vitals.sbp:unit')
    """
    name = ".".join(filter(None, [table, column])) + f":{field}" * (field in (VALUE, UNIT))
    if len(name) <= 20 and name[:1].isalnum():
        return name
    short = "".join(letter for letter in column if letter.isalnum() or letter == "_")[:11]
    return f"{short}_{hashlib.sha256(name.casefold().encode()).hexdigest()[:8]}"
