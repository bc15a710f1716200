"""Applying the user's hints to sheets, and reporting how each sheet was read."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import dropwhile

from omopmap.errors import Fault, InputError
from omopmap.readers.document import Document
from omopmap.readers.sheets import cells
from omopmap.readers.sheets.grid import Row, Sheet
from omopmap.readers.sheets.header_words import is_understood, plain
from omopmap.readers.sheets.opening import sheets_of
from omopmap.schema.hints import HeaderReading, Hints, SheetReading

WIDEST = 200
"""The number of columns, from the left, among which headers are looked for."""


class RefusedFileError(InputError):
    """The faults of a dictionary or a mapping, with how far its sheets were understood."""

    def __init__(self, faults: Iterable[Fault], sheets: Iterable[SheetReading] = ()) -> None:
        super().__init__(faults)
        self.sheets = tuple(sheets)


def how_to_name(example: str = "column", prefix: str = "") -> str:
    """The sentence of a refusal that says how to give hints. `prefix` starts the options' names."""
    return (
        "You can also name the sheet, the header row and what each column holds "
        f"(on the command line: --{prefix}sheet NAME, --{prefix}header-row N, "
        f"--{prefix}column HEADER={example})."
    )


def named_sheets(document: Document) -> list[Sheet]:
    """The document's sheets that the user named."""
    return [sheet for sheet in sheets_of(document) if is_named(sheet, document.hints)]


def is_named(sheet: Sheet, hints: Hints) -> bool:
    """Whether the user named a sheet, in any case and with any punctuation."""
    return _folded(sheet.name) in map(_folded, hints.sheets)


def named_header(sheet: Sheet, hints: Hints) -> Row | None:
    """The row that the user gave as the header, or else the first with most of their headers."""
    if hints.header_row == 0:
        return Row(0, [""] * max((len(row.cells) for row in sheet.head), default=0))
    if number := hints.header_row:
        row = next(dropwhile(lambda row: row.number < number, sheet.rows()), None)
        return row if row and row.number == number else None
    keys = {_folded(key) for key, _ in hints.columns if len(key) > 1 or not key.isascii()}
    if not keys:
        return None
    found = {row.number: len(keys.intersection(map(_folded, row.cells))) for row in sheet.head}
    rows = (row for row in sheet.head if found[row.number])
    return max(rows, key=lambda row: found[row.number], default=None)


def likely_header(sheet: Sheet) -> Row | None:
    """The first row that is nearly as full as any: the header, if its words are unknown."""
    most = max((len(row.filled) for row in sheet.head), default=0)
    return next((row for row in sheet.head if 3 * len(row.filled) >= 2 * most), None)


def named_roles(header: Row, hints: Hints) -> dict[int, str]:
    """The roles that the user gave to the columns under `header`, by position."""
    found = ((_position(header, key), role) for key, role in hints.columns)
    return {at: role for at, role in found if at is not None}


def report_sheet(
    document: Document, sheet: Sheet, header: Row | None, roles: Mapping[int, str], used_for: str
) -> None:
    """Record on `document` how a sheet was read. No cell that may be a patient's is recorded."""
    header = header or named_header(sheet, document.hints) or likely_header(sheet)
    columns = []
    if header:
        named = named_roles(header, document.hints)
        # The row that the user named may be a patient's.
        expected = not document.hints.header_row or header == likely_header(sheet)
        trusted = expected and _is_surely_header(header)
        typed = {_folded(key) for key, _ in document.hints.columns}
        texts = header.cells[:WIDEST]
        for at, text in enumerate(texts):
            role = named.get(at) or roles.get(at, "")
            safe = (used_for and at in roles and at not in named) or not _may_name_person(text)
            shown = (
                text if (trusted and safe) or is_understood(text) or _folded(text) in typed else ""
            )
            unique = shown and _position(header, shown) == at and texts.count(text) == 1
            columns.append(
                HeaderReading(
                    column_letter(at), shown, role, shown if unique else column_letter(at)
                )
            )
        document.fitted |= {
            key for key, _ in document.hints.columns if _position(header, key) is not None
        }
    number = header.number if header else None
    document.sheet_readings[sheet] = SheetReading(
        document.name, sheet.name, used_for, number, tuple(columns)
    )


def unfit_hints(documents: Sequence[Document], hints: Hints) -> list[Fault]:
    """Return a fault for each hint that fits none of the sheets of `documents`."""
    readings = [it for document in documents for it in document.sheet_readings.values()]
    if not readings:
        return []
    faults = []
    file, names = readings[0].file, [it.sheet for it in readings if it.sheet]
    for name in hints.sheets:
        if _folded(name) not in map(_folded, names):
            remedy = f"Name one of: {', '.join(names)}." if names else "Name no sheet for a CSV."
            faults.append(Fault(file, f"There is no sheet {name!r}.", remedy))
    if hints.header_row is not None and hints.header_row not in (it.header_row for it in readings):
        problem = (
            f"Row {hints.header_row} was named as the header, but it is blank or is no header."
        )
        faults.append(Fault(file, problem, "Give the row's number as a spreadsheet shows it."))
    for key, _ in hints.columns:
        if not any(key in document.fitted for document in documents):
            remedy = "Give the header as the file spells it, or the column's letter, such as C."
            faults.append(Fault(file, f"There is no column {key!r}.", remedy))
    return faults


def _position(header: Row, key: str) -> int | None:
    """The position of the first cell with the text `key`, or else of the column of that letter."""
    for names in (header.cells[:WIDEST], map(column_letter, range(min(len(header.cells), WIDEST)))):
        if _folded(key) in (folded := list(map(_folded, names))):
            return folded.index(_folded(key))
    return None


def column_letter(position: int) -> str:
    """A column's letter in a spreadsheet: A for 0, AA for 26."""
    before, last = divmod(position, 26)
    return (column_letter(before - 1) if before else "") + chr(ord("A") + last)


def _folded(text: str) -> str:
    return plain(text) or text.strip()


def _is_surely_header(row: Row) -> bool:
    """Whether a row has a header's words, and none of a record's numbers and dates."""
    values = any(cells.is_number(c) or cells.is_date_or_identifier(c) for c in row.filled)
    return not values and 4 * sum(map(is_understood, row.filled)) >= len(row.filled)


def _may_name_person(header: str) -> bool:
    """Whether a header could be a patient's name or number, as it is with a column for each."""
    phrase = bool(header) and cells.is_description(header) and not header.istitle()
    return not (
        cells.is_column_name(header) or (phrase and not header.isupper() and header.isascii())
    )
