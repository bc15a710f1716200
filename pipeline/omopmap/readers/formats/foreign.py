"""Refusing file formats that are not read, such as PDF, with advice on what to give instead."""

from omopmap.readers.document import Document

_DATA = "Give its data dictionary, or a WhiteRabbit scan report of it."
_KINDS = {
    b"%PDF": ("a PDF file", "Copy its tables into a spreadsheet."),
    b"SQLite format 3": ("an SQLite database", "Give it as a URL: sqlite:///PATH."),
    b"PGDMP": ("a pg_dump archive", "Make it plain SQL: pg_restore --schema-only -f schema.sql."),
    b"\xac\xed": (
        "a Rabbit-in-a-Hat specification in Java's own format",
        "Save it from Rabbit-in-a-Hat under a name that ends in .json.gz.",
    ),
    b"PAR1": ("a Parquet data file", _DATA),
    b"$FL2": ("an SPSS data file", _DATA),
    b"HEADER RECORD*******": ("a SAS transport file", _DATA),
    bytes(12) + b"\xc2\xea\x81\x60": ("a SAS data file", _DATA),
}


def refuse_foreign(document: Document) -> None:
    for start, (kind, remedy) in _KINDS.items():
        if document.content.startswith(start):
            raise document.error(f"This is {kind}, which is not read.", remedy)
