"""A document's sheets, opened once however many readers look at them."""

from omopmap.readers.document import Document
from omopmap.readers.formats.markup import markup_sheets
from omopmap.readers.sheets.delimited import delimited_sheet
from omopmap.readers.sheets.grid import Sheet
from omopmap.readers.sheets.workbook import workbook_sheets


def sheets_of(document: Document) -> list[Sheet]:
    return document.once(_open)


def _open(document: Document) -> list[Sheet]:
    if document.is_workbook:
        return workbook_sheets(document)
    return markup_sheets(document) or [delimited_sheet(document)]
