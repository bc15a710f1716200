"""A source's structure, as the network takes it."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from omopmap_models.smat.tokens import Ints

Array = TypeVar("Array")

GROUPINGS, LINKS = 4, 3
"""How many groups each row is in, and how many other rows it points to."""
LETTER_BUCKETS = 6007
_LETTERS = 22


class Outline(NamedTuple, Generic[Array]):
    """Arrays with a row for each table and column of a source."""

    facts: Array
    """(rows, facts): numbers that describe the row's place in the source."""
    letters: Array
    """(rows, runs): hashed runs of the letters of the row's name. 0 is padding."""
    groups: Array
    """(rows, GROUPINGS): labels below the number of rows. Rows with equal labels share evidence."""
    links: Array
    """(rows, LINKS): the positions of rows that this one reads. Its own position means none."""


def letter_runs(names: Sequence[str]) -> Ints:
    """Hash each name's runs of three and of four letters, which survive clipping and joining."""
    marked = np.array([f"<{name[-(_LETTERS - 2) :]}>" for name in names], f"U{_LETTERS}")
    codes = marked.view(np.uint32).reshape(len(names), _LETTERS).astype(np.int64)
    runs = []
    for size in (3, 4):
        windows = np.lib.stride_tricks.sliding_window_view(codes, size, axis=1)
        hashes = 1 + windows @ 257 ** np.arange(size) % (LETTER_BUCKETS - 1)
        runs.append(hashes * (windows[..., -1] > 0))
    return np.concatenate(runs, axis=1)
