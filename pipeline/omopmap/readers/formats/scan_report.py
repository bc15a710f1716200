"""Reading WhiteRabbit scan reports: only their names, types and descriptions.

The value sheets are never opened, and the statistics are never kept.
"""

import re

from omopmap.readers.document import Document
from omopmap.readers.listing import Listing
from omopmap.readers.sheets.grid import Sheet
from omopmap.readers.sheets.opening import sheets_of
from omopmap.readers.sheets.titles import SHEET_NAME_LENGTH
from omopmap.schema.dictionary import Column


def read(document: Document) -> Listing | None:
    sheets = sheets_of(document)
    named = {sheet.name: sheet for sheet in sheets}
    overview = named.get("Field Overview") or named.get("Overview") or next(iter(sheets), None)
    needed = ["table", "field"] + ([] if "Field Overview" in named else ["n rows"])
    found = overview.records(needed, ["type", "description"]) if overview else None
    if overview is None or found is None:
        return None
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


def _describe_tables(listing: Listing, sheet: Sheet) -> None:
    for _, cells in sheet.records(["table", "description"]) or ():
        if cells["table"]:
            listing.add_table(_restore(cells["table"]), cells["description"])


def _restore(table: str) -> str:
    """Remove the number that WhiteRabbit puts before a name too long for a sheet."""
    bare = re.sub(r"^\d+_", "", table)
    return bare if len(bare) > SHEET_NAME_LENGTH else table
