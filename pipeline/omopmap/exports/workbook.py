"""A workbook for people, with a sheet per CDM table that is fed. It reads back as a mapping."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from omopmap.errors import OmopmapError
from omopmap.exports.delimited import MAPPING_COLUMNS, mapping_row
from omopmap.exports.specification import Specification
from omopmap.exports.values import VALUE_COLUMNS, value_cells
from omopmap.exports.wording import STATES
from omopmap.readers.values import VALUES_SHEET
from omopmap.schema.attributes import ENDS
from omopmap.schema.cdm import CdmTable
from omopmap.schema.mapping import Pair, Status
from omopmap.schema.values import ValueRow

Cells = Mapping[str, str | float | None]

_LONGEST_CELL = 32_767
_LONGEST_SHEET_NAME = 31
# Each sheet's headers, with their widths.
_SOURCE = {"source_table": 20, "source_column": 24, "column_type": 15, "column_description": 44}
_PROVENANCE = {"comment": 30, "decided_by": 14, "decided_at": 26}
_NARROW = {"status": 11, "probability": 13, "kind": 10, "group": 12, "by_domain": 12}
_DECISION = {
    name: _NARROW.get(name, 30)
    for name in ("status", *MAPPING_COLUMNS)
    if name not in (*ENDS, *_PROVENANCE)
}
_MAPPING = (
    {"target_column": 32, "required": 11, "source_table": 20, "source_column": 24}
    | _DECISION
    | {"column_description": 44, "field_description": 60}
    | _PROVENANCE
    | {"column_type": 15, "field_type": 14, "target_table": 22}
)
_UNMAPPED = _SOURCE | {"target_table": 14, "target_column": 16} | _DECISION | _PROVENANCE
_TABLES = {"source_table": 20, "target_table": 22, "filter": 44, "join": 44}
_TABLES |= {name: width for name, width in (_DECISION | _PROVENANCE).items() if name not in _TABLES}
_TABLES |= {"source_column": 16, "target_column": 16}
_VALUES = dict.fromkeys(VALUE_COLUMNS, 14) | {"source_table": 20, "source_column": 24}
_VALUES |= {"name": 36, "context": 36, "concept_name": 36} | _PROVENANCE
_SUMMARY = {"about": 34, "value": 16, "detail": 80}
_ADDING = "Name the source table and column beside a field, and set the status to reviewed."
_FILLS = {
    Status.REVIEWED: "#CDEBD7",
    Status.AUTO: "#D6E4FA",
    Status.PROPOSED: "#FDEFC8",
    Status.DISPUTED: "#FAD7D4",
    Status.REJECTED: "#E3E3E3",
}


def workbook(specification: Specification) -> bytes:
    """The mapping as an Excel file."""
    from xlsxwriter import Workbook

    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"title": specification.name, "created": datetime(2000, 1, 1)})
        _add_sheet(book, "Summary", _SUMMARY, _summary(specification))
        for table in specification.fed_tables:
            _add_sheet(book, table.name, _MAPPING, _table_rows(specification, table))
        between = (_pair_row(specification, pair) for pair in specification.table_rows)
        _add_sheet(book, "Filters and joins", _TABLES, between)
        if specification.values:
            _add_sheet(book, VALUES_SHEET, _VALUES, map(_value_row, specification.values))
        unmapped = (_pair_row(specification, pair) for pair in specification.unmapped)
        _add_sheet(book, "Maps to nothing", _UNMAPPED, unmapped)
        unanswered = (
            dict(zip(_SOURCE, (c.table, c.name, c.type, c.description), strict=True))
            for c in specification.unanswered
        )
        _add_sheet(book, "No answer yet", _SOURCE, unanswered)
        if rejected := [_pair_row(specification, pair) for pair in specification.rejected]:
            _add_sheet(book, "Rejected", _UNMAPPED, rejected)
    return file.getvalue()


def _summary(specification: Specification) -> Iterator[Cells]:
    yield {"about": "Source", "value": specification.name}
    number = specification.release.release if specification.release else None
    yield {"about": "Release", "value": number, "detail": specification.signature}
    yield {"about": "OMOP CDM", "value": specification.cdm.version}
    for state, meaning in STATES.items():
        count = specification.column_counts[state]
        yield {"about": f"Columns: {state}", "value": count, "detail": meaning}
    yield {"about": "Open columns with no row at all", "value": len(specification.unanswered)}
    yield {"about": "To add a pair", "detail": _ADDING}
    for obstacle in specification.obstacles:
        if obstacle.blocks:
            yield {"about": "Stops a build", "detail": str(obstacle)}


def _table_rows(specification: Specification, table: CdmTable) -> Iterator[Cells]:
    """A row for each pair, and one for each field that has none."""
    for field in table.fields:
        about = {
            "target_table": field.table,
            "target_column": field.name,
            "required": "yes" if field.required else "",
            "field_type": field.type,
            "field_description": field.description,
        }
        rows = [_pair_row(specification, p) for p in specification.by_field.get(field.key, ())]
        yield from ({**row, **about} for row in rows or [{}])


def _pair_row(specification: Specification, pair: Pair) -> Cells:
    row = {**mapping_row(pair), "probability": pair.probability}
    if pair.source_column:
        column = specification.column(pair)
        row |= {"column_type": column.type, "column_description": column.description}
    return row


def _value_row(row: ValueRow) -> Cells:
    return {**value_cells(row), "frequency": row.frequency, "probability": row.probability}


def _add_sheet(book: Any, name: str, widths: Mapping[str, int], rows: Iterable[Cells]) -> None:
    """Add a sheet with filters and a frozen header. Text is stored as text, never as a formula."""
    name = re.sub(r"[\[\]:*?/\\']", "_", name)[:_LONGEST_SHEET_NAME]
    if name.lower() in (sheet.name.lower() for sheet in book.worksheets()):
        name = f"{name[:-4]} {len(book.worksheets())}"
    sheet = book.add_worksheet(name)
    heading = book.add_format({"bold": True, "font_color": "white", "bg_color": "#1D3A63"})
    plain = {"valign": "top", "align": "left", "text_wrap": True}
    # The format "@" keeps a cell text when someone edits it, too.
    text = book.add_format({**plain, "num_format": "@"})
    numbers = book.add_format(plain), book.add_format({**plain, "num_format": "0.00"})
    filled = {status: book.add_format({**plain, "bg_color": c}) for status, c in _FILLS.items()}
    for c, (header, width) in enumerate(widths.items()):
        sheet.set_column(c, c, width, text)
        sheet.write_string(0, c, header.replace("_", " ").capitalize(), heading)
    r = 0
    for r, row in enumerate(rows, 1):
        for c, header in enumerate(widths):
            value = row.get(header)
            if isinstance(value, int | float):
                sheet.write_number(r, c, value, numbers[header == "probability"])
            elif value:
                style = filled[Status(value)] if header == "status" else text
                sheet.write_string(r, c, _fitting(value, header, row), style)
    if "status" in widths:
        c = list(widths).index("status")
        sheet.data_validation(1, c, r + 1, c, {"validate": "list", "source": list(_FILLS)})
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, r, len(widths) - 1)


def _fitting(text: str, header: str, row: Cells) -> str:
    """Cut a description to fit an Excel cell. Raise OmopmapError if any other text is too long."""
    if len(text) > _LONGEST_CELL and not header.endswith("description"):
        raise OmopmapError(
            f"The {header} of {row.get('source_table')}.{row.get('source_column')} is longer than "
            f"the {_LONGEST_CELL:,} characters that Excel allows. Shorten it, or export as csv."
        )
    return text[:_LONGEST_CELL]
