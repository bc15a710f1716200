"""Keys, in the ways that dictionaries mark them."""

import re
import unicodedata

from omopmap.readers.sheets.grid import MISSING, Row
from omopmap.readers.sheets.layout import Content, Layout, is_name

_YES = {"y", "yes", "true", "t", "x", "✓", "✔", "○", "●", "ja", "j", "oui", "si", "sí", "sim"}
_NO = {"n", "no", "false", "f", "nein", "non", "nee", "none", "null", "na", "nan"}
_PRIMARY = re.compile(r"\b(pk|pri|primary)\b|^p$")
_FOREIGN = re.compile(r"\b(?:fk|foreign(?: key)?|references)\b(?:\W+(?:to|references)\b)?", re.I)
# patients, patients.id, dbo.patients.id, patients(id) or [patients, id]
_REFERENCE = re.compile(
    r"\W*([^\W\d]\w*)(?:[]\s]*[.,(][\[\s]*(\w+))?(?:[]\s]*[.(][\[\s]*(\w+))?\W*"
)


def is_primary_key(layout: Layout, row: Row) -> bool:
    cells = (layout.cell(row, role) for role in (Content.KEY, Content.PRIMARY_KEY))
    marks = (unicodedata.normalize("NFKC", cell).casefold() for cell in cells)
    # A number is the column's place in the key.
    return any(m in _YES or re.fullmatch("[1-9]", m) or _PRIMARY.search(m) for m in marks if m)


def reference(layout: Layout, row: Row) -> str:
    """What a foreign key points to, as `table` or `table.column`; empty where that is not said."""
    said = [_FOREIGN.split(cell)[-1] for cell in layout.cells(row, Content.FOREIGN_KEY)]
    said += _FOREIGN.split(layout.cell(row, Content.KEY))[1:]
    for text in said:
        found = len(text) < 200 and _REFERENCE.fullmatch(text)
        if found and found[1].casefold() not in _YES | _NO and not _PRIMARY.search(text.lower()):
            names = [name for name in found.groups() if name][-2:]
            column = layout.cell(row, Content.FOREIGN_COLUMN)
            if len(names) == 1 and is_name(column) and column not in MISSING:
                names.append(column)
            return ".".join(names)
    return ""
