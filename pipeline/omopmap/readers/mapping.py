"""Reading an existing mapping, and checking it against a dictionary and the CDM."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from omopmap.errors import Fault, InputError
from omopmap.readers.document import Document, Location
from omopmap.readers.formats.foreign import refuse_foreign
from omopmap.readers.formats.mapping_yaml import open_mapping_yaml
from omopmap.readers.formats.riah import open_specification
from omopmap.readers.listing import Faults, some
from omopmap.readers.mappings.arrows import arrow_pairs
from omopmap.readers.mappings.entries import entry_pairs
from omopmap.readers.mappings.expressions import is_plain_value
from omopmap.readers.mappings.names import KnownNames
from omopmap.readers.mappings.raw_pair import RawPair
from omopmap.readers.mappings.sheet import sheet_pairs
from omopmap.readers.mappings.usable import usable_pairs
from omopmap.readers.sheets.hinting import RefusedFileError, how_to_name, unfit_hints
from omopmap.readers.spelling import Spellings
from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.constants import constant_expression, is_literal
from omopmap.schema.dictionary import Column, Dictionary
from omopmap.schema.format1 import typed_logic
from omopmap.schema.hints import MAPPING_ROLES, NO_HINTS, Hints, SheetReading
from omopmap.schema.mapping import DETAILS, NOTES, Kind, Pair, Status, infer_kind, join_notes
from omopmap.schema.names import Key

_log = logging.getLogger(__name__)
_DELETE = "Delete the row that is wrong."
_HOW = how_to_name("ROLE", "mapping-")
_QUALIFIER = re.compile(r'\b(\w+)"?\."?[^\W\d]')
"""The table of a `table.column` in SQL."""
_VALUE_OR_SQL = re.compile(r"\d+|'.*'|\w+\(.*\)|[^(]*\)")
"""A constant, or a function's call, which may have been split at the dot of `table.column`."""
_MODEL = re.compile(r"model \S+")
"""Matches the `decided_by` that a draft gives the rows that the matcher settled."""


@dataclass(frozen=True, slots=True)
class MappingReading:
    """A mapping file's pairs, and how they were read."""

    pairs: list[Pair]
    notes: tuple[str, ...]
    """Notes for the user on what was assumed or passed over."""
    sheets: tuple[SheetReading, ...]


def read_mapping(
    path: Location,
    dictionary: Dictionary,
    cdm: Cdm,
    *,
    trust: bool = False,
    hints: Hints = NO_HINTS,
) -> list[Pair]:
    """Return the pairs that `inspect_mapping` finds, and log its notes as warnings."""
    reading = inspect_mapping(path, dictionary, cdm, trust=trust, hints=hints)
    for note in reading.notes:
        _log.warning("%s", note)
    return reading.pairs


def inspect_mapping(
    path: Location,
    dictionary: Dictionary,
    cdm: Cdm,
    *,
    trust: bool = False,
    hints: Hints = NO_HINTS,
) -> MappingReading:
    """Read a CSV file, a workbook, a `mapping.yaml` or a Rabbit-in-a-Hat specification.

    Pairs come in the spelling of `dictionary` and `cdm`, and keep their status; where the file has
    none, that is `reviewed`. Arrows of a specification that are not marked complete are `proposed`
    unless `trust` is set. RefusedFileError has every unknown column or field, and every status that
    is not clear.
    """
    hints.check(MAPPING_ROLES)
    document = Document(path, hints)
    findings, pairs = Faults(document), []
    try:
        refuse_foreign(document)
        names = KnownNames(dictionary, cdm)
        pairs = _Checker(findings, names).check(_raw_pairs(findings, names, trust))
        faults = sorted(findings.faults, key=lambda fault: (fault.sheet, fault.row or 0))
    except InputError as error:
        faults = list(error.faults)
    sheets = tuple(document.sheet_readings.values())
    if faults := unfit_hints([document], hints) or faults:
        raise RefusedFileError(faults, sheets)
    return MappingReading(pairs, (*document.notes, *dict.fromkeys(findings.notes)), sheets)


def _raw_pairs(findings: Faults, names: KnownNames, trust: bool) -> list[RawPair]:
    document, cdm = findings.document, names.cdm
    if opened := open_mapping_yaml(document):
        if (stated := opened.content.cdm) != cdm.version:
            document.notes.append(
                f"{document.name}: made for CDM {stated}, but read as {cdm.version}; "
                "choose the CDM with --cdm"
            )
        return usable_pairs(findings, names, entry_pairs(findings, opened), drawn=False)
    if document.suffix in (".yaml", ".yml"):
        raise document.error(
            "This YAML is not a mapping: it has no format_version.",
            "Give a mapping.yaml, as `omopmap export --format yaml` writes it.",
        )
    if specification := open_specification(document):
        return usable_pairs(
            findings, names, arrow_pairs(findings, specification, trust), drawn=True
        )
    return usable_pairs(findings, names, sheet_pairs(findings, names), drawn=False)


class _Checker:
    """Turns raw pairs into checked pairs, and records a fault for each that is invalid."""

    def __init__(self, findings: Faults, names: KnownNames) -> None:
        self.findings, self.names = findings, names
        self.dictionary, self.cdm = names.dictionary, names.cdm
        self.tables, self.cdm_tables = names.tables, names.cdm_tables
        self.faults: dict[tuple[str, str, str], list[int | None]] = {}
        """The rows that have each problem, remedy and sheet, so that it is reported once."""
        self.invalid = False
        """Whether the current pair has a fault."""

    def check(self, raw_pairs: Sequence[RawPair]) -> list[Pair]:
        pairs: dict[object, Pair] = {}
        reviewed: dict[Key, Pair] = {}
        in_scope = self._columns_in_scope(raw_pairs)
        for raw in raw_pairs:
            self.invalid = False
            column, field = self._column(raw), self._field(raw)
            source = (column.table, column.name) if column else (self._source_table(raw), "")
            target = (field.table, field.name) if field else (self._target_table(raw), "")
            if self.invalid:
                continue
            pair = self._without_guessed_details(raw, _pair(raw, source, target, field), field)
            if field and not column and raw.details["expression"]:
                pair = self._with_value(raw, pair, field, in_scope[pair.source_table])
            identity = _identity(pair)
            pairs[identity] = self._merged(raw, pairs.get(identity, pair), pair)
            if column and pair.status is Status.REVIEWED:
                other = reviewed.setdefault(column.key, pair)
                if bool(other.target_column) != bool(field):
                    name = f"{column.table}.{column.name}"
                    problem = f"{name} is said to feed a field, and also to map to nothing."
                    self._fault(raw, problem, _DELETE)
        for (problem, remedy, sheet), rows in self.faults.items():
            first, *others = dict.fromkeys(rows)
            also = f" Other rows with this fault: {some(map(str, others))}." if others else ""
            self.findings.fault(problem + also, remedy, first, sheet)
        return list(pairs.values())

    def _columns_in_scope(self, raw_pairs: Iterable[RawPair]) -> dict[str, set[str]]:
        """The columns that each source table's SQL can name: its own, and those that it joins."""
        columns = {t.name: {c.key[1] for c in t.columns} for t in self.dictionary.tables}
        in_scope = {table: set(own) for table, own in columns.items()}
        for raw in raw_pairs:
            for joined in _QUALIFIER.findall(raw.details["join"]):
                if table := self.tables.find_typed(raw.source[0]):
                    in_scope[table] |= columns.get(self.tables.find(joined) or "", set())
        return in_scope | {"": set()}

    def _with_value(self, raw: RawPair, pair: Pair, field: Field, columns: set[str]) -> Pair:
        """Write a plainly typed constant as SQL. Other SQL is left for the compiler to check."""
        if pair.status is Status.REJECTED or not is_plain_value(
            pair.expression, columns, self.dictionary.index
        ):
            return pair
        try:
            return replace(pair, expression=constant_expression(pair.expression, field))
        except ValueError as error:
            # A signed release may hold such a literal, and its files must read back.
            if is_literal(pair.expression):
                self._warn(raw, str(error), "Correct the expression before building.")
            else:
                self._fault(raw, str(error), "Correct the expression.")
            return pair

    def _without_guessed_details(self, raw: RawPair, pair: Pair, field: Field | None) -> Pair:
        """Drop the matcher's kind and probability from a row that a person has since edited.

        If the target was corrected, they belonged to the old target. The matcher gives only a
        field's usual kind, so another kind counts as a person's choice only with logic or an
        expression. Once a person has judged the row, the matcher's probability and name no longer
        apply.
        """
        unsigned = not pair.decided_by and pair.decided_at is None and pair.probability is not None
        by_matcher = unsigned or bool(_MODEL.fullmatch(pair.decided_by))
        if not by_matcher or not pair.source_column:
            return pair
        usual, in_sheet = infer_kind(field), raw.row is not None
        explained = pair.logic or pair.expression
        corrected = in_sheet and raw.kind not in (None, usual) and not explained
        if corrected and field and pair.kind is not usual:
            problem = f"The kind {pair.kind} seems left from another target, so {usual} is used."
            remedy = "To keep it, fill in logic or expression, or empty probability and decided_by."
            self._warn(raw, problem, remedy)
        if corrected or pair.status is Status.REVIEWED:
            kind = usual if corrected else pair.kind
            return replace(pair, kind=kind, probability=None, decided_by="", decided_at=None)
        return pair

    def _merged(self, raw: RawPair, first: Pair, second: Pair) -> Pair:
        """Merge two rows for the same pair. A person's verdict wins over a guess."""
        statuses = {first.status, second.status}
        if statuses == {Status.REVIEWED, Status.REJECTED}:
            self._fault(raw, "The pair is both reviewed and rejected.", _DELETE)
        elif statuses == {Status.REVIEWED} and first != second:
            try:
                return _combined(first, second)
            except ValueError:
                self._fault(raw, "The pair is reviewed twice, with different answers.", _DELETE)
        return first if first.status in (Status.REVIEWED, Status.REJECTED) else second

    def _column(self, raw: RawPair) -> Column | None:
        table, name = self.names.source_table(raw), raw.source[1]
        if not name:
            return None
        if found := self.names.column(table, name):
            return found
        if _VALUE_OR_SQL.fullmatch(name):
            remedy = "Put a constant or SQL in a column headed expression, and only a name here."
            self._fault(raw, "The source is not a column of the dictionary.", remedy)
        elif not table:
            remedy = f"Name its table, in a column headed source_table. {_HOW}"
            self._fault(raw, "The source column is in no table, or in several.", remedy)
        elif home := self.tables.find_typed(table):
            problem = f"The dictionary's table {home} has no column {name!r}."
            self._fault(raw, problem, _remedy(name, self.names.columns[home]))
        else:
            self._unknown_table(raw, "The dictionary", table, self.tables)
        return None

    def _field(self, raw: RawPair) -> Field | None:
        table, name = raw.target
        if not name:
            return None
        if found := self.names.field(table, name):
            return found
        if home := self.cdm_tables.find_typed(table):
            problem = f"CDM {self.cdm.version} has no field {name!r} in {home}."
            known = Spellings(f.name for f in self.cdm.fields if f.table == home)
            self._fault(raw, problem, _remedy(name, known))
        elif not table:
            remedy = f"Name its table, in a column headed target_table. {_HOW}"
            self._fault(raw, "The target column is in no table of the CDM, or in several.", remedy)
        else:
            self._unknown_table(raw, f"CDM {self.cdm.version}", table, self.cdm_tables)
        return None

    def _source_table(self, raw: RawPair) -> str:
        # Format 1 had no per-table constants, so an unknown table on such a row is ignored.
        ignored = raw.untyped and raw.target[1] and not self.tables.find_typed(raw.source[0])
        return "" if ignored else self._table(raw, raw.source, "The dictionary", self.tables)

    def _target_table(self, raw: RawPair) -> str:
        return self._table(raw, raw.target, f"CDM {self.cdm.version}", self.cdm_tables)

    def _table(self, raw: RawPair, end: tuple[str, str], owner: str, known: Spellings) -> str:
        """Return the known spelling of a source or target that names only a table; else ""."""
        table, name = end
        if name or not table:
            return ""
        if not (found := known.find_typed(table)):
            self._unknown_table(raw, owner, table, known)
        return found or ""

    def _unknown_table(self, raw: RawPair, owner: str, table: str, known: Spellings) -> None:
        self._fault(raw, f"{owner} has no table {table!r}.", _remedy(table, known))

    def _warn(self, raw: RawPair, problem: str, remedy: str) -> None:
        document = self.findings.document
        document.notes.append(str(Fault(document.name, problem, remedy, raw.row, raw.sheet)))

    def _fault(self, raw: RawPair, problem: str, remedy: str) -> None:
        self.invalid = True
        self.faults.setdefault((problem, remedy, raw.sheet), []).append(raw.row)


def _identity(pair: Pair) -> object:
    """What makes two rows the same pair. Each side of a dispute is a row of its own."""
    return pair if pair.status is Status.DISPUTED else (pair.source, pair.target, pair.group)


def _pair(raw: RawPair, source: Key, target: Key, field: Field | None) -> Pair:
    if not source[1]:
        kind = Kind.CONSTANT if field else Kind.TABLE
    elif field and raw.kind and raw.kind not in (Kind.NONE, Kind.CONSTANT, Kind.TABLE):
        kind = raw.kind
    else:
        kind = infer_kind(field)
    details = dict(raw.details)
    if raw.untyped:
        typed = typed_logic(details["logic"], kind, source[1], target[0])
        details |= typed | {"by_domain": typed["by_domain"] or details["by_domain"]}
    return Pair(*source, *target, raw.status, kind, **details)


def _combined(first: Pair, second: Pair) -> Pair:
    """Combine the details of two rows for one pair. Raises ValueError if they contradict."""
    if first.kind is not second.kind:
        raise ValueError
    details: dict[str, Any] = {"by_domain": first.by_domain or second.by_domain}
    for name in DETAILS:
        texts = list(dict.fromkeys(filter(None, (getattr(first, name), getattr(second, name)))))
        if len(texts) < 2 or name in (*NOTES, "join"):
            details[name] = join_notes(texts)
        elif name == "filter":
            details[name] = " AND ".join(f"({text})" for text in texts)
        else:
            raise ValueError
    return replace(first, **details)


def _remedy(name: str, known: Spellings) -> str:
    nearest = known.nearest(name)
    return f"Did you mean {nearest}?" if nearest else "Correct the name, or remove the pair."
