"""Excel and OpenDocument workbooks."""

import io
import re
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING

from omopmap.readers import limits
from omopmap.readers.document import Document
from omopmap.readers.sheets.grid import Row, Sheet, clean

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_Range = tuple[tuple[int, int], tuple[int, int]]
# The addresses of cells that have content: any, and those past column Z or row 999,999.
_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^<>]*+(?<!/)>')
_FAR_CELL = re.compile(rb' r="[A-Z](?:[A-Z]|\d{7})[^<>]*+(?<!/)>')
_ODS = "content.xml"
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^<>]*+)>")
_REPEATED = re.compile(rb"-repeated\s*=\s*.0*(\d{1,12})")


def workbook_sheets(document: Document) -> list[Sheet]:
    import python_calamine as calamine

    _check_area(document)
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(document.content))
    except calamine.CalamineError:
        raise document.error(
            "This is not a workbook that can be opened: it is damaged, has a password, or is "
            "another kind of file.",
            "Save it again as an Excel workbook without a password, or as CSV.",
        ) from None

    # Calamine gives no merged cells for OpenDocument.
    merges = not (document.content.startswith(b"PK") and _ODS in document.archive.namelist())

    @cache
    def load(name: str) -> tuple["CalamineSheet", list[_Range]]:
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
        except calamine.CalamineError:
            raise document.damaged("workbook") from None
        return sheet, sheet.merged_cell_ranges if merges else []

    def rows(name: str) -> Iterator[Row]:
        return _rows(*load(name))

    visible = calamine.SheetVisibleEnum.Visible
    return [
        Sheet(sheet.name, partial(rows, sheet.name), hidden=sheet.visible != visible)
        for sheet in book.sheets_metadata
        if sheet.typ == calamine.SheetTypeEnum.WorkSheet
    ]


def _rows(sheet: "CalamineSheet", merged: list[_Range]) -> Iterator[Row]:
    """Yield a sheet's rows. A cell merged downwards has its text on every row that it covers."""
    left = sheet.start[1] if sheet.start else 0  # Blank columns at the left are not given.
    starting: dict[int, dict[int, int]] = {}
    for (top, column), (bottom, _) in merged:
        if bottom > top and 0 <= column - left < sheet.width:
            starting.setdefault(top, {})[column - left] = bottom
    covering: dict[int, tuple[int, str]] = {}
    cleaned = lru_cache(maxsize=4096, typed=True)(clean)  # Cells repeat from row to row.
    for i, cells in enumerate(sheet.iter_rows()):
        if cells.count("") == len(cells):
            continue
        row = list(map(cleaned, cells))
        for at, (bottom, text) in list(covering.items()):
            if i <= bottom:
                row[at] = text
            else:
                del covering[at]
        if any(row):
            yield Row(i + 1, row, frozenset(covering), cells)
        if i in starting:
            covering |= {at: (bottom, row[at]) for at, bottom in starting[i].items()}


def _check_area(document: Document) -> None:
    """Refuse a sheet that spans too many cells. `Document.archive` checks the unpacked size.

    Calamine unpacks without limit, allocates the whole rectangle around a sheet's cells, and aborts
    the process if memory runs out. So both are measured before it starts.
    """
    if not document.content.startswith(b"PK"):
        return
    for name in document.archive.namelist():
        xml = document.unzip(name)
        area = _ods_area(xml) if name == _ODS else _area(xml)
        if area > limits.CELLS:
            raise document.error(
                f"A sheet spans more than {limits.CELLS:,} cells, which is the limit.",
                "Delete stray cells far below or to the right of its content.",
            )


def _ods_area(xml: bytes) -> int:
    """The cells that an OpenDocument's sheets span in all, since they are loaded together."""
    total = row = column = height = width = 0
    for tag in _ODS_TAG.finditer(xml):
        count = int(found[1]) if (found := _REPEATED.search(tag[2])) else 1
        if tag[1] == b"table":
            total, row, height, width = total + height * width, 0, 0, 0
        elif tag[1] == b"table-row":
            row, column = row + count, 0
        else:
            column += count
            if b"value" in tag[2] or b"formula" in tag[2]:
                height, width = row, max(width, column)
    return total + height * width


def _area(xml: bytes) -> int:
    if not _FAR_CELL.search(xml):
        return 0
    height, columns = 0, set()
    for cell in _CELL.finditer(xml):
        columns.add(cell[1])
        height = max(height, int(cell[2]))
    last = max(columns, key=lambda letters: (len(letters), letters), default=b"")
    return height * sum((letter - 64) * (1, 26, 676)[i] for i, letter in enumerate(last[::-1]))
