"""Finding the table, type or description among columns whose headers are not understood.

This runs only on a sheet that is already known to be a dictionary, so it is no evidence of one.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from omopmap.readers.sheets import cells
from omopmap.readers.sheets.extracts import speaks_of_columns, unproven_texts
from omopmap.readers.sheets.grid import Row
from omopmap.readers.sheets.header_words import known_meanings
from omopmap.readers.sheets.layout import Content, Layout, share

_NO_DESCRIPTION = re.compile(r"(?i)\d|reason|logic|rule|status|action|issue|condition|valid")
"""Matches the headers of numbered records, and of prose that is about something else."""


def with_unheaded_roles(layout: Layout, rows: Sequence[Row]) -> Layout:
    """Give each missing role to an unread column, if exactly one column fits it."""
    tests: dict[Content, Callable[[Layout, Sequence[Row], int], bool]] = {
        Content.TABLE: _holds_tables,
        Content.TYPE: _holds_types,
        Content.DESCRIPTION: _holds_descriptions,
    }
    for role, fits in tests.items():
        if Content.COLUMN in layout.positions and role not in layout.positions:
            found = [at for at in layout.unread if fits(layout, rows, at)]
            if len(found) == 1:
                layout = layout.with_role(role, found[0])
    return layout


def _holds_tables(layout: Layout, rows: Sequence[Row], at: int) -> bool:
    """Whether the header is "Table" with a product's name.

    Right of the names, a column with gaps is more likely to name look-up tables.
    """
    words = known_meanings(layout.header.cells[at]) - {"name", "source", "physical"}
    filled = [bool(row.at(at)) for row in rows]
    placed = at < layout.positions[Content.COLUMN][0] or all(filled)
    return words == {"table"} and placed and any(filled) and not share(cells.is_number, rows, at)


def _holds_types(layout: Layout, rows: Sequence[Row], at: int) -> bool:
    words = known_meanings(layout.header.cells[at])
    if words & {"example", "target"}:
        return False
    if words & {"type", "format"}:
        return share(cells.is_data_type, rows, at) > 0.5
    return share(cells.is_data_type, rows, at) == 1 and len({row.at(at) for row in rows} - {""}) > 1


def _holds_descriptions(layout: Layout, rows: Sequence[Row], at: int) -> bool:
    """Whether most rows have a phrase of their own here, which speaks of the column."""
    header, texts = layout.header.cells[at], [row.at(at) for row in rows if row.at(at)]
    if known_meanings(header) - {"column", "item", "description", "label", "note"}:
        return False
    if _NO_DESCRIPTION.search(header) or len(set(texts)) <= max(2, len(rows) / 2):
        return False
    named = {**layout.named, at: Content.DESCRIPTION}
    described = replace(layout.with_role(Content.DESCRIPTION, at), named=named)
    return (
        share(lambda text: " " in text or not text.isascii(), rows, at) > 0.5
        and not any(map(cells.is_date_or_identifier, texts))
        and speaks_of_columns(described, rows, at)
        and not unproven_texts(described, rows)
    )
