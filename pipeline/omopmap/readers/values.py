"""A values file: the concept that people chose for each code of a column."""

import re
from pathlib import Path

from omopmap.errors import Fault, InputError
from omopmap.readers.document import Document
from omopmap.readers.sheets.opening import sheets_of
from omopmap.readers.spelling import Spellings
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.names import Key, key
from omopmap.schema.values import ValueMaps

_HEADERS = ("source table", "source column", "code", "concept id")
_DECIDED, _UNDECIDED = ("reviewed", "auto"), ("proposed", "disputed", "rejected", "")


def read_values(path: Path, dictionary: Dictionary) -> ValueMaps:
    """The decided rows of the file. Raises InputError with every fault.

    A code may have several rows. A row with no code gives the column's own concept, and one with
    no concept is still to do.
    """
    document = Document(path)
    sheet = next((each for each in sheets_of(document) if each.records(_HEADERS)), None)
    if sheet is None:
        needed = ", ".join(header.replace(" ", "_") for header in _HEADERS)
        raise document.error("It is not a values file.", f"Give it the headers {needed}.")
    has_status = bool(sheet.records([*_HEADERS, "status"]))
    tables = Spellings((table.name for table in dictionary.tables), tables=True)
    columns = {table.name: Spellings(c.name for c in table.columns) for table in dictionary.tables}
    found: dict[Key, dict[str, tuple[int, ...]]] = {}
    faults = []
    for row, cells in sheet.records(_HEADERS, ["status"]) or ():
        table = tables.find(cells["source table"])
        column = table and columns[table].find(cells["source column"])
        status = cells["status"].lower() if has_status else "reviewed"
        concept = re.fullmatch(r"([0-9]{1,10})(\.0+)?", cells["concept id"])
        if not cells["concept id"] or status in _UNDECIDED:
            continue
        if not (table and column):
            problem = f"The dictionary has no {cells['source table']}.{cells['source column']}."
            faults.append(Fault(document.name, problem, "Correct the name.", row))
        elif status not in _DECIDED:
            remedy = "Write reviewed, proposed or rejected."
            faults.append(Fault(document.name, "The status is not known.", remedy, row))
        elif not concept or int(concept[1]) >= 2**31:
            remedy = "Write a concept's id, such as 8507, or 0 where none fits."
            faults.append(Fault(document.name, "The concept_id is not an id.", remedy, row))
        else:
            codes, code = found.setdefault(key(table, column), {}), cells["code"] or column
            ids = sorted({*codes.get(code, ()), int(concept[1])})
            codes[code] = tuple(filter(None, ids)) or (0,)
    if faults:
        raise InputError(faults)
    return found
