"""Reading WhiteRabbit scan reports: their names, types and descriptions.

The statistics are never kept. Value sheets are opened only by `scanned_codes`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from omopmap.readers.document import Document
from omopmap.readers.listing import Listing
from omopmap.readers.sheets.grid import Row, Sheet, read_count
from omopmap.readers.sheets.opening import sheets_of
from omopmap.readers.sheets.titles import SHEET_NAME_LENGTH
from omopmap.readers.spelling import Spellings
from omopmap.schema.codes import Code
from omopmap.schema.dictionary import Column
from omopmap.schema.names import Key

FEWEST_ROWS = 5
"""A scanned value is read only if it was seen at least this often."""


def read(document: Document) -> Listing | None:
    named = {sheet.name: sheet for sheet in sheets_of(document)}
    if not (opened := _overview(named)):
        return None
    overview, found = opened
    listing = Listing(document, "WhiteRabbit scan report")
    for number, cells in found:
        if cells["table"] and cells["field"]:
            table = _restore(cells["table"])
            listing.add_column(Column(table, cells["field"], cells["type"], cells["description"]))
        elif cells["table"] and cells["type"]:
            listing.note(f"passed over row {number}, a column without a name", overview.name)
    if tables := named.get("Table Overview"):
        _describe_tables(listing, tables)
    listing.note("passed over the value sheets and statistics, which may hold patient data")
    return listing


def scanned_codes(path: Path | str, columns: Iterable[Key]) -> dict[Key, tuple[Code, ...]]:
    """Read the values of `columns` alone, the commonest first, from a scan report's value sheets.

    A value that was seen fewer than `FEWEST_ROWS` times is left out, and so is a column of free
    text. A file of another format has none.
    """
    document, found = Document(path), {}
    sheets = sheets_of(document) if not document.url and document.is_workbook else []
    named = {sheet.name: sheet for sheet in sheets}
    opened = _overview(named)
    scanned = {_restore(cells["table"]): cells["table"] for _, cells in opened[1]} if opened else {}
    tables = Spellings(scanned, tables=True)
    wanted = defaultdict(list)
    for column in columns:
        name = scanned.get(tables.find(column[0]) or "", "")
        wanted[name[:SHEET_NAME_LENGTH].replace("/", "_")].append(column)
    for sheet in (sheet for sheet in sheets if sheet.name in wanted and sheet.head):
        header = sheet.head[0]
        counted = range(0, len(header.cells), 2)
        positions = {header.at(i): i for i in counted if header.at(i + 1) == "Frequency"}
        names, rows = Spellings(positions), list(sheet.below(header))
        for column in wanted[sheet.name]:
            if (spelt := names.find(column[1])) and (codes := _common(rows, positions[spelt])):
                found[column] = codes
    return found


def _common(rows: Iterable[Row], at: int) -> tuple[Code, ...]:
    counts = Counter[str]()
    for row in rows:
        with suppress(ValueError):  # "List truncated..." has no count.
            counts[row.at(at)] += read_count(row.at(at + 1)) or 0
    common = ((value, n) for value, n in counts.most_common() if value and n >= FEWEST_ROWS)
    return tuple(Code(value, frequency=n) for value, n in common)


def _overview(named: dict[str, Sheet]) -> tuple[Sheet, Iterator[tuple[int, dict[str, str]]]] | None:
    """The sheet that lists the fields, and its rows; None if this is no scan report."""
    sheet = named.get("Field Overview") or named.get("Overview") or next(iter(named.values()), None)
    needed = ["table", "field"] + ([] if "Field Overview" in named else ["n rows"])
    found = sheet.records(needed, ["type", "description"]) if sheet else None
    return (sheet, found) if sheet and found else None


def _describe_tables(listing: Listing, sheet: Sheet) -> None:
    for _, cells in sheet.records(["table", "description"]) or ():
        if cells["table"]:
            listing.add_table(_restore(cells["table"]), cells["description"])


def _restore(table: str) -> str:
    """Remove the number that WhiteRabbit puts before a name too long for a sheet."""
    bare = re.sub(r"^\d+_", "", table)
    return bare if len(bare) > SHEET_NAME_LENGTH else table
