"""The rows of a sheet that lists codes."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Any, TypeVar
from urllib.parse import unquote

from omopmap.readers import limits
from omopmap.readers.codes.headers import CodeLayout, find_code_layout, is_code_header
from omopmap.readers.codes.patients import holds_patient_rows
from omopmap.readers.document import Document
from omopmap.readers.formats.markup import markup_sheets
from omopmap.readers.listing import Faults
from omopmap.readers.mappings.verdicts import verdict_rows
from omopmap.readers.sheets.cells import is_number
from omopmap.readers.sheets.delimited import delimited_sheet
from omopmap.readers.sheets.grid import MISSING, Row, Sheet, read_count
from omopmap.readers.sheets.header_words import plain
from omopmap.readers.sheets.workbook import workbook_sheets
from omopmap.schema.mapping import Status
from omopmap.schema.values import MAIN, SOURCE_CODE_LENGTH, USAGI_TYPES, ValueRow

T = TypeVar("T")

_STATUSES = {status.value: status for status in Status} | {"": Status.PROPOSED}
_USAGI_GUESSES = "", "unchecked", "automapped", "automappedto1", "invalidtarget", "ignored"
_USAGI_STATUSES = dict.fromkeys((*_USAGI_GUESSES, "inexact"), Status.PROPOSED)
_USAGI_STATUSES |= {"approved": Status.REVIEWED, "flagged": Status.DISPUTED}
_FIELDS = {plain(name): field for field, name in USAGI_TYPES.items()} | {"": MAIN, "event": MAIN}
_FIELDS |= {field: field for field in USAGI_TYPES}
_ANSWERS = {"": None, "yes": True, "true": True, "no": False, "false": False}
_SCORES = ("rank", "probability", "match_score")
_ROUNDED = re.compile(r"[0-9]([.,][0-9]+)?E\+[0-9]{2}")
_TOTAL = re.compile(r"(?i)(grand )?total:?")
_PRINTED = re.compile(r"```\w*|-{4,}[-+|]*|\([0-9]+ rows?( affected)?\)")
_TEXTS = ("name", "context", "concept_name", "domain", "vocabulary", "decided_by", "comment")


@dataclass(frozen=True, slots=True)
class ListedRow:
    """A value row, with where it stands in its file."""

    row: ValueRow
    number: int
    sheet: str = ""
    source_vocabulary: str = ""
    """The `source_vocabulary_id` of a row of `source_to_concept_map`."""

    @property
    def list_name(self) -> str:
        """What tells its list of codes from the file's other lists."""
        column = ".".join(filter(None, [self.row.source_table, self.row.source_column]))
        return column or self.source_vocabulary

    @property
    def code(self) -> str:
        """Its code, or the column's name if it is about the column itself."""
        return self.row.code or self.row.source_column


def sheet_rows(document: Document, known: bool) -> list[ListedRow]:
    """Read the sheet of `document` that lists codes. Raises InputError with every fault."""
    faults, found = Faults(document), list[ListedRow]()
    for sheet, layout in _code_sheets(document, known):
        found += _SheetReader(faults, sheet, layout).rows()
    faults.raise_faults()
    if not found and not known:
        raise document.error("It lists no codes.", "Give a row for each code, below the header.")
    return found


def _code_sheets(document: Document, known: bool) -> list[tuple[Sheet, CodeLayout]]:
    """Choose the sheet that is most like a code list, and any others with the same header."""
    if document.is_workbook:
        sheets = [sheet for sheet in workbook_sheets(document) if not sheet.hidden]
    else:
        sheets = markup_sheets(document) or [delimited_sheet(document, is_code_header)]
    found = [(sheet, layout) for sheet in sheets if (layout := find_code_layout(sheet))]
    # A dictionary or a mapping names columns, and has no codes.
    found = [(s, it) for s, it in found if "column" not in it or "code" in it or it.has_concepts]
    found.sort(key=lambda at: (not at[1].has_concepts, "code" not in at[1], -len(at[1].positions)))
    if known and not (found and found[0][1].has_concepts):
        remedy = "Give it the headers code and concept_id, or give a file that Usagi saved."
        raise document.error("It gives no concepts for codes.", remedy)
    if not found:
        remedy = "Give it the headers code and name, and if you have them context and frequency."
        raise document.error("It is not a code list: no header names codes or names.", remedy)
    chosen = [at for at in found if at[1].header.filled == found[0][1].header.filled]
    if chosen[1:] and "column" not in chosen[0][1]:
        remedy = "Give each as a file, or add the columns source_table and source_column."
        raise document.error("Several of its sheets list codes.", remedy)
    for sheet, layout in chosen:
        if holds_patient_rows(layout, [r for r in sheet.head if r.number > layout.header.number]):
            raise document.error(
                "It looks like patient data, not a list of codes. Nothing of it was kept.",
                "Give a row for each code, with only code, name, context and frequency.",
                sheet=sheet.name,
            )
        if not known:
            layout.positions.pop("concept_ids", None)
    return chosen


class _CellError(Exception):
    """A cell that cannot be read. Its arguments are the problem and the remedy."""


class _SheetReader:
    def __init__(self, faults: Faults, sheet: Sheet, layout: CodeLayout) -> None:
        self._faults, self._sheet, self._layout = faults, sheet, layout
        self._has_status = any(each in layout for each in ("status", "mapping_status", "other"))
        self._is_scored = any(each in layout for each in _SCORES)

    def rows(self) -> Iterator[ListedRow]:
        """Yield a row for each concept of each of the sheet's rows."""
        layout, sheet = self._layout, self._sheet
        self._check_header()
        for count, row in enumerate(sheet.below(layout.header)):
            if count == limits.CODE_ROWS:
                raise self._faults.document.error(
                    f"It has more than {limits.CODE_ROWS:,} rows, which is the limit.",
                    "Leave out the rarest codes, or split the list.",
                )
            try:
                for value in () if self._is_no_code(row) else self._values(row):
                    origin = layout.cell(row, "source_vocabulary")
                    yield ListedRow(value, row.number, sheet.name, origin)
            except _CellError as error:
                problem, remedy = error.args
                self._faults.fault(problem, remedy, row.number, sheet.name)

    def _is_no_code(self, row: Row) -> bool:
        """Whether a row repeats the header, adds up the counts, or is a line of a printout."""
        layout, filled = self._layout, row.filled
        counted = layout.cell(row, "frequency") and all(map(is_number, filled[1:]))
        return (
            filled == layout.header.filled
            or bool(counted and _TOTAL.fullmatch(filled[0]))
            or all(map(_PRINTED.fullmatch, filled))
        )

    def _check_header(self) -> None:
        layout, document = self._layout, self._faults.document
        if not layout.header.number:
            document.notes.append(f"{document.name}: found no header, so every row is a name")
        if not layout.has_concepts or self._has_status:
            return
        if self._is_scored:
            document.notes.append(f"{document.name}: it has no status, so its concepts are guesses")
            return
        body = self._sheet.below(layout.header)
        for position, number in verdict_rows(layout.header, body, layout.unread):
            self._faults.fault(
                f"Column {position + 1} seems to say which rows are approved.",
                "Head it status and write reviewed, proposed or rejected, or delete it.",
                number,
                self._sheet.name,
            )

    def _values(self, row: Row) -> Iterator[ValueRow]:
        layout = self._layout
        cells = {content: layout.cell(row, content) for content in layout.positions}
        self._check_cells(row, cells)
        if "predicate_id" in layout and not _from_sssom(cells):
            return
        cells = {
            name: "" if text in MISSING and name not in ("code", "name") else text
            for name, text in cells.items()
        }
        ids = _concept_ids(
            cells.get("concept_id") or ";".join(cells.get("concept_ids", "").split())
        )
        column, code = cells.get("column", ""), self._code(cells)
        if not (code or column or ids):
            return
        marked = _chosen(_ANSWERS, cells.get("makes_row", ""), "makes_row", "yes or no")
        status = self._status(cells) if ids or marked is not None else Status.PROPOSED
        texts: dict[str, Any] = {name: cells.get(name, "") for name in _TEXTS}
        if not any(ids):  # What is said of a concept was left there from one that was typed over.
            texts |= dict.fromkeys(("concept_name", "domain", "vocabulary"), "")
        value = ValueRow(
            cells.get("table", ""),
            column,
            "" if code == column else code,
            0,
            field=_field(cells),
            makes_row=marked,
            status=status,
            frequency=_optional(read_count, cells, "frequency", "a whole number, such as 1200"),
            probability=_optional(_probability, cells, "probability", "a number from 0 to 1"),
            decided_at=_optional(_moment, cells, "decided_at", "a time such as 2030-12-31 14:00"),
            **texts,
        )
        yield from (replace(value, concept_id=each) for each in ids) if ids else [value]

    def _check_cells(self, row: Row, cells: dict[str, str]) -> None:
        """Refuse extra cells, or a code that a spreadsheet changed. Rejoin a bare list's name."""
        layout = self._layout
        if not self._sheet.name and any(row.cells[len(layout.header.cells) :]):
            if len(layout.header.cells) > 1:
                remedy = "Put quotation marks around a cell that holds the separator."
                raise _CellError("The row has more cells than the header.", remedy)
            cells[next(iter(cells))] = ", ".join(row.filled)
        for at in layout.positions.get("code", ()):
            dated = at < len(row.raw) and isinstance(row.raw[at], date)
            if dated or _ROUNDED.fullmatch(row.at(at)):
                raise _CellError(
                    f"A spreadsheet has turned the code into a {'date' if dated else 'number'}.",
                    "Export the list again, and import that column as text.",
                )

    def _code(self, cells: dict[str, str]) -> str:
        """The row's code. It is the name in a list without codes, and empty for a column's own."""
        code, name = cells.get("code", ""), cells.get("name", "")
        if "source_vocabulary" in cells and len(code) == SOURCE_CODE_LENGTH:
            return name if name.startswith(code) else code
        if "mapping_status" in cells and cells.get("column"):
            # Usagi joins neighbours with one code and name, so our export tells them apart.
            name = re.sub(rf" \[{re.escape(cells['column'])} \w+\]$", "", name)
            cells["name"] = "" if name == code else name
        return code or ("" if "code" in cells and cells.get("column") else name)

    def _status(self, cells: dict[str, str]) -> Status:
        if cells.get("invalid_reason"):
            return Status.REJECTED
        if "mapping_status" in cells:
            words = "APPROVED, UNCHECKED or FLAGGED"
            return _chosen(_USAGI_STATUSES, cells["mapping_status"], "mappingStatus", words)
        if "status" in cells:
            return _chosen(_STATUSES, cells["status"], "status", "reviewed, proposed or rejected")
        return Status.PROPOSED if self._is_scored else Status.REVIEWED


def _from_sssom(cells: dict[str, str]) -> bool:
    """Fill `cells` from a row of our SSSOM. Return False if it is about a field, not a code."""
    prefix, _, subject = cells["subject_id"].partition(":")
    if prefix != "code":
        return False
    parts = ["", "", *map(unquote, subject.split("."))]
    cells["table"], cells["column"], cells["code"] = parts[-3:]
    said = (each.partition("=") for each in cells.get("other", "").split("|"))
    cells |= {"status": ""} | {name: unquote(text) for name, _, text in said}
    concept = cells.get("object_id", "").partition(":")[2]
    cells["concept_id"] = "0" if concept == "NoTermFound" else concept
    cells["decided_by"] = re.sub(r"\\(.)", r"\1", cells.get("decided_by", ""))
    return True


def _field(cells: dict[str, str]) -> str:
    """Read a field as `value`, as `value_as_concept_id` or as Usagi's `MAPS_TO_VALUE`."""
    words = "MAPS_TO, MAPS_TO_VALUE or MAPS_TO_UNIT"
    typed = _chosen(_FIELDS, cells.get("mapping_type", ""), "mappingType", words)
    named = re.sub(r"(_as)?_concept_id", "", cells.get("field", "").lower())
    return named if named and typed == MAIN else typed


def _chosen(choices: dict[str, T], text: str, header: str, words: str) -> T:
    if plain(text) not in choices:
        raise _CellError(f"The {header} is not known.", f"Write {words}.")
    return choices[plain(text)]


def _optional(read: Callable[[str], T], cells: dict[str, str], name: str, form: str) -> T | None:
    with suppress(ValueError, OverflowError, OSError):
        return read(cells[name]) if cells.get(name) else None
    raise _CellError(f"The {name} cannot be read.", f"Write {form}, or leave it empty.")


def _concept_ids(text: str) -> list[int]:
    found = [
        re.fullmatch(r"([0-9]{1,10})(\.0+)?", each) for each in re.split(r"[;|]+ ?|,[ ;]", text)
    ]
    ids = [int(match[1]) for match in found if match]
    if text and (len(ids) < len(found) or max(ids) >= 2**31):
        remedy = "Write a concept's id, such as 8507, or 0 where none fits."
        raise _CellError("The concept_id is not an id.", remedy)
    return list(dict.fromkeys(ids))


def _probability(text: str) -> float:
    if not 0 <= (number := float(text.replace(",", "."))) <= 1:
        raise ValueError(text)
    return number


def _moment(text: str) -> datetime | None:
    """Read an ISO time, or Usagi's milliseconds since 1970, which a spreadsheet may round."""
    if re.fullmatch(r"0(\.0+)?|[0-9][0-9\s.,]{11,}", text) or _ROUNDED.fullmatch(text):
        milliseconds = read_count(text)
        return datetime.fromtimestamp(milliseconds / 1000, UTC) if milliseconds else None
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
