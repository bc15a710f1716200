"""Numbered families: columns such as `dx1` to `dx25`, which differ only in a number."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from rapidfuzz import fuzz

from omopmap.schema.dictionary import Column, Dictionary

SMALLEST = 3
"""Two numbered columns are as often two things (`address1`, `address2`; `icd9`, `icd10`)."""
MOST_COMPANIONS = 8

_NUMBER = re.compile(r"\d+")
_ORDINAL = re.compile(
    r"\d+(?:st|nd|rd|th)?|\b(?:(?:twenty|thirty)[- ]?)?(?:first|second|third|fourth|fifth|sixth"
    r"|seventh|eighth|ninth|tenth|eleventh|twelfth|\w+teenth|twentieth|thirtieth)\b"
)


@dataclass(frozen=True)
class Families:
    dictionary: Dictionary

    def members(self, column: int) -> tuple[int, ...]:
        """The columns that share a card with `column`, itself among them.

        They share a type and a description too, numbers aside: `q1` and `q2` may be any questions.
        """
        return self._cards.get(column, (column,))

    def numbered(self, column: int) -> bool:
        """Whether its name is one of a numbered run, whatever its description."""
        return column in self._runs

    def companions(self, column: int) -> list[int]:
        """The columns at its place in the table's other runs of that length, the most alike first.

        Where there are very many, as in a questionnaire's grids, none is taken to belong with it.
        """
        columns = self.dictionary.columns
        name, place = columns[column].key[1], self._places[column]
        others = (i for i in place if i != column) if len(place) <= MOST_COMPANIONS else ()
        return sorted(others, key=lambda i: -fuzz.partial_ratio(name, columns[i].key[1]))

    @cached_property
    def _places(self) -> dict[int, list[int]]:
        lengths = Counter(stem for stem, _ in self._runs.values())
        places = defaultdict(list)
        for i, (stem, number) in sorted(self._runs.items()):
            places[stem[0], lengths[stem], number].append(i)
        return {i: place for place in places.values() for i in place}

    @cached_property
    def _runs(self) -> dict[int, tuple[tuple[str, ...], int]]:
        """For each numbered column, its name around the number that runs, and that number."""
        runs = defaultdict(list)
        for i, column in enumerate(self.dictionary.columns):
            table, name = column.key
            for found in _NUMBER.finditer(name):
                if len(found[0]) < 10:
                    stem = table, name[: found.start()], name[found.end() :]
                    runs[stem].append((i, int(found[0])))
        longest_last = sorted(runs.items(), key=lambda run: len(run[1]))
        return {i: (stem, n) for stem, run in longest_last if len(run) >= SMALLEST for i, n in run}

    @cached_property
    def _cards(self) -> dict[int, tuple[int, ...]]:
        alike = defaultdict(list)
        for i, (stem, _) in sorted(self._runs.items()):
            alike[stem, _meaning(self.dictionary.columns[i])].append(i)
        return {i: card for card in map(tuple, alike.values()) for i in card}


def _meaning(column: Column) -> tuple[str, str]:
    return _NUMBER.sub("", column.type.casefold()), _ORDINAL.sub("#", column.description.casefold())
