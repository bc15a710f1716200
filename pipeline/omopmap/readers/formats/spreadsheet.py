"""A dictionary as people write one, in a workbook or in delimited text."""

import re

from omopmap.readers.document import Document
from omopmap.readers.listing import Listing
from omopmap.readers.sheets.definitions import Definitions
from omopmap.readers.sheets.extracts import holds_data
from omopmap.readers.sheets.grid import Sheet
from omopmap.readers.sheets.layout import Layout, Role, find_layout
from omopmap.readers.sheets.opening import sheets_of
from omopmap.readers.sheets.vocabulary import concepts

_ASIDE = re.compile(
    r"\b(notes?|read ?me|about|cover|intro\w*|legend|instructions?|help|glossary|change ?log|"
    r"changes|history|versions?|revisions?|values?|value ?(sets?|lists?)|codes|code ?lists?|"
    r"look ?ups?|examples?|samples?|relationships?|indexes|keys)\b",
    re.IGNORECASE,
)
_CONTENTS = re.compile(r"tables?( list| descriptions?)?|index|contents|toc|overview", re.IGNORECASE)


def read(document: Document) -> Listing:
    listing = Listing(document, "spreadsheet", describes=True)
    sheets = sheets_of(document)
    layouts = {sheet: layout for sheet in sheets if (layout := _layout(sheet))}
    of_tables = {sheet: layout for sheet, layout in layouts.items() if _lists_tables(sheet, layout)}
    of_columns = _main({s: layout for s, layout in layouts.items() if s not in of_tables})
    if not of_columns and not of_tables:
        raise document.error(
            "This is not a data dictionary: no header names a column of column names, or its rows "
            "look like patient data. Nothing of it was kept.",
            "Give a file with one row for each column, under headers such as table, column, type "
            "and description.",
        )
    for sheet, layout in of_columns.items():
        Definitions(listing, sheet, layout).read()
    for sheet, layout in of_tables.items():
        _describe_tables(listing, sheet, layout)
    for sheet in sheets:
        layout = of_columns.get(sheet) or of_tables.get(sheet)
        if layout is None:
            why = "it is hidden" if sheet.hidden else "it defines no columns or tables"
            listing.note(f"passed over: {why}", sheet.name)
        elif layout.unread:
            listing.note(f"passed over columns: {', '.join(layout.unread)}", sheet.name)
    return listing


def _layout(sheet: Sheet) -> Layout | None:
    layout = None if sheet.hidden else find_layout(sheet)
    if layout is None or (not _CONTENTS.fullmatch(sheet.name) and holds_data(sheet, layout)):
        return None
    lists_values = Role.VALUE in layout.positions and Role.COLUMN in layout.positions
    if lists_values and not layout.positions.keys() & {Role.TYPE, Role.DESCRIPTION}:
        return None
    return layout


def _lists_tables(sheet: Sheet, layout: Layout) -> bool:
    header = concepts(layout.cell(layout.header, Role.COLUMN))
    if Role.TABLE not in layout.positions:
        return header == {"name"} and _CONTENTS.fullmatch(sheet.name) is not None
    # Beside "Table", a column "Columns" or "Fields" of numbers counts them.
    names = [layout.cell(row, Role.COLUMN) for row in sheet.head if row > layout.header]
    return not header or (bool(names) and all(name.isdigit() for name in names))


def _main(layouts: dict[Sheet, Layout]) -> dict[Sheet, Layout]:
    """Leave out legends, change logs and the like. A table may be called "notes" too, but then
    its sheet is laid out like the others."""
    usual = {
        frozenset(layout.positions)
        for sheet, layout in layouts.items()
        if not _ASIDE.search(sheet.name.replace("_", " "))
    }
    return {
        sheet: layout
        for sheet, layout in layouts.items()
        if not usual or frozenset(layout.positions) in usual or _defines(layout)
    }


def _defines(layout: Layout) -> bool:
    return Role.TYPE in layout.positions and Role.TABLE not in layout.positions


def _describe_tables(listing: Listing, sheet: Sheet, layout: Layout) -> None:
    for row in sheet.below(layout.header):
        name = layout.cell(row, Role.TABLE if Role.TABLE in layout.positions else Role.COLUMN)
        texts = layout.cells(row, Role.TABLE_DESCRIPTION) + layout.cells(row, Role.DESCRIPTION)
        if name and texts:
            listing.add_table(name, texts[-1])
