"""Separating the rows that define columns from titles, notes and repeated headers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from omopmap.readers.sheets.grid import Row, Sheet
from omopmap.readers.sheets.layout import Content, Layout, layout_of, role_of

_SAMPLE = 2000
"""The number of rows from which a sheet's style is judged."""
_RULE = re.compile(r"[-=:+_` ]+")
_WORDY = frozenset({"several words", "Capital"})
_DATE = re.compile(r"\d{1,4}[./-]\d\d?[./-]\d{1,4}")
_PROSE = re.compile(r"^[#*(]|[.:]$|: |^(\S+ ){8}")


@dataclass(slots=True)
class Section:
    """Rows that stand under the same headings and the same header."""

    headings: list[Row]
    layout: Layout
    rows: list[Row] = field(default_factory=list)


def sections(layout: Layout, opening: list[Row], rows: Sequence[Row]) -> Iterator[Section]:
    """Cut `rows` at each heading or repeated header. `opening` is what stands above the first."""
    rows = [row for row in rows if not _RULE.fullmatch("".join(row.cells))]
    style = _Style(layout, rows)
    section = Section(opening, layout)
    for i, row in enumerate(rows):
        header = _is_header(layout, row)
        if header or style.is_heading(i):
            if section.rows:
                yield section
                section = Section([], section.layout)
            if not header:
                section.headings.append(row)
            elif row.cells == layout.header.cells:
                section.layout = layout
            elif Content.COLUMN in (other := layout_of(row, rows[i + 1 : i + 20], {})).positions:
                section.layout = other
        else:
            section.rows.append(row)
    yield section


def first_rows(sheet: Sheet, layout: Layout) -> list[Row]:
    """The first rows below the header, without titles and repeated headers."""
    return [row for it in sections(layout, [], sheet.sample(layout.header)) for row in it.rows]


def _is_header(layout: Layout, row: Row) -> bool:
    header = layout.header
    title = layout.cell(header, Content.COLUMN)
    if title not in row.cells and layout.cell(row, Content.COLUMN).casefold() != title.casefold():
        return False
    shared = set(map(str.casefold, row.filled)) & set(map(str.casefold, header.filled))
    return len(shared) >= min(2, len(header.filled)) and 2 * len(shared) > len(row.filled)


class _Style:
    """What a sheet's ordinary rows are like, which tells a heading from a bare column name."""

    def __init__(self, layout: Layout, rows: Sequence[Row]) -> None:
        self.layout, self.rows = layout, rows
        self.has_tables = Content.TABLE in layout.positions
        full = [
            row
            for row in rows[:_SAMPLE]
            if layout.cell(row, Content.COLUMN)
            and len(row.filled) > 1
            and not _is_header(layout, row)
        ]
        self.shapes = {
            role: {_shape(cell) for row in full if (cell := layout.cell(row, role))}
            for role in (Content.TABLE, Content.COLUMN)
        }
        lone = [i for i, row in enumerate(rows[:_SAMPLE]) if len(row.filled) == 1]
        gaps = sum(map(self._follows_gap, range(min(len(rows), _SAMPLE))))
        self.apart = 1 < len(lone) >= gaps - 1 and all(map(self._follows_gap, lone)) and bool(full)
        """Whether rows with one cell follow a blank row, as titles do, and few other rows do."""
        detailed = layout.positions.keys() & {Content.TYPE, Content.DESCRIPTION}
        self.bare = not detailed or len(lone) > 2 * len(full)
        """Whether it is usual for a column to have only a name."""
        self.regular = any(
            all(layout.cell(row, role) for row in full) for role in (Content.TABLE, Content.TYPE)
        )
        """Whether every column has its table, or its type, beside it."""

    def is_heading(self, i: int) -> bool:
        """Whether a row is a section's title, a table's title or a note."""
        layout, row = self.layout, self.rows[i]
        filled = row.filled
        if len(filled) > 1:
            return len(filled) == 2 and self._is_labelled(i)
        text = filled[0]
        if _PROSE.search(text) and not layout.cell(row, Content.VALUE):
            return True
        if layout.cell(row, Content.TABLE):
            shapes = self.shapes[Content.TABLE]
            return bool(shapes) and _shape(text) in _WORDY - shapes
        if not layout.cell(row, Content.COLUMN):
            return not (layout.cell(row, Content.TYPE) or layout.cell(row, Content.VALUE))
        if not self.has_tables and (self.apart or self._over_header(i)):
            return True
        unusual = (_WORDY if self.has_tables else _WORDY | {"UPPER"}) - self.shapes[Content.COLUMN]
        return not self.bare and (_shape(text) in unusual or (self.regular and " " in text))

    def _is_labelled(self, i: int) -> bool:
        """Whether a two-cell row is a label and its value, and so defines no column.

        Examples are "Note:", "Updated" with a date, and "Table name" or "Description" above a
        header.
        """
        label, text = self.rows[i].filled
        if self.has_tables:
            return label.endswith(":") or _DATE.fullmatch(text) is not None
        role = found[0] if (found := role_of(label)) else None
        if role is Content.TABLE:
            return label.endswith(":") or self._over_header(i) or self._over_header(i + 1)
        describes = role in (Content.DESCRIPTION, Content.TABLE_DESCRIPTION)
        return (
            describes
            and i > 0
            and role_of(self.rows[i - 1].filled[0]) is not None
            and (self._over_header(i))
        )

    def _follows_gap(self, i: int) -> bool:
        return i == 0 or self.rows[i].number > self.rows[i - 1].number + 1

    def _over_header(self, i: int) -> bool:
        return i + 1 < len(self.rows) and _is_header(self.layout, self.rows[i + 1])


def _shape(name: str) -> str:
    if " " in name:
        return "several words"
    if name.isalpha() and name.istitle():
        return "Capital"
    return "UPPER" if name.isupper() and len(name) > 4 else "other"
