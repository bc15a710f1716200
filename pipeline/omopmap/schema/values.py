"""Value maps: the concepts that people chose for a column's codes."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from datetime import datetime

from omopmap.schema.mapping import Status
from omopmap.schema.names import Key, key

MAIN, VALUE, UNIT = "concept", "value", "unit"
"""The usual values of `ValueRow.field`."""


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

    @property
    def settled(self) -> bool:
        """Whether it is a decision, which a build uses."""
        return self.status in (Status.REVIEWED, Status.AUTO)


ValueMaps = Mapping[Key, Mapping[str, tuple[int, ...]]]
"""Concept ids by column, then by code.

A code equal to the column's name means the column itself.
"""


def value_maps(rows: Iterable[ValueRow]) -> ValueMaps:
    """Group the settled rows for `plan`. A concept overrides "no concept" for the same code."""
    found: dict[Key, dict[str, tuple[int, ...]]] = {}
    for row in (row for row in rows if row.settled):
        codes, code = found.setdefault(row.source, {}), row.code or row.source_column
        ids = sorted({*codes.get(code, ()), row.concept_id})
        codes[code] = tuple(filter(None, ids)) or (0,)
    return found
