"""A sheet of numbered rows: what a workbook and a delimited text file have in common."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

HEAD = 60
"""The number of rows at the top of a sheet among which its header is looked for."""
MISSING = frozenset({"NULL", "NA", "#N/A", "nan", "NaN", "\\N"})
"""How databases, R, Excel and pandas write an empty cell."""
_INVISIBLE = re.compile("[\ufeff\u200b\u2060\x00\x1a\ud800-\udfff]")


class Row(NamedTuple):
    number: int
    """The row's number as a spreadsheet shows it, counted from 1."""
    cells: Sequence[str]
    merged: frozenset[int] = frozenset()
    """The positions of the cells that are merged with the one above, and have its text."""
    raw: Sequence[object] = ()
    """The cells before they were cleaned."""

    def at(self, position: int | None) -> str:
        return self.cells[position] if position is not None and position < len(self.cells) else ""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass(frozen=True, eq=False)
class Sheet:
    """A workbook's sheet, or a text file. It is not opened until its rows are asked for."""

    name: str
    """Empty for a text file."""
    rows: Callable[[], Iterator[Row]]
    """A function that iterates over the rows that are not blank."""
    hidden: bool = False

    @cached_property
    def head(self) -> list[Row]:
        return list(islice(self.rows(), HEAD))

    def below(self, header: Row) -> Iterator[Row]:
        return (row for row in self.rows() if row.number > header.number)

    def sample(self, header: Row) -> list[Row]:
        """The first rows below `header`, by which the sheet is judged."""
        return list(islice(self.below(header), HEAD))

    def records(
        self, needed: Sequence[str], optional: Sequence[str] = ()
    ) -> Iterator[tuple[int, dict[str, str]]] | None:
        """Iterate over (row number, cells by header). Return None if a `needed` header is missing.

        Headers are given in lower case, with one space for any punctuation.
        """
        for header in self.head:
            names = [" ".join(re.findall(r"[^\W_]+", cell.casefold())) for cell in header.cells]
            if set(needed) <= set(names):
                at = {n: names.index(n) if n in names else None for n in (*needed, *optional)}
                return (
                    (row.number, {name: row.at(i) for name, i in at.items()})
                    for row in self.below(header)
                    if row.cells != header.cells
                )
        return None


def clean(value: object) -> str:
    """A cell's value as trimmed text, without invisible characters."""
    if not isinstance(value, str):
        if isinstance(value, float) and value.is_integer():
            return str(int(value))
        return "" if value is None else str(value)
    if not value.isascii() or "\r" in value or "\0" in value or "\x1a" in value:
        value = unicodedata.normalize("NFC", _INVISIBLE.sub("", value))
        value = value.replace("\xa0", " ").replace("\r\n", "\n")
    return value.strip()


def read_count(text: str) -> int | None:
    """Read a count, or None for one that is withheld (`<5`, -1). Raises ValueError otherwise.

    >>> read_count("1,200"), read_count("1.200"), read_count("12.0"), read_count("<5")
    (1200, 1200, 12, None)
    """
    if text.startswith(("<", "≤", "-", "*", "N/A", "n/a")):
        return None
    if re.fullmatch(r"[1-9][0-9]{0,2}(?:([\s,.'\u2019])[0-9]{2,3})*[\s,.'\u2019][0-9]{3}", text):
        text = re.sub(r"\D", "", text)
    if not (number := float(text.replace(",", "."))).is_integer():
        raise ValueError(text)
    return int(number)
