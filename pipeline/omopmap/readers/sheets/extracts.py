"""Telling rows of patients from a dictionary, where the header alone could be either's."""

import re
from collections.abc import Sequence
from itertools import groupby

from omopmap.readers.sheets.grid import Row, Sheet
from omopmap.readers.sheets.layout import Layout, Role, is_name, is_type, share
from omopmap.readers.sheets.vocabulary import concepts, plain

_WHO = "patient|pat|pt|person|subject|subj|usubj|participant|member|paciente|patienten|患者"
_IDENTITY = re.compile(
    rf"({_WHO})|({_WHO}|p|record|encounter|visit|case|hadm|nhs|hospital|fall)"
    r"(id|no|nr|num|number)|(patient|first|last|given|family|sur|fore)name|"
    r"mrn|ssn|nhi|bsn|cpr|dob|dateofbirth|birth(date|day)|geburtsdatum|datedenaissance|生年月日"
)
_PERSONAL = re.compile(
    r"age|sex|gender|address|postcode|zip|phone|email|encounter|"
    r"geschlecht|vorname|prenom|sexe|sexo|edad|性別"
)
_TICKS = {"", "x", "y", "n", "yes", "no", "✓", "✔"}
_NUMBER = re.compile(r"[\d\s.,:/+-]+")
_DATE_OR_ID = re.compile(r"\d{1,4}[./-]\d\d?[./-]\d{1,4}.*|\D{0,4}\d{5,}")


def holds_data(sheet: Sheet, layout: Layout) -> bool:
    """Whether the rows under the header are records, and not definitions."""
    header = layout.header
    rows = [row for row in sheet.head if row.number > header.number]
    name, kind = layout.position(Role.COLUMN), layout.position(Role.TYPE)
    if name is None:
        return identifies_people(header, rows)
    if _is_record(layout) or share(_NUMBER.fullmatch, rows, name) > 0.5 or _recurs(layout, rows):
        return True
    typed = kind is not None and share(is_type, rows, kind) > 0.5
    says_column = "column" in concepts(header.cells[name])
    if says_column and typed and Role.VALUE not in layout.positions:
        return False
    if identifies_people(header, rows):
        return True
    if says_column and len(layout.positions) > 1:
        return False
    # "Name" and "Item" head lists of people and of drugs too, so the cells must bear them out.
    if _heads(_PERSONAL, header, rows):
        return True
    understood = sum(bool(c) and "other" not in c for c in map(concepts, header.filled))
    mostly = 2 * understood > len(header.filled)
    # Someone may be called Pat, but no one is called "Date of birth".
    names = [it for row in rows if not re.fullmatch(_WHO, it := plain(row.at(name)))]
    familiar = any(_IDENTITY.fullmatch(it) or _PERSONAL.fullmatch(it) for it in names)
    technical = familiar or share(_is_technical, rows, name) > 0.5
    if says_column:
        return not (mostly or technical)
    titled = len(layout.positions) > 1 and (technical or Role.TABLE in layout.positions)
    return not (typed or (mostly and titled))


def identifies_people(header: Row, rows: Sequence[Row]) -> bool:
    """Whether a column holds patients' identifiers, names or dates of birth."""
    return _heads(_IDENTITY, header, rows)


def _heads(pattern: re.Pattern[str], header: Row, rows: Sequence[Row]) -> bool:
    # A dictionary may have a column of ticks for each table, one of them headed "Patient".
    return any(
        pattern.fullmatch(plain(cell)) and {row.at(i).casefold() for row in rows} - _TICKS
        for i, cell in enumerate(header.cells)
        if cell
    )


def _is_record(layout: Layout) -> bool:
    """Whether the header is a headerless file's first record, or tops a scan's value counts."""
    cells = layout.header.cells
    counts = set(filter(None, cells[1::2]))
    if counts and counts <= {"Frequency", "Word count"}:
        return True
    return len(layout.positions) < 3 and any(map(_DATE_OR_ID.fullmatch, layout.header.filled))


def _recurs(layout: Layout, rows: Sequence[Row]) -> bool:
    """Whether the same names come round again with new values, as they do for each patient."""
    if Role.VALUE not in layout.positions:
        return False
    table, names = "", []
    for row in rows:
        table = layout.cell(row, Role.TABLE) or table
        if layout.cell(row, Role.COLUMN) and layout.cell(row, Role.VALUE):
            names.append((table, layout.cell(row, Role.COLUMN)))
    runs = [name for name, _ in groupby(names)]
    return 3 * len(set(runs)) <= 2 * len(runs) != 0


def _is_technical(cell: str) -> bool:
    return is_name(cell) and not (cell.isalpha() and cell.istitle())
