"""The values that a dictionary's own rows list, in one cell or on a row each."""

import re
from collections.abc import Iterable, Sequence

from omopmap.readers.choices.text import find_list
from omopmap.readers.sheets import cells
from omopmap.readers.sheets.grid import MISSING, Row
from omopmap.readers.sheets.header_words import meanings, plain
from omopmap.readers.sheets.layout import Content, Layout
from omopmap.schema.codes import Code

_TEXT = {"label", "description", "name"}
_CLOSED = re.compile(r"allow|valid|possible|permi|categor|choice|option|level|coding|codes|modalit")
"""Words which say that a column lists every value. A bare "Values" may show examples."""
_LIST_NAME = re.compile(r"list|set$|lookup|domain|codes?$|coding|terms|terminology|format|enum")
_CATEGORY = re.compile(r"(?i)categor|factor|nominal|ordinal")
_NOT_A_VALUE = re.compile(
    r"(?i)[0-9] ?(-|\u2013|to) ?[0-9]+$|\.\.|…|\b(etc|e\.g|see|free text|any|integer|range)\b|[=:]"
)


class ValueCells:
    """Reads the value columns of one dictionary sheet."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        headers = dict(enumerate(layout.header.cells))
        named = {
            i for role in (Content.TABLE, Content.COLUMN) for i in layout.positions.get(role, ())
        }
        words = {i: meanings(text) - {"column", "source"} for i, text in headers.items()}
        self._values = [
            i
            for i, found in words.items()
            if found & {"value", "code"} and found <= {"value", "code", *_TEXT} and i not in named
        ]
        described = layout.positions.get(Content.DESCRIPTION, ())
        self._labels = {
            i: i + 1
            for i in self._values
            if _heads_labels(words.get(i + 1, frozenset())) and i + 1 not in (*named, *described)
        }
        self._naming = [
            i
            for i, text in headers.items()
            if i in self._values or _LIST_NAME.search(plain(text)) or "type" in words[i]
            if i not in named and "example" not in words[i]
        ]

    def codes(self, rows: Sequence[Row]) -> tuple[Code, ...]:
        """The values of the column that `rows` define. Rows after the first only list values."""
        return next(filter(None, (self._at(i, rows) for i in self._values)), ())

    def list_names(self, row: Row) -> list[str]:
        """The row's cells that may name a list on another sheet."""
        return [text for i in self._naming if (text := row.at(i))]

    def _at(self, at: int, rows: Sequence[Row]) -> tuple[Code, ...]:
        rows = [row for row in rows if row.at(at) and at not in row.merged]
        if rows[1:] and at in self._labels and any(row.at(at + 1) for row in rows):
            return checked(Code(row.at(at), row.at(at + 1)) for row in rows)
        text = "\n".join(row.at(at) for row in rows)
        if (codes := find_list(text, declared=True)[1]) or not text:
            return checked(codes)
        bare = _bare_list(text)
        closed = _CLOSED.search(plain(self._layout.header.at(at)))
        typed = _CATEGORY.search(self._layout.cell(rows[0], Content.TYPE))
        letters = all(len(value) == 1 and value.isalpha() for value in bare)
        return checked(map(Code, bare)) if closed or typed or letters else ()


def _heads_labels(words: frozenset[str]) -> bool:
    """Whether a header is like "Label", "Value meaning" or "National code definition"."""
    rest = words - _TEXT
    return rest != words and rest != {"other"} and rest <= {"value", "code", "other"}


def _bare_list(text: str) -> list[str]:
    """Split "Male, Female" into its values. A range or a sentence gives none."""
    delimiter = next((each for each in "\n|;,/" if each in text), "\n")
    values = [value.strip(" '\"[]{}*•") for value in text.split(delimiter)]
    values = [re.sub(r"^(or|and|-) ", "", value) for value in values if value]
    prose = any(_NOT_A_VALUE.search(value) or value.count(" ") > 7 for value in values)
    return [] if prose else values


def checked(codes: Iterable[Code]) -> tuple[Code, ...]:
    """Keep a list if it has several codes, each with one name, and none that dates a record."""
    listed = tuple(dict.fromkeys(each for each in codes if each.code not in MISSING - {"NA"}))
    dated = any(cells.is_date(each.code) or cells.is_date(each.name) for each in listed)
    return listed if len({each.code for each in listed}) == len(listed) > 1 and not dated else ()
