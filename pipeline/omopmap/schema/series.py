"""Series: columns of one table whose names differ only in a number, such as `dx1` to `dx25`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from omopmap.schema.dictionary import Column

SHORTEST = 3
"""The fewest columns in a series. Two are as often unrelated, as `icd9` and `icd10` are."""
_NUMBER = re.compile(r"(?<!\d)\d{1,9}(?!\d)")


class Stem(NamedTuple):
    """What a series' columns share: their table, and the name on each side of the number."""

    table: str
    before: str
    after: str


def find_series(columns: Sequence[Column], shortest: int = SHORTEST) -> dict[int, tuple[Stem, int]]:
    """The stem and the number of each column that is in a series, by the column's position.

    A name with several numbers goes to the longest series that it fits.

    >>> find_series([Column("claim", name) for name in ("id", "dx1_on", "dx2_on", "dx3_on")])[2]
    (Stem(table='claim', before='dx', after='_on'), 2)
    """
    members = defaultdict(list)
    for i, column in enumerate(columns):
        table, name = column.key
        for number in _NUMBER.finditer(name):
            stem = Stem(table, name[: number.start()], name[number.end() :])
            members[stem].append((i, int(number[0])))
    return {
        i: (stem, number)
        for stem, series in sorted(members.items(), key=lambda item: len(item[1]))
        if len(series) >= shortest
        for i, number in series
    }


def series_labels(columns: Sequence[Column]) -> list[int]:
    """A label from 0 up for each column. Only the columns of one series share a label.

    >>> series_labels([Column("claim", name) for name in ("dx1", "dx2", "dx3", "icd9", "icd10")])
    [0, 0, 0, 1, 2]
    """
    found = find_series(columns)
    labels: dict[Stem | int, int] = {}
    keys = (found[i][0] if i in found else i for i in range(len(columns)))
    return [labels.setdefault(key, len(labels)) for key in keys]
