"""The cells of an Excel sheet that are struck out. Calamine reads no formatting."""

from xml.etree.ElementTree import Element

from omopmap.readers.document import Document
from omopmap.readers.elements import load_xml


def struck_cells(document: Document, sheet: str) -> set[tuple[int, int]]:
    """The row number and position of each filled cell whose font is struck out.

    Positions count from the sheet's first column that has content, as a `Row`'s do.
    """
    if not (styles := document.once(_struck_styles)):
        return set()
    filled = [
        (*address, cell.get("s"))
        for cell in _part(document, _sheet_path(document, sheet)).iterfind("sheetData/row/c")
        if len(cell) and (address := _address(cell.get("r", "")))
    ]
    left = min((column for _, column, _ in filled), default=0)
    return {(row, column - left) for row, column, style in filled if style in styles}


def _struck_styles(document: Document) -> set[str]:
    if not (document.is_workbook and document.content.startswith(b"PK")):
        return set()
    styles = _part(document, "xl/styles.xml")
    fonts = {
        str(i)
        for i, font in enumerate(styles.iterfind("fonts/font"))
        if any(mark.get("val") not in ("0", "false") for mark in font.iterfind("strike"))
    }
    formats = enumerate(styles.iterfind("cellXfs/xf"))
    return {str(i) for i, style in formats if style.get("fontId") in fonts}


def _sheet_path(document: Document, sheet: str) -> str:
    sheets = _part(document, "xl/workbook.xml").iterfind("sheets/sheet")
    own = {each.get("id") for each in sheets if each.get("name") == sheet}
    links = _part(document, "xl/_rels/workbook.xml.rels")
    path = next((link.get("Target", "") for link in links if link.get("Id") in own), "")
    return path[1:] if path.startswith("/") else f"xl/{path}"


def _part(document: Document, name: str) -> Element:
    """Parse a part of the workbook. One that is missing is empty."""
    if name not in document.archive.namelist():
        return Element("missing")
    return load_xml(document, document.unzip(name))


def _address(reference: str) -> tuple[int, int] | None:
    """The row and column of a reference such as `AB12`, both counted from 1."""
    letters = reference[:12].rstrip("0123456789")
    if not (digits := reference[len(letters) : 12]):
        return None
    return int(digits), sum((ord(it) - 64) * 26**i for i, it in enumerate(letters[::-1]))
