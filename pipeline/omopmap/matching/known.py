"""What people have settled about a source, in the grid's positions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from omopmap.schema.cdm import Cdm
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.mapping import Pair, Status


@dataclass(frozen=True)
class Known:
    columns: Mapping[int, frozenset[int]] = field(default_factory=dict)
    """Each settled column's whole answer; empty means "maps to nothing"."""
    rejected: frozenset[tuple[int, int]] = frozenset()
    """(column, field) pairs that were ruled out, on columns that may still be open."""
    tables: Mapping[int, frozenset[int]] = field(default_factory=dict)
    """The CDM tables that a source table was confirmed to feed; empty means none."""

    @classmethod
    def from_pairs(cls, pairs: Iterable[Pair], dictionary: Dictionary, cdm: Cdm) -> Self:
        """The columns that `reviewed` pairs settle."""
        columns: dict[int, frozenset[int]] = {}
        for pair in pairs:
            if pair.status is Status.REVIEWED and pair.source_column:
                i = dictionary.index[pair.source]
                fields = {cdm.index[pair.target]} if pair.target_column else set()
                columns[i] = columns.get(i, frozenset()) | fields
        return cls(columns)
