"""Refusing file formats that are not read, such as PDF, with advice on what to give instead."""

from omopmap.readers.document import Document
from omopmap.readers.syntax import Syntax

_DATA = "Give its data dictionary, or a WhiteRabbit scan report of it."
_AS_WORD = "Save it as a Word document (.docx)."
_COPY = "Copy its tables into a spreadsheet."
_STARTS = {
    b"%PDF": ("a PDF file", _COPY),
    b"SQLite format 3": ("an SQLite database", "Give it as a URL: sqlite:///PATH."),
    b"PGDMP": ("a pg_dump archive", "Make it plain SQL: pg_restore --schema-only -f schema.sql."),
    b"\xac\xed": (
        "a Rabbit-in-a-Hat specification in Java's own format",
        "Save it from Rabbit-in-a-Hat under a name that ends in .json.gz.",
    ),
    b"PAR1": ("a Parquet data file", "Add --extract to read only its schema."),
    b"$FL2": ("an SPSS data file", _DATA),
    b"HEADER RECORD*******": ("a SAS transport file", _DATA),
    bytes(12) + b"\xc2\xea\x81\x60": ("a SAS data file", _DATA),
    b"{\\rtf": ("an RTF file", _AS_WORD),
}
_OLE = b"\xd0\xcf\x11\xe0"
_WORD_STREAM, _EXCEL_STREAM = (f"{it}\0".encode("utf-16-le") for it in ("WordDocument", "Workbook"))


def refuse_foreign(document: Document) -> None:
    """Raise InputError for a file in a format that no reader takes."""
    if found := _kind(document):
        raise document.error(f"This is {found[0]}, which is not read.", found[1])


def refuse_unless_tabular(document: Document) -> None:
    """Raise InputError for XML, JSON or a zip file, where only rows and columns can be read."""
    start = document.content[:2000]
    match document.syntax:
        case Syntax.XML if b"office:spreadsheet" in start:
            problem, remedy = "This is Excel's XML of 2003.", "Save it as an Excel workbook."
        case Syntax.XML if b"Word.Document" in start:
            problem, remedy = "This is Word's XML.", _AS_WORD
        case Syntax.XML:
            problem = "This is XML, which is read only as a dictionary from CDISC or REDCap."
            remedy = "Give a define.xml as the dictionary, or else a spreadsheet."
        case Syntax.JSON:
            problem = (
                "This JSON is not a Rabbit-in-a-Hat specification, nor a dictionary's Frictionless "
                "schema or REDCap metadata."
            )
            remedy = "Give one of those, or a spreadsheet."
        case Syntax.ZIP if document.archive:
            problem, remedy = "This is a zip file.", "Unpack it, and give the files in it."
        case _:
            return
    raise document.error(f"{problem} Nothing of it was kept.", remedy)


def _kind(document: Document) -> tuple[str, str] | None:
    content = document.content
    has_word = content.startswith(_OLE) and _WORD_STREAM in content
    if has_word and (document.suffix == ".doc" or _EXCEL_STREAM not in content):
        return "a Word file in the format of 1997", _AS_WORD
    if content.startswith(b"PK") and b"opendocument.text" in content[:100]:
        return "an OpenDocument text", _AS_WORD
    if document.syntax is Syntax.ZIP and "ppt/presentation.xml" in document.archive.namelist():
        return "a PowerPoint file", _COPY
    return next((kind for start, kind in _STARTS.items() if content.startswith(start)), None)
