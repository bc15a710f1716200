"""Telling rows of patients from a dictionary, where the header alone could be either's."""

import re

from omopmap.readers.sheets.grid import Sheet
from omopmap.readers.sheets.layout import Layout, Role, is_name, is_type, share
from omopmap.readers.sheets.vocabulary import concepts

_PERSONAL = re.compile(
    r"(patient|pat|pt|person|subject|subj|usubj|participant|member|record|encounter|visit|case|"
    r"hadm|nhs|hospital|paciente|patienten|fall)(id|no|nr|num|number|key|name)?|"
    r"mrn|ssn|nhi|bsn|cpr|dob|dateofbirth|birth(date|day|year)|age|sex|gender|surname|"
    r"(first|last|given|family)name|forename|address|postcode|zip|phone|"
    r"geburtsdatum|geschlecht|vorname|prenom|sexe|datedenaissance|sexo|edad|患者id|性別|生年月日"
)
_NUMBER_OR_DATE = re.compile(r"[\d\s.,:/+-]+")


def holds_data(sheet: Sheet, layout: Layout) -> bool:
    """Whether the rows under the header are records, and not definitions."""
    rows = [row for row in sheet.head if row.number > layout.header.number]
    for i, header in enumerate(layout.header.cells):
        # A dictionary may have a column of ticks for each table, headed "Patient" or "Visit".
        if _PERSONAL.fullmatch(re.sub(r"[\W_]", "", header.casefold())):
            cells = {row.at(i).casefold() for row in rows}
            if cells - {"", "x", "y", "n", "yes", "no", "✓", "✔"}:
                return True
    name = layout.position(Role.COLUMN)
    if name is None or not rows:
        return False
    if share(_NUMBER_OR_DATE.fullmatch, rows, name) > 0.5:
        return True
    if "column" in concepts(layout.header.cells[name]):
        return False
    # "Name" and "Item" head lists of people and of drugs too, so the cells must bear them out.
    kind = layout.position(Role.TYPE)
    if kind is not None and share(is_type, rows, kind) > 0.5:
        return False
    headers = layout.header.filled
    understood = sum(bool(concepts(header)) for header in headers) / len(headers)
    if Role.TABLE in layout.positions:
        return understood <= 0.5
    return understood <= 0.5 or share(_is_technical, rows, name) <= 0.5


def _is_technical(cell: str) -> bool:
    return is_name(cell) and not (cell.isalpha() and cell.istitle())
