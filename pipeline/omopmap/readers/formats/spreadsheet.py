"""A dictionary as people write one, in a workbook or in delimited text."""

import re

from omopmap.errors import InputError
from omopmap.readers.choices.sheet import read_value_sheet
from omopmap.readers.document import Document
from omopmap.readers.listing import Listing
from omopmap.readers.sheets.definitions import Definitions
from omopmap.readers.sheets.extracts import (
    NO_DICTIONARY,
    Doubt,
    find_doubt,
    is_typed,
    unproven_texts,
)
from omopmap.readers.sheets.grid import Row, Sheet
from omopmap.readers.sheets.header_words import is_understood, meanings
from omopmap.readers.sheets.layout import Content, Layout, find_layout
from omopmap.readers.sheets.opening import sheets_of
from omopmap.readers.sheets.samples import without_samples
from omopmap.readers.sheets.sections import sections

_ASIDE = re.compile(
    r"\b(notes?|read ?me|about|cover|intro\w*|legend|keys?|guide|overview|instructions?|help|"
    r"glossary|change ?log|changes|history|versions?|revisions?|values?|value ?(sets?|lists?)|"
    r"codes|code ?lists?|look ?ups?|examples?|samples?|relationships?|indexes)\b",
    re.IGNORECASE,
)
_CONTENTS = re.compile(r"tables?( list| descriptions?)?|index|contents|toc|overview", re.IGNORECASE)


def read(document: Document) -> Listing:
    listing = Listing(document, "spreadsheet", describes=True)
    sheets = sheets_of(document)
    layouts, doubts = _vetted(document, sheets)
    of_values = {s: it for s in sheets if (it := read_value_sheet(s, s.name or document.stem))}
    listing.lists = [each for values in of_values.values() for each in values.lists]
    sure = {sheet for sheet, values in of_values.items() if values.sure}
    # Where a value sheet has its codes under "Name", its rows would be taken for columns.
    layouts = {s: it for s, it in layouts.items() if s not in sure or _has_values(s, it)}
    of_tables = {
        sheet: layout for sheet, layout in layouts.items() if Content.COLUMN not in layout.positions
    }
    of_columns = _main({s: layout for s, layout in layouts.items() if s not in of_tables})
    if not (of_columns or of_tables or sure):
        raise _refusal(document, next(iter(doubts.values()), NO_DICTIONARY))
    for sheet, layout in of_columns.items():
        Definitions(listing, sheet, layout).read()
    for sheet, layout in of_tables.items():
        _describe_tables(listing, sheet, layout)
    for sheet in sheets:
        used = of_columns.get(sheet) or of_tables.get(sheet)
        if sheet in of_values and used is None:
            listing.note(f"read value lists: {len(of_values[sheet].lists)}", sheet.name)
        elif doubt := doubts.get(sheet):
            listing.note(f"passed over. {doubt.problem} {doubt.remedy}", sheet.name)
        elif used is None:
            why = "it is hidden" if sheet.hidden else "it defines no columns or tables"
            listing.note(f"passed over: {why}", sheet.name)
        elif used.unread:
            listing.note(f"passed over columns: {_list_headers(used.unread)}", sheet.name)
    return listing


def _has_values(sheet: Sheet, layout: Layout) -> bool:
    below = (row for row in sheet.head if row.number > layout.header.number)
    return any(layout.cell(row, Content.VALUE) for row in below)


def _vetted(
    document: Document, sheets: list[Sheet]
) -> tuple[dict[Sheet, Layout], dict[Sheet, Doubt]]:
    """Return the layouts of the sheets that define columns or tables, and the doubts on others.

    A doubtful sheet that is plainly part of the dictionary is refused, so that no table goes
    missing.
    """
    layouts, doubts, doubted = {}, {}, {}
    for sheet in sheets:
        if layout := _layout(sheet, len(sheets) == 1):
            rows = _first_rows(sheet, layout)
            layout = without_samples(layout, rows)
            doubt = find_doubt(layout, rows)
            if doubt is None:
                layouts[sheet] = layout.without(unproven_texts(layout, rows))
            elif doubt is not NO_DICTIONARY:
                doubts[sheet], doubted[sheet] = doubt, layout
    headers = [layout.header.filled for layout in layouts.values()]
    for sheet, layout in doubted.items():
        belongs = layout.header.filled in headers or is_typed(layout, _first_rows(sheet, layout))
        if belongs and not _is_aside(sheet):
            raise _refusal(document, doubts[sheet], layout.header.number, sheet.name)
    return layouts, doubts


def _first_rows(sheet: Sheet, layout: Layout) -> list[Row]:
    """The first rows below the header, without titles and repeated headers."""
    rows = [row for row in sheet.head if row.number > layout.header.number]
    return [row for section in sections(layout, [], rows) for row in section.rows]


def _refusal(
    document: Document, doubt: Doubt, row: int | None = None, sheet: str = ""
) -> InputError:
    return document.error(f"{doubt.problem} Nothing of it was kept.", doubt.remedy, row, sheet)


def _list_headers(headers: list[str]) -> str:
    """List headers for a note. Unknown ones are only counted: one may be a patient's name."""
    known = [header for header in headers if is_understood(header)]
    unknown = len(headers) - len(known)
    return ", ".join(known + [f"{unknown} with a header that is not understood"] * bool(unknown))


def _is_aside(sheet: Sheet) -> bool:
    return _ASIDE.search(sheet.name.replace("_", " ")) is not None


def _layout(sheet: Sheet, only_sheet: bool) -> Layout | None:
    layout = None if sheet.hidden else find_layout(sheet)
    if layout is None:
        return None
    roles = dict(layout.positions)
    headed = meanings(layout.cell(layout.header, Content.COLUMN))
    names = [layout.cell(row, Content.COLUMN) for row in sheet.head if row > layout.header]
    if Content.TABLE in roles and any(names) and all(name.isdigit() for name in names if name):
        # Beside a "Table" header, numbers under "Columns" are counts, not names.
        del roles[Content.COLUMN]
    elif Content.TABLE not in roles and _CONTENTS.fullmatch(sheet.name) and headed == {"name"}:
        roles[Content.TABLE] = roles.pop(Content.COLUMN)
    layout = Layout(layout.header, roles)
    lists_values = Content.VALUE in roles and not roles.keys() & {Content.TYPE, Content.DESCRIPTION}
    if only_sheet and layout.cell(layout.header, Content.VALUE).casefold().endswith("s"):
        lists_values = False  # "Allowed values" has all of a column's values in one cell.
    return None if lists_values else layout


def _main(layouts: dict[Sheet, Layout]) -> dict[Sheet, Layout]:
    """Keep the sheets that define columns, leaving out legends, change logs and the like.

    A sheet with a name such as "notes" is kept if it is laid out like the others.
    """
    sure = [it for sheet, it in layouts.items() if not _is_aside(sheet)]
    usual = {tuple(layout.header.filled) for layout in sure}
    by_column = any(_names_tables(layout) for layout in sure)

    def is_main(layout: Layout) -> bool:
        if Content.TYPE in layout.positions and Content.TABLE not in layout.positions:
            return True
        return tuple(layout.header.filled) in usual and (_names_tables(layout) or not by_column)

    main = {sheet: layout for sheet, layout in layouts.items() if not sure or is_main(layout)}
    if len(main) == 1:
        return main
    # With a sheet for each table, "Domain" and "Form" are sections of a table.
    return {
        sheet: layout
        if _names_tables(layout)
        else Layout(
            layout.header, {r: at for r, at in layout.positions.items() if r != Content.TABLE}
        )
        for sheet, layout in main.items()
    }


def _names_tables(layout: Layout) -> bool:
    return "table" in meanings(layout.cell(layout.header, Content.TABLE))


def _describe_tables(listing: Listing, sheet: Sheet, layout: Layout) -> None:
    for row in sheet.below(layout.header):
        name = layout.cell(row, Content.TABLE)
        texts = layout.cells(row, Content.TABLE_DESCRIPTION) + layout.cells(
            row, Content.DESCRIPTION
        )
        if name and texts:
            known = listing.tables.get(name.casefold())
            name = known.name if known else name
            listing.add_table(name, texts[-1])
