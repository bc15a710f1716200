"""A sheet with a row for each value: of the column that it names, or of a shared list."""

import re
from dataclasses import dataclass

from omopmap.readers.choices.cells import checked
from omopmap.readers.listing import NamedList
from omopmap.readers.sheets import cells
from omopmap.readers.sheets.extracts import count_personal_headers, identifies_people
from omopmap.readers.sheets.grid import Row, Sheet
from omopmap.readers.sheets.header_words import is_understood, meanings, plain
from omopmap.readers.sheets.layout import share
from omopmap.schema.codes import Code

_SHARED = re.compile(
    r"(code|value|choice|pick)?(list|set)(name|id)?|(lookup|domain|format|fmt|coding)(name|id)?"
)
_CODE = re.compile(r"(cdisc)?submissionvalue|codedvalue|term|start")
_LABEL = re.compile(r"label(en|english\w*)?|decode(dvalue)?|display(name|text|value)?")
_SAMPLES = re.compile(r"(?i)example|sample")
_TEXT = {"label", "description"}
_HEADER_WITHIN = 10


@dataclass(frozen=True, slots=True)
class ValueSheet:
    """The lists of one sheet."""

    lists: list[NamedList]
    sure: bool
    """Whether it can be nothing else. "Domain, Name, Label" could head a dictionary too."""


def read_value_sheet(sheet: Sheet, name: str) -> ValueSheet | None:
    """Read a sheet of value lists; None for any other. One with a single list goes by `name`."""
    headers = ((row, _positions(sheet, row)) for row in sheet.head[:_HEADER_WITHIN])
    header, at = next(
        ((row, at) for row, at in headers if {"code", "label"} <= at.keys()), (None, {})
    )
    if not header or sheet.hidden or _SAMPLES.search(name) or _has_records(sheet, header, at):
        return None
    found: dict[tuple[str, str], list[Code]] = {}
    table, count = "", 0
    for row in (row for row in sheet.below(header) if row.cells != header.cells):
        table, name = row.at(at.get("table")) or table, row.at(at.get("list")) or name
        if code := row.at(at["code"]):
            found.setdefault((table, name), []).append(Code(code, row.at(at["label"])))
            count += 1
    lists = [NamedList(*place, own) for place, codes in found.items() if (own := checked(codes))]
    if 2 * sum(len(each.codes) for each in lists) <= count:
        return None
    keyed = header.at(at.get("list"))
    return ValueSheet(lists, "column" in meanings(keyed) or "list" in plain(keyed))


def _positions(sheet: Sheet, header: Row) -> dict[str, int]:
    """Find a value sheet's table, list, code and label among the columns that have content."""
    below = [row for row in sheet.head if row.number > header.number]
    found: dict[str, list[int]] = {}
    for i, text in enumerate(header.cells):
        if text and (content := _content(text)) and any(row.at(i) for row in below):
            found.setdefault(content, []).append(i)
    lists = found.get("column", []) + found.get("shared", [])
    # Opal has the code under "name", and Carrot has the label under "value".
    codes = found.get("code", []) + found.get("name", []) * bool(lists and "label" in found)
    labels = found.get("label", []) + found.get("name", []) + found.get("code", [])[1:]
    labels = [i for i in labels if i not in codes[:1]]
    labels.sort(key=lambda i: bool(codes) and i < codes[0])
    chosen = {"table": found.get("table", []), "list": lists, "code": codes, "label": labels}
    return {} if "type" in found else {content: at[0] for content, at in chosen.items() if at}


def _content(header: str) -> str:
    text, words = plain(header), meanings(header) - {"source", "physical"}
    if _SHARED.fullmatch(text):
        return "shared"
    if _LABEL.fullmatch(text) or (words & _TEXT and words <= {"value", "code", "name", *_TEXT}):
        return "label"
    if _CODE.fullmatch(text) or (words and words <= {"value", "code"}):
        return "code"
    if text == "csvfilename" or words in ({"table"}, {"table", "name"}):
        return "table"
    if words & {"column", "item"} and words <= {"column", "item", "name", "id"}:
        return "column"
    if words & {"name"} and words <= {"name", "value", "code"}:
        return "name"
    return "type" if "type" in words and "other" not in words else ""


def _has_records(sheet: Sheet, header: Row, at: dict[str, int]) -> bool:
    """Whether anything beside the values says whose they are, or when they were taken."""
    rows = [row for row in sheet.head if row.number > header.number]
    others = [i for i in range(len(header.cells)) if i not in at.values()]
    leading = (header.at(i) for i in others if i < at["code"] and any(row.at(i) for row in rows))
    return (
        identifies_people(header, rows)
        or count_personal_headers(header, rows) > 0
        or any(share(cells.is_date_or_identifier, rows, i) > 0.5 for i in others if i < at["code"])
        or any(share(cells.is_date_time, rows, i) > 0.5 for i in others)
        or not all(is_understood(text) or _content(text) for text in leading)
    )
