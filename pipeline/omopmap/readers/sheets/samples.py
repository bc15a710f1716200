"""Finding sample rows that someone pasted below or beside a real dictionary."""

import re
from collections.abc import Iterator, Sequence

from omopmap.readers.sheets import cells
from omopmap.readers.sheets.extracts import has_common_names, identifies_people, is_typed
from omopmap.readers.sheets.grid import HEAD, Row
from omopmap.readers.sheets.header_words import meanings
from omopmap.readers.sheets.layout import Content, Layout, share
from omopmap.readers.sheets.sections import Section

_RECORD_ROLES = (Content.TABLE, Content.COLUMN, Content.TYPE, Content.DESCRIPTION)


def without_samples(layout: Layout, rows: Sequence[Row]) -> Layout:
    """The layout without the columns that hold sample values.

    Those are a table of records beyond a blank column, and a "Format" that shows example values.
    """
    header, name = layout.header, layout.position(Content.COLUMN)
    if name is None:
        return layout
    listed = {layout.cell(row, Content.COLUMN).casefold() for row in rows} - {""}
    for gap in range(name + 1, len(header.cells)):
        beyond = header._replace(cells=[""] * gap + list(header.cells[gap:]))
        repeats = any(cell.casefold() in listed and not meanings(cell) for cell in beyond.filled)
        if not header.cells[gap] and (repeats or identifies_people(beyond, rows)):
            layout = layout.without(range(gap, len(header.cells)))
            break
    types = [layout.cell(row, Content.TYPE) for row in rows]
    typed = any(map(cells.is_data_type, types))
    if (
        any(map(cells.is_date, types))
        and not typed
        and "format" in meanings(layout.cell(header, Content.TYPE))
    ):
        return layout.without(layout.positions[Content.TYPE])
    return layout


def first_sample_row(sections: Sequence[Section]) -> int | None:
    """The number of the first row that is a record and not a definition, if there is one."""
    names: set[str] = set()
    first: Sequence[Row] = ()
    for section in sections:
        layout = section.layout
        for i, block in enumerate(_blocks(section.rows)):
            announced = i == 0 and any(map(_announces_samples, section.headings))
            if first and _is_sample_block(layout, block, first, announced=announced):
                return block[0].number
            first = first or block[:HEAD]
            for row in block:
                if names and (_heads_records(layout, row, names) or _is_record(layout, row)):
                    return row.number
                names.add(layout.cell(row, Content.COLUMN).casefold())
    return None


def _blocks(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    """The runs of rows between blank rows."""
    start = 0
    for i, row in enumerate(rows, 1):
        if i == len(rows) or rows[i].number > row.number + 1:
            yield rows[start:i]
            start = i


def _announces_samples(heading: Row) -> bool:
    words = re.findall(r"\w+", heading.filled[0])
    return any("example" in meanings(word) for word in words)


def _is_sample_block(
    layout: Layout, block: Sequence[Row], first: Sequence[Row], *, announced: bool
) -> bool:
    """Whether a separate block of rows looks like sample data, compared with the `first` block."""
    types = [layout.cell(row, Content.TYPE) for row in block]
    if any(map(cells.is_data_type, types)) or has_common_names(layout, block):
        return False
    typed, name = is_typed(layout, first), layout.positions[Content.COLUMN][0]
    if any(cells.has_common_word(layout.cell(row, Content.DESCRIPTION)) for row in block):
        return announced and typed
    worded = [not cells.is_technical(row.at(name)) for row in block if len(row.filled) > 1]
    if len(worded) < 2 and len(block[0].filled) <= len(layout.header.filled):
        return announced  # One line on its own is usually a footer.
    if typed and all(types):
        return announced or any(worded)
    return announced or (all(worded) and share(cells.is_technical, first, name) > 0.9)


def _heads_records(layout: Layout, row: Row, names: set[str]) -> bool:
    """Whether a row is made of the names defined above it, as the header of their data is."""
    filled = [cell.casefold() for cell in row.filled]
    fewest = 3 if Content.TABLE in layout.positions else 2
    return (
        len(set(filled)) == len(filled) >= fewest
        and layout.cell(row, Content.COLUMN).casefold() in names
        and names.issuperset(filled)
        and not cells.is_data_type(layout.cell(row, Content.TYPE))
    )


def _is_record(layout: Layout, row: Row) -> bool:
    """Whether a row has no data type, and has a date where a definition has words."""
    read = [layout.cell(row, role) for role in _RECORD_ROLES]
    if not any(map(cells.is_date, read)) and not cells.is_date_or_identifier(read[2]):
        return False
    footer = len(row.filled) == 2 and re.search(r"date|version|creat|revis", row.filled[0], re.I)
    return not (footer or cells.is_data_type(read[2]))
