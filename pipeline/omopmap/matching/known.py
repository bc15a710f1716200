"""What people have settled about a source, by the positions of columns and CDM fields."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from omopmap.schema.cdm import Cdm
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.mapping import Pair, Status
from omopmap.schema.settling import by_column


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
        """Collect the answers and rejections in a mapping file's pairs."""
        columns, rejected = {}, set()
        for name, own in by_column(pairs).items():
            i = dictionary.index[name]
            if own.settled:
                columns[i] = _fields(own.having(Status.REVIEWED), cdm)
            rejected |= {(i, j) for j in _fields(own.ruled_out, cdm)}
        return cls(columns, frozenset(rejected))


def _fields(pairs: Iterable[Pair], cdm: Cdm) -> frozenset[int]:
    return frozenset(cdm.index[pair.target] for pair in pairs if pair.target_column)
