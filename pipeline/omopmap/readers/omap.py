"""The OMAP workbooks of Zhang, Shin, Choi and Ho, which have one row for each pair."""

from operator import itemgetter
from pathlib import Path

from omopmap.readers.document import Document
from omopmap.readers.listing import Listing
from omopmap.readers.sheets.grid import clean
from omopmap.readers.sheets.opening import sheets_of
from omopmap.schema.catalogue import load_cdm, translate
from omopmap.schema.cdm import Cdm, CdmTable, Field
from omopmap.schema.dictionary import Column, Dictionary
from omopmap.schema.labelled import LabelledSource
from omopmap.schema.names import Key, key

_HEADERS = ("table", "d3", "d4", "omop", "d1", "d2", "label")
Matches = frozenset[tuple[Key, Key]]


def read(document: Document) -> Listing | None:
    """The source tables and columns of a workbook, without its labels."""
    return _sides(document)[0] if _is_omap(document) else None


def read_omap_workbook(path: Path | str) -> tuple[Dictionary, Cdm, Matches]:
    """The source, the fields as OMAP names and describes them, and the pairs that match."""
    document = Document(path)
    if not _is_omap(document):
        raise document.error(
            "This is not an OMAP workbook.", f"Give one with the headers {', '.join(_HEADERS)}."
        )
    source, target, matches = _sides(document)
    source.raise_faults()
    tables = tuple(
        CdmTable(
            table.name,
            tuple(Field(*column.key, "", column.description) for column in table.columns),
            table.description,
        )
        for table in target.dictionary().tables
    )
    return source.dictionary(), Cdm("OMAP", tables), matches


def read_omap(path: Path | str) -> LabelledSource:
    """A workbook's labels in CDM 5.4's names. Fields that 5.4 has under no name are left out."""
    dictionary, omap, matches = read_omap_workbook(path)
    cdm = load_cdm()
    fields = {field.key: name for field in omap.fields if (name := translate(field.key, cdm))}
    answers = dict.fromkeys(dictionary.index, frozenset[Key]())
    for column, field in matches:
        if field in fields:
            answers[column] |= {fields[field]}
    family = Path(path).stem.lower().removeprefix("omop_").removesuffix("_data")
    return LabelledSource(f"omap_{family}", family, dictionary, answers, frozenset(fields.values()))


def _is_omap(document: Document) -> bool:
    sheets = sheets_of(document)
    return bool(sheets and sheets[0].head) and set(_HEADERS) <= set(sheets[0].head[0].cells)


def _sides(document: Document) -> tuple[Listing, Listing, Matches]:
    """The columns, the fields and the matches. The first listing holds the faults."""
    sheet = sheets_of(document)[0]
    header = sheet.head[0]
    pick = itemgetter(*map(header.cells.index, _HEADERS))
    padding = [""] * len(header.cells)
    source, target = Listing(document, "OMAP workbook"), Listing(document, "OMAP workbook")
    columns: dict[str, Key | None] = {}
    fields: dict[str, Key | None] = {}
    matches = set()
    for row in sheet.below(header):
        name, d3, d4, omop, d1, d2, label = pick([*row.cells, *padding])
        column = columns.get(name) or columns.setdefault(name, _add(source, name, d3, d4))
        field = fields.get(omop) or fields.setdefault(omop, _add(target, omop, d1, d2))
        if not (column and field and label in ("0", "1")):
            remedy = "Write both sides as table-name, and the label as 0 or 1."
            source.fault("This is not a labelled pair.", remedy, row.number, sheet.name)
        elif label == "1":
            matches.add((column, field))
    return source, target, frozenset(matches)


def _add(side: Listing, cell: str, about_table: str, about_name: str) -> Key | None:
    table, _, name = map(clean, cell.partition("-"))
    if not (table and name):
        return None
    side.add_table(table, about_table)
    side.add_column(Column(table, name, description=about_name))
    return key(table, name)
