"""A CDM that a user names: a built-in version, or OHDSI's field-level and table-level CSVs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from omopmap.errors import Fault, InputError, OmopmapError
from omopmap.readers.document import Document, Upload
from omopmap.readers.sheets.opening import sheets_of
from omopmap.schema.catalogue import VERSIONS, assemble_cdm, load_cdm
from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.names import Key

_FIELD_LEVEL = re.compile("field_level", re.IGNORECASE)
_FLAGS = {"yes": True, "true": True, "no": False, "false": False, "": False}
_NEEDED = ("cdmTableName", "cdmFieldName", "isRequired", "cdmDatatype")
_OPTIONAL = ("userGuidance", "etlConventions", "isPrimaryKey", "fkTableName", "tableDescription")
_WANTED = "Give OHDSI's OMOP_CDMv*_Field_Level.csv, or a file with its headers."


def read_cdm_definition(ref: str) -> Cdm:
    """The CDM that `ref` names: a version, a field-level CSV, or a folder that has one.

    >>> read_cdm_definition("5.3").version
    '5.3'
    """
    if ref in VERSIONS:
        return load_cdm(ref)
    if not ref or not Path(ref).exists():
        raise OmopmapError(
            f"The CDM {ref!r} is neither a built-in version ({', '.join(VERSIONS)}) nor a path. "
            "For another version, give the path of OHDSI's OMOP_CDMv*_Field_Level.csv."
        )
    path = _only_definition(Path(ref)) if Path(ref).is_dir() else Path(ref)
    return _read(path, path.parent.iterdir())


def read_uploaded_cdm(uploads: Sequence[Upload]) -> Cdm:
    """The CDM of an uploaded field-level CSV, with the table-level one if that is uploaded too."""
    named = [upload for upload in uploads if _FIELD_LEVEL.search(upload.name)] or uploads
    if len(named) > 1:
        problem = "It is one of several files that may define the fields."
        raise InputError(Fault(upload.name, problem, _WANTED) for upload in named)
    return _read(named[0], uploads)


def _read(file: Path | Upload, beside: Iterable[Path | Upload]) -> Cdm:
    version = re.sub(r"(?i)^(omop_)?cdm[v-]|_?field_level", "", Path(file.name).stem) or "custom"
    return assemble_cdm(version, _fields(file), _table_descriptions(file, beside))


def _only_definition(folder: Path) -> Path:
    found = sorted(p for p in folder.glob("*.csv") if _FIELD_LEVEL.search(p.name))
    if not found:
        raise InputError([Fault(str(folder), "It holds no *_Field_Level.csv.", _WANTED)])
    if len(found) > 1:
        remedy = f"Give one of them: {', '.join(p.name for p in found)}."
        raise InputError([Fault(str(folder), "It holds several definitions.", remedy)])
    return found[0]


def _fields(path: Path | Upload) -> list[Field]:
    fields: dict[Key, Field] = {}
    faults = []
    for number, row in _records(path, _NEEDED):
        problems = list(_problems(row, fields))
        faults += [Fault(str(path), problem, remedy, number) for problem, remedy in problems]
        if not problems:
            field = _field(row)
            fields[field.table, field.name] = field
    if faults or not fields:
        raise InputError(faults or [Fault(str(path), "It lists no fields.", _WANTED)])
    return list(fields.values())


def _table_descriptions(path: Path | Upload, beside: Iterable[Path | Upload]) -> dict[str, str]:
    """The descriptions in the table-level file beside `path`, if there is one."""
    wanted = _FIELD_LEVEL.sub("table_level", path.name).casefold()
    return {
        _name(row["cdmtablename"]): row["tabledescription"]
        for sibling in beside
        if sibling.name.casefold() == wanted and sibling != path
        for _, row in _records(sibling, ["cdmTableName"])
    }


def _records(path: Path | Upload, needed: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's number, and its cells by lower-case header. OHDSI writes NA for an empty cell."""
    document = Document(path)
    headers = [header.lower() for header in needed], [header.lower() for header in _OPTIONAL]
    records = next(filter(None, (sheet.records(*headers) for sheet in sheets_of(document))), None)
    if records is None:
        raise document.error(f"It needs the headers {', '.join(needed)}.", _WANTED, 1)
    for number, row in records:
        yield number, {h: "" if cell == "NA" else " ".join(cell.split()) for h, cell in row.items()}


def _problems(row: dict[str, str], fields: dict[Key, Field]) -> Iterator[tuple[str, str]]:
    table, name = _name(row["cdmtablename"]), _name(row["cdmfieldname"])
    if not table or not name:
        yield "The table or the field has no name.", "Fill it in, or delete the row."
    elif (table, name) in fields:
        yield f"{table}.{name} is listed twice.", "Delete one of the rows."
    for header in ("isRequired", "isPrimaryKey"):
        if row[header.lower()].casefold() not in _FLAGS:
            yield f"{header} is neither yes nor no.", "Write Yes, No, TRUE or FALSE."


def _field(row: dict[str, str]) -> Field:
    return Field(
        table=_name(row["cdmtablename"]),
        name=_name(row["cdmfieldname"]),
        type=row["cdmdatatype"].lower(),
        description=row["userguidance"] or row["etlconventions"],
        required=_FLAGS[row["isrequired"].casefold()],
        primary_key=_FLAGS[row["isprimarykey"].casefold()],
        references=_name(row["fktablename"]),
    )


def _name(cell: str) -> str:
    """Lower-case a name, and strip the quotes that OHDSI puts round SQL keywords (`offset`)."""
    return cell.strip('\\"').lower()
