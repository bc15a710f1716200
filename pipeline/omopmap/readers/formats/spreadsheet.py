"""A dictionary as people write one, in a workbook or in delimited text."""

import re
from dataclasses import replace

from omopmap.errors import InputError
from omopmap.readers.choices.sheet import read_value_sheet
from omopmap.readers.document import Document
from omopmap.readers.listing import Listing, fill
from omopmap.readers.sheets.definitions import Definitions
from omopmap.readers.sheets.extracts import (
    NO_DICTIONARY,
    Doubt,
    find_doubt,
    is_typed,
    unproven_texts,
)
from omopmap.readers.sheets.grid import Sheet
from omopmap.readers.sheets.header_words import is_understood, meanings
from omopmap.readers.sheets.hinting import how_to_name, is_named, named_sheets, report_sheet
from omopmap.readers.sheets.layout import Content, Layout, find_layout
from omopmap.readers.sheets.opening import sheets_of
from omopmap.readers.sheets.overruling import doubt_hints
from omopmap.readers.sheets.samples import without_samples
from omopmap.readers.sheets.sections import first_rows
from omopmap.readers.sheets.side_sheets import SheetChoice, choose_sheets, is_aside, names_tables
from omopmap.readers.sheets.unheaded import with_unheaded_roles
from omopmap.schema.hints import Hints

_CONTENTS = re.compile(r"tables?( list| descriptions?)?|index|contents|toc|overview", re.IGNORECASE)


def read(document: Document) -> Listing:
    """List what a spreadsheet defines, and note each sheet and column that is passed over."""
    listing = Listing(document, "spreadsheet", describes=True)
    named = named_sheets(document)
    sheets = named or sheets_of(document)
    for sheet in sheets_of(document):
        report_sheet(document, sheet, None, {}, "")
    layouts, doubts = _vetted(document, sheets, named=bool(named))
    of_values = {s: it for s in sheets if (it := read_value_sheet(s, s.name or document.stem))}
    listing.lists = [each for values in of_values.values() for each in values.lists]
    sure = {sheet for sheet, values in of_values.items() if values.sure}
    # Where a value sheet has its codes under "Name", its rows would be taken for columns.
    layouts = {s: it for s, it in layouts.items() if s not in sure or _has_values(s, it)}
    of_tables = {s: it for s, it in layouts.items() if Content.COLUMN not in it.positions}
    of_columns = {sheet: layout for sheet, layout in layouts.items() if sheet not in of_tables}
    choice = SheetChoice(of_columns, {}) if named else choose_sheets(of_columns)
    of_columns = _without_sections(choice.defining)
    if not (of_columns or of_tables or sure):
        raise _refusal(document, next(iter(doubts.values()), NO_DICTIONARY))
    used = of_columns | choice.adding | of_tables
    for sheet, layout in used.items():
        use = "tables" if sheet in of_tables else "columns"
        report_sheet(document, sheet, layout.header, layout.roles, use)
    for sheet, layout in of_columns.items():
        Definitions(listing, sheet, layout).read()
    for sheet, layout in choice.adding.items():
        _add_details(listing, sheet, layout)
    for sheet, layout in of_tables.items():
        _describe_tables(listing, sheet, layout)
    for sheet in sheets:
        if sheet in used:
            _note_unread(listing, sheet, used[sheet])
        elif sheet in of_values:
            report_sheet(document, sheet, None, {}, "values")
            listing.note(f"read value lists: {len(of_values[sheet].lists)}", sheet.name)
        else:
            _note_passed_over(listing, sheet, doubts.get(sheet), named=bool(named))
    return listing


def _note_passed_over(listing: Listing, sheet: Sheet, doubt: Doubt | None, *, named: bool) -> None:
    """Note why a sheet was not read. A sheet that the user named is refused instead."""
    if named:
        raise _refusal(listing.document, NO_DICTIONARY, sheet=sheet.name)
    if doubt:
        listing.note(f"passed over. {doubt.problem} {doubt.remedy}", sheet.name)
    else:
        why = "it is hidden" if sheet.hidden else "it defines no columns or tables"
        listing.note(f"passed over: {why}", sheet.name)


def _has_values(sheet: Sheet, layout: Layout) -> bool:
    return any(layout.cell(row, Content.VALUE) for row in sheet.sample(layout.header))


def _vetted(
    document: Document, sheets: list[Sheet], *, named: bool
) -> tuple[dict[Sheet, Layout], dict[Sheet, Doubt]]:
    """Return the layouts of the sheets that define columns or tables, and the doubts on others.

    A doubtful sheet that is plainly part of the dictionary is refused, so that no table goes
    missing.
    """
    layouts, doubts, doubted = {}, {}, {}
    for sheet in sheets:
        if layout := _layout(sheet, document.hints, len(sheets) == 1):
            rows = first_rows(sheet, layout)
            layout = without_samples(layout, rows)
            doubt = find_doubt(layout, rows)
            if document.hints:
                doubt = doubt or doubt_hints(sheet, layout)
            if doubt is None:
                proven = layout.without(unproven_texts(layout, rows))
                layouts[sheet] = layout = with_unheaded_roles(proven, rows)
            elif doubt is not NO_DICTIONARY:
                doubts[sheet], doubted[sheet] = doubt, layout
            report_sheet(document, sheet, layout.header, layout.roles, "")
    headers = [layout.header.filled for layout in layouts.values()]
    for sheet, layout in doubted.items():
        belongs = layout.header.filled in headers or is_typed(layout, first_rows(sheet, layout))
        if named or (belongs and not is_aside(sheet)):
            raise _refusal(document, doubts[sheet], layout.header.number or None, sheet.name)
    return layouts, doubts


def _refusal(
    document: Document, doubt: Doubt, row: int | None = None, sheet: str = ""
) -> InputError:
    named = "Naming a column does not lift the check for patient data."
    remedy = f"{doubt.remedy} {named if document.hints.columns else how_to_name()}"
    return document.error(f"{doubt.problem} Nothing of it was kept.", remedy, row, sheet)


def _note_unread(listing: Listing, sheet: Sheet, layout: Layout) -> None:
    """List the unread headers. Unknown ones are only counted: one may be a patient's name."""
    known = [header for header in layout.unread.values() if is_understood(header)]
    unknown = len(layout.unread) - len(known)
    if listed := known + [f"{unknown} with a header that is not understood"] * bool(unknown):
        listing.note(f"passed over columns: {', '.join(listed)}", sheet.name)


def _layout(sheet: Sheet, hints: Hints, only_sheet: bool) -> Layout | None:
    layout = None if sheet.hidden and not is_named(sheet, hints) else find_layout(sheet, hints)
    if layout is None or Content.COLUMN in layout.named.values():
        return layout
    roles = dict(layout.positions)
    headed = meanings(layout.cell(layout.header, Content.COLUMN))
    names = [layout.cell(row, Content.COLUMN) for row in sheet.sample(layout.header)]
    if Content.TABLE in roles and any(names) and all(name.isdigit() for name in names if name):
        # Beside a "Table" header, numbers under "Columns" are counts, not names.
        del roles[Content.COLUMN]
    elif Content.TABLE not in roles and _CONTENTS.fullmatch(sheet.name) and headed == {"name"}:
        roles[Content.TABLE] = roles.pop(Content.COLUMN)
    layout = replace(layout, positions=roles)
    lists_values = Content.VALUE in roles and not roles.keys() & {Content.TYPE, Content.DESCRIPTION}
    if only_sheet and layout.cell(layout.header, Content.VALUE).casefold().endswith("s"):
        lists_values = False  # "Allowed values" has all of a column's values in one cell.
    return None if lists_values else layout


def _without_sections(layouts: dict[Sheet, Layout]) -> dict[Sheet, Layout]:
    """With a sheet for each table, "Domain" and "Form" are only sections of a table."""
    return {
        sheet: it
        if len(layouts) == 1 or names_tables(it)
        else it.without(it.positions.get(Content.TABLE, ()))
        for sheet, it in layouts.items()
    }


def _add_details(listing: Listing, sheet: Sheet, layout: Layout) -> None:
    """Fill the gaps of columns that other sheets define, such as their keys."""
    side = Listing(listing.document, listing.format, describes=True)
    Definitions(side, sheet, layout).read()
    if side.faults:  # Its texts describe a column's constraints or values, and not the column.
        side = Listing(listing.document, listing.format, describes=True)
        Definitions(
            side, sheet, layout.without(layout.positions.get(Content.DESCRIPTION, ()))
        ).read()
    unknown = 0
    for table, columns in side.columns.items():
        defined = listing.columns.get(table, {})
        unknown += len(columns.keys() - defined.keys())
        defined |= {at: fill(defined[at], columns[at]) for at in columns.keys() & defined.keys()}
        if defined:
            listing.add_table(listing.tables[table].name, side.tables[table].description)
    rest = f"; passed over {unknown:,} that they do not define" if unknown else ""
    listing.note(f"only adds details to the columns of other sheets{rest}", sheet.name)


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
