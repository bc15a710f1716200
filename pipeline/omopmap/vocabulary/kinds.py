"""Which rows are of which domain and class. Rows of one kind lie together, in a few ranges."""

from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from omopmap.schema.codes import Allowed
from omopmap.vocabulary.parts import IndexTables

Ints = NDArray[np.int64]


class DrugLevel(IntEnum):
    """How specific a drug concept is. Most of Athena's standard concepts are products."""

    NOT_A_DRUG = 0
    INGREDIENT = 1
    CLINICAL = 2
    """An ingredient with a strength or a form, and no brand, box or supplier."""
    PRODUCT = 3


class RowRange(NamedTuple):
    """Consecutive rows of one kind."""

    start: int
    stop: int
    kind: int
    domain: str
    concept_class: str
    level: int
    stored: bool


class NameKinds:
    """The concept and the kind of every row."""

    def __init__(self, folder: Path, tables: IndexTables) -> None:
        self.concept_ids: Ints = np.asarray(np.load(folder / "concept_ids.npy", mmap_mode="r"))
        self.ranges = [RowRange(*row) for row in tables.rows("SELECT * FROM ranges ORDER BY start")]
        self.stored = max((each.stop for each in self.ranges if each.stored), default=0)
        self._starts = np.array([each.start for each in self.ranges])
        self._levels = np.array([each.level for each in self.ranges])
        self.within = cache(self._within)

    def _within(self, allowed: Allowed) -> list[RowRange]:
        return [each for each in self.ranges if allowed.admits(each.domain, each.concept_class)]

    def range_of(self, rows: ArrayLike) -> Ints:
        """Each row's position in `ranges`."""
        return self._starts.searchsorted(np.asarray(rows), "right") - 1

    def levels(self, rows: list[int]) -> Ints:
        """Each row's `DrugLevel`."""
        return self._levels[self.range_of(rows)]

    def one_per_concept(self, rows: list[int]) -> list[int]:
        """The first of each concept's rows, in order."""
        first: dict[int, int] = {}
        for concept, row in zip(self.concept_ids[rows].tolist(), rows, strict=True):
            first.setdefault(concept, row)
        return list(first.values())
