"""Excel and OpenDocument workbooks."""

import io
import zipfile
from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

from omopmap.readers import limits
from omopmap.readers.document import Document
from omopmap.readers.sheets.grid import Row, Sheet, clean

if TYPE_CHECKING:
    from python_calamine import CalamineSheet


def workbook_sheets(document: Document) -> list[Sheet]:
    import python_calamine as calamine

    _check_unpacked_size(document)
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(document.content))
    except calamine.CalamineError:
        raise document.error(
            "This is not a workbook that can be opened: it is damaged, has a password, or is "
            "another kind of file.",
            "Save it again as an Excel workbook without a password, or as CSV.",
        ) from None

    @cache
    def load(name: str) -> "CalamineSheet":
        try:
            return book.get_sheet_by_name(name, load_merged_cells=False)
        except calamine.CalamineError:
            raise document.damaged("workbook") from None

    def rows(name: str) -> Iterator[Row]:
        for number, cells in enumerate(load(name).iter_rows(), 1):
            if any(row := [clean(cell) for cell in cells]):
                yield Row(number, row)

    visible = calamine.SheetVisibleEnum.Visible
    return [
        Sheet(sheet.name, partial(rows, sheet.name), hidden=sheet.visible != visible)
        for sheet in book.sheets_metadata
        if sheet.typ == calamine.SheetTypeEnum.WorkSheet
    ]


def _check_unpacked_size(document: Document) -> None:
    if not document.content.startswith(b"PK"):
        return
    try:
        parts = zipfile.ZipFile(io.BytesIO(document.content)).infolist()
    except zipfile.BadZipFile:
        raise document.damaged("workbook") from None
    if sum(part.file_size for part in parts) > limits.UNPACKED_BYTES:
        megabytes = limits.UNPACKED_BYTES // limits.MEGABYTE
        raise document.too_large(f"unpacks to more than {megabytes} MB")
