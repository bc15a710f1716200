"""OHDSI's definition of a CDM: a field-level CSV and its table-level sibling."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from omopmap.errors import Fault, InputError
from omopmap.schema.cdm import Cdm, CdmTable, Field

_FIELD_LEVEL = re.compile("field_level", re.IGNORECASE)
_FLAGS = {"yes": True, "true": True, "no": False, "false": False, "": False}
_FIELD_HEADERS = ("cdmTableName", "cdmFieldName", "isRequired", "cdmDatatype")
_WANTED = "Give OHDSI's OMOP_CDMv*_Field_Level.csv, or a file with its headers."

Row = dict[str, str]
ReadText = Callable[[Path], str]


def read_definition(path: Path, read: ReadText) -> Cdm:
    """The CDM in a field-level CSV, or in the only one of a folder, with the files' own text."""
    if path.is_dir():
        path = _only_definition(path)
    about = _table_descriptions(path, read)
    tables: dict[str, dict[str, Field]] = {}
    faults = []
    for number, row in _rows(path, read(path), _FIELD_HEADERS):
        problems = list(_problems(row, tables))
        faults += [Fault(str(path), problem, remedy, number) for problem, remedy in problems]
        if not problems:
            field = _field(row)
            tables.setdefault(field.table, {})[field.name] = field
    if faults or not tables:
        raise InputError(faults or [Fault(str(path), "It lists no fields.", _WANTED)])
    version = re.sub(r"(?i)^(omop_)?cdm[v-]|_?field_level", "", path.stem) or "custom"
    return Cdm(
        version,
        tuple(CdmTable(name, tuple(f.values()), about.get(name, "")) for name, f in tables.items()),
    )


def _only_definition(folder: Path) -> Path:
    found = sorted(p for p in folder.glob("*.csv") if _FIELD_LEVEL.search(p.name))
    if not found:
        raise InputError([Fault(str(folder), "It holds no *_Field_Level.csv.", _WANTED)])
    if len(found) > 1:
        remedy = f"Give one of them: {', '.join(p.name for p in found)}."
        raise InputError([Fault(str(folder), "It holds several definitions.", remedy)])
    return found[0]


def _table_descriptions(path: Path, read: ReadText) -> dict[str, str]:
    wanted = _FIELD_LEVEL.sub("table_level", path.name).casefold()
    return {
        _name(row["cdmtablename"]): row.get("tabledescription", "")
        for sibling in path.parent.iterdir()
        if sibling.name.casefold() == wanted and sibling != path
        for _, row in _rows(sibling, read(sibling), ["cdmTableName"])
    }


def _rows(path: Path, text: str, needed: Sequence[str]) -> Iterator[tuple[int, Row]]:
    """The rows that hold anything, numbered as a spreadsheet does, by lower-case header."""
    lines = _cells(path, text)
    headers = [header.strip().casefold() for header in next(lines, [])]
    if missing := [header for header in needed if header.casefold() not in headers]:
        problem = f"It lacks the headers {', '.join(missing)}."
        raise InputError([Fault(str(path), problem, _WANTED, 1)])
    for number, cells in enumerate(lines, 2):
        texts = ["" if cell == "NA" else " ".join(cell.split()) for cell in cells]
        if any(texts):
            yield number, dict.fromkeys(headers, "") | dict(zip(headers, texts, strict=False))


def _cells(path: Path, text: str) -> Iterator[list[str]]:
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    read = 0
    try:
        for cells in csv.reader(io.StringIO(text), delimiter=delimiter, strict=True):
            read += 1
            yield cells
    except csv.Error:
        problem, remedy = "A quotation mark is out of place.", "Save it from a spreadsheet as CSV."
        raise InputError([Fault(str(path), problem, remedy, read + 1)]) from None


def _problems(row: Row, tables: dict[str, dict[str, Field]]) -> Iterator[tuple[str, str]]:
    table, name = _name(row["cdmtablename"]), _name(row["cdmfieldname"])
    if not table or not name:
        yield "The table or the field has no name.", "Fill it in, or delete the row."
    elif name in tables.get(table, ()):
        yield f"{table}.{name} is listed twice.", "Delete one of the rows."
    for header in ("isRequired", "isPrimaryKey"):
        if row.get(header.casefold(), "").casefold() not in _FLAGS:
            yield f"{header} is neither yes nor no.", "Write Yes, No, TRUE or FALSE."


def _field(row: Row) -> Field:
    return Field(
        table=_name(row["cdmtablename"]),
        name=_name(row["cdmfieldname"]),
        type=row["cdmdatatype"].lower(),
        description=row.get("userguidance") or row.get("etlconventions", ""),
        required=_FLAGS[row["isrequired"].casefold()],
        primary_key=_FLAGS[row.get("isprimarykey", "").casefold()],
        references=_name(row.get("fktablename", "")),
    )


def _name(cell: str) -> str:
    """OHDSI quotes the names that SQL reserves, such as `offset`."""
    return cell.strip('\\"').lower()
