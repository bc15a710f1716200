"""Reading a table's name and description from the title rows above its columns."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from omopmap.readers.document import Document
from omopmap.readers.sheets.grid import Row, Sheet
from omopmap.readers.sheets.header_words import meanings, plain
from omopmap.readers.sheets.layout import Content, role_of

SHEET_NAME_LENGTH = 31
_GENERIC = re.compile(
    r"(sheet|tabelle|feuil|feuille|hoja|foglio|blad|planilha|folha|arkusz|ark|taul|シート|лист)\d*|"
    r"(data)?dictionary|codebook|metadata|schema|columns|fields|variables|export|data|"
)
_COLON = re.compile("[:\uff1a]")
_DASH = re.compile(r" [-\u2013\u2014] |: | (?=\()")
_NUMBERED = re.compile(r"^(table )?\d+(\.\d+)*[.:)]? +(- )?", re.IGNORECASE)


class Title(NamedTuple):
    name: str
    description: str = ""
    declared: bool = False
    """Whether the file says that this is a table, as in "Table: patients"."""


def read_title(rows: Sequence[Row]) -> Title | None:
    """The title that some heading rows give. It may have a description and no name."""
    declared, description, lines = "", "", []
    for row in rows:
        filled = row.filled
        label, *rest = filled if len(filled) > 1 else _COLON.split(filled[0], maxsplit=1)
        role = found[0] if rest and (found := role_of(label)) else None
        # "Dataset: ..." and "File: ..." above a header are usually about the whole source.
        if role is Content.TABLE and plain(label) not in ("dataset", "file", "database"):
            declared = rest[0].strip() if "table" in meanings(label) else declared
        elif role in (Content.TABLE_DESCRIPTION, Content.DESCRIPTION):
            description = rest[0].strip()
        elif len(filled) == 1 and (line := _NUMBERED.sub("", filled[0].strip("#*=- "))):
            lines.append(line)
    if not (declared or lines):
        return Title("", description) if description else None
    # Of several lines, the last that starts with one word has the name; the next describes it.
    at = max((i for i, line in enumerate(lines) if " " not in _DASH.split(line)[0]), default=-1)
    name, *about = _DASH.split(declared or lines[at], maxsplit=1)
    about += lines[at + 1 : at + 2] if at >= 0 and not declared else []
    description = description or next(iter(about), "").strip("() ")
    return Title(name.strip(), description, bool(declared))


def default_table(document: Document, sheet: Sheet, opening: Sequence[Row]) -> Title:
    """The table of a sheet that does not say which it is: the sheet's name, or else the file's."""
    generic = _GENERIC.fullmatch(plain(sheet.name))
    name = document.stem if generic else sheet.name.strip()
    title = read_title(opening) or Title("")
    if len(name) == SHEET_NAME_LENGTH and title.name.casefold().startswith(name.casefold()):
        return title
    return Title(name, title.description if plain(title.name) in ("", plain(name)) else "")
