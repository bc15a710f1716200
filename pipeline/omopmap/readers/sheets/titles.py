"""A table's name and description where they stand above its columns, not beside them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from omopmap.readers.document import Document
from omopmap.readers.sheets.grid import Row, Sheet
from omopmap.readers.sheets.layout import Role, role_of
from omopmap.readers.sheets.vocabulary import concepts

_GENERIC = re.compile(
    r"(sheet|tabelle|feuil|feuille|hoja|foglio|blad|planilha|folha|arkusz|ark|taul|シート|лист) ?\d*"
    r"|(data[ _]?)?dictionary|code ?book|metadata|schema|columns|fields|variables|export|",
    re.IGNORECASE,
)
_DASH = re.compile(r"\s+[-\u2013\u2014]\s+|:\s+|\s+(?=\()")
_SHEET_NAME_LENGTH = 31


class Title(NamedTuple):
    name: str
    description: str = ""
    declared: bool = False
    """Whether the file says that this is a table, as in "Table: patients"."""


def read_title(rows: Sequence[Row]) -> Title | None:
    """The title that some heading rows give."""
    declared, description, plain = "", "", []
    for row in rows:
        cells = (
            row.filled if len(row.filled) > 1 else re.split("[:\uff1a]", row.filled[0], maxsplit=1)
        )
        role = found[0] if len(cells) > 1 and (found := role_of(cells[0])) else None
        if role is Role.TABLE and concepts(cells[0]) & {"table"} and not _is_file(cells[0]):
            declared = cells[1].strip()
        elif role in (Role.TABLE_DESCRIPTION, Role.DESCRIPTION):
            description = cells[1].strip()
        elif len(row.filled) == 1 and (text := row.filled[0].strip("#*=- ")):
            plain.append(text)
    if not declared and not plain:
        return None
    # Of several lines, the last short one is the name, and what follows describes it.
    at = max((i for i, text in enumerate(plain) if " " not in _DASH.split(text)[0]), default=0)
    name, *rest = _DASH.split(declared or plain[at], maxsplit=1)
    below = [] if declared else plain[at + 1 : at + 2]
    return Title(name, description or next(iter(rest + below), "").strip("()"), bool(declared))


def default_table(document: Document, sheet: Sheet, opening: Sequence[Row]) -> Title:
    """The table of a sheet that does not say which it is: the sheet's name, or else the file's."""
    name = document.stem if _GENERIC.fullmatch(sheet.name) else sheet.name.strip()
    title = read_title(opening)
    if title is None:
        return Title(name)
    cut = len(name) == _SHEET_NAME_LENGTH and title.name.casefold().startswith(name.casefold())
    if cut or title.name.casefold() == name.casefold():
        return Title(title.name if cut else name, title.description)
    return Title(name)


def _is_file(label: str) -> bool:
    """ "Dataset: ..." and "File: ..." above a header are usually about the whole source."""
    return label.strip().casefold() in ("dataset", "data set", "file")
