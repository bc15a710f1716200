"""Telling a code list from an extract of patient rows."""

import re
from collections.abc import Sequence

from omopmap.readers.codes.headers import CodeLayout
from omopmap.readers.sheets import cells
from omopmap.readers.sheets.extracts import count_personal_headers, identifies_people
from omopmap.readers.sheets.grid import Row
from omopmap.readers.sheets.header_words import is_understood, plain
from omopmap.readers.sheets.layout import share

_ABOUT_THE_LIST = re.compile(
    r"valid|effective|creat|updat|modif|chang|first|last|since|review|mapped|added|retired|expir"
)
"""Words in the header of a date that belongs to a code, and not to something that happened."""


def holds_patient_rows(layout: CodeLayout, rows: Sequence[Row]) -> bool:
    """Whether the rows below a header may each be about a person or an event."""
    header, unread = layout.header, [i for i in layout.unread if any(row.at(i) for row in rows)]
    if "predicate_id" in layout:
        return False
    texts = [*layout.positions.get("code", ()), *layout.positions.get("name", ())]
    if identifies_people(header, rows) or any(share(_is_dated, rows, i) > 0.5 for i in texts):
        return True
    if any(
        share(_is_dated, rows, i) > 0.8 and not _ABOUT_THE_LIST.search(plain(header.at(i)))
        for i in unread
    ):
        return not layout.has_concepts
    if layout.has_concepts or "frequency" in layout:
        return False
    others = header._replace(cells=[c if i in unread else "" for i, c in enumerate(header.cells)])
    if plain(layout.cell(header, "code")) in ("", "id", "key"):
        # People have names and ids too, so nothing else may be said of them.
        unknown = not all(is_understood(header.at(i)) for i in unread)
        return unknown or "comment" in layout or count_personal_headers(others, rows) > 0
    codes = [layout.cell(row, "code") for row in rows]
    repeats = bool(unread) and "column" not in layout and 2 * len(set(codes)) <= len(codes)
    return repeats or count_personal_headers(others, rows) > 1


def _is_dated(cell: str) -> bool:
    return cells.is_date(cell) or cells.is_date_time(cell)
