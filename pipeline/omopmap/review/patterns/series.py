"""A series such as `dx1` to `dx25` in review: which members share a card, and their groups."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from rapidfuzz import fuzz

from omopmap.schema.dictionary import Column, Dictionary
from omopmap.schema.events import DOMAINS
from omopmap.schema.series import Stem, find_series

MOST_COMPANIONS = 8
NUMBER = "{n}"
"""The placeholder for each column's own number, in a group's name on a series' card."""
REPEATING = {*DOMAINS, "specimen", "note"}
"""The CDM tables where each numbered column makes a row of its own."""

_DIGITS = re.compile(r"\d+")
_ORDINAL = re.compile(
    r"\d+(?:st|nd|rd|th)?|\b(?:(?:twenty|thirty)[- ]?)?(?:first|second|third|fourth|fifth|sixth"
    r"|seventh|eighth|ninth|tenth|eleventh|twelfth|\w+teenth|twentieth|thirtieth)\b"
)


@dataclass(frozen=True)
class Series:
    """The series of one dictionary. Columns are given by position."""

    dictionary: Dictionary

    def members(self, column: int) -> tuple[int, ...]:
        """The columns that share a card with `column`, itself among them.

        They share a type and a description too, numbers aside: `q1` and `q2` may be any questions.
        """
        return self._cards.get(column, (column,))

    def numbered(self, column: int) -> bool:
        """Whether the column is in a series, whatever its description."""
        return column in self._runs

    def companions(self, column: int) -> list[int]:
        """Find the same-numbered columns in other series of equal length: `dx3_date` for `dx3`.

        The most alike come first. Where there are many, as in a questionnaire, there are none.
        """
        columns = self.dictionary.columns
        name, place = columns[column].key[1], self._places[column]
        others = (i for i in place if i != column) if len(place) <= MOST_COMPANIONS else ()
        return sorted(others, key=lambda i: -fuzz.partial_ratio(name, columns[i].key[1]))

    def pattern(self, column: int, group: str) -> str:
        """`group` with the column's number taken out: for `dx3_date`, `dx3` gives `dx{n}`."""
        if not self.numbered(column):
            return group
        place, digits = self._number(column)
        numbers = list(_DIGITS.finditer(group))
        for found in (*numbers[place : place + 1], *reversed(numbers)):
            if found[0] == digits:
                return group[: found.start()] + NUMBER + group[found.end() :]
        return group

    def fill(self, column: int, pattern: str) -> str:
        """The reverse of `pattern`."""
        return (
            pattern.replace(NUMBER, self._number(column)[1]) if self.numbered(column) else pattern
        )

    def _number(self, column: int) -> tuple[int, str]:
        """Return the index, among the numbers in its name, of the series number, and its digits."""
        (_, before, _), _ = self._runs[column]
        place = len(_DIGITS.findall(before))
        return place, _DIGITS.findall(self.dictionary.columns[column].key[1])[place]

    @cached_property
    def _places(self) -> dict[int, list[int]]:
        lengths = Counter(stem for stem, _ in self._runs.values())
        places = defaultdict(list)
        for i, (stem, number) in sorted(self._runs.items()):
            places[stem[0], lengths[stem], number].append(i)
        return {i: place for place in places.values() for i in place}

    @cached_property
    def _runs(self) -> dict[int, tuple[Stem, int]]:
        return find_series(self.dictionary.columns)

    @cached_property
    def _cards(self) -> dict[int, tuple[int, ...]]:
        alike = defaultdict(list)
        for i, (stem, _) in sorted(self._runs.items()):
            alike[stem, _meaning(self.dictionary.columns[i])].append(i)
        return {i: card for card in map(tuple, alike.values()) for i in card}


def _meaning(column: Column) -> tuple[str, str]:
    return _DIGITS.sub("", column.type.casefold()), _ORDINAL.sub("#", column.description.casefold())
