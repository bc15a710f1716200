"""Reading an existing mapping, and checking it against a dictionary and the CDM."""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from omopmap.errors import Fault
from omopmap.readers.document import Document
from omopmap.readers.formats.foreign import refuse_foreign
from omopmap.readers.formats.riah import open_specification
from omopmap.readers.listing import Findings
from omopmap.readers.mappings.arrows import arrow_claims
from omopmap.readers.mappings.claim import Claim
from omopmap.readers.mappings.sheet import sheet_claims
from omopmap.readers.spelling import Spellings
from omopmap.schema.catalogue import translate
from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.dictionary import Column, Dictionary
from omopmap.schema.format1 import typed_logic
from omopmap.schema.mapping import Kind, Pair, Status, infer_kind, join_notes
from omopmap.schema.names import Key, key

_log = logging.getLogger(__name__)
_DELETE = "Delete the row that is wrong."
_MODEL = re.compile(r"model \S+")
"""How a draft signs the rows that the matcher settled."""


def read_mapping(
    path: Path | str, dictionary: Dictionary, cdm: Cdm, *, trust: bool = False
) -> list[Pair]:
    """The pairs of a CSV file, a workbook or a Rabbit-in-a-Hat specification.

    They come in the spelling of `dictionary` and `cdm`, and keep their status; where the file has
    none, that is `reviewed`. Arrows of a specification that are not marked complete are `proposed`
    unless `trust` is set. InputError has every row that names an unknown column or field,
    or whose status is not clear.
    """
    findings = Findings(Document(path))
    refuse_foreign(findings.document)
    specification = open_specification(findings.document)
    claims = (
        arrow_claims(findings, specification, trust) if specification else sheet_claims(findings)
    )
    pairs = _Checker(findings, dictionary, cdm).check(claims)
    findings.raise_faults()
    return pairs


class _Checker:
    def __init__(self, findings: Findings, dictionary: Dictionary, cdm: Cdm) -> None:
        self.findings, self.dictionary, self.cdm = findings, dictionary, cdm
        self.tables = Spellings((table.name for table in dictionary.tables), tables=True)
        self.names = {t.name: Spellings(c.name for c in t.columns) for t in dictionary.tables}
        self.cdm_tables = Spellings((table.name for table in cdm.tables), tables=True)
        counts = Counter(column.key[1] for column in dictionary.columns)
        self.only_table = {c.key[1]: c.table for c in dictionary.columns if counts[c.key[1]] == 1}

    def check(self, claims: Iterable[Claim]) -> list[Pair]:
        pairs: dict[object, Pair] = {}
        reviewed: dict[Key, Pair] = {}
        for claim in claims:
            faults = len(self.findings.faults)
            column, field = self._column(claim), self._field(claim)
            if len(self.findings.faults) > faults:
                continue
            pair = self._without_guessed_details(claim, _pair(claim, column, field), field)
            identity = _identity(pair)
            pairs[identity] = self._merged(claim, pairs.get(identity, pair), pair)
            if column and pair.status is Status.REVIEWED:
                other = reviewed.setdefault(column.key, pair)
                if bool(other.target_column) != bool(field):
                    name = f"{column.table}.{column.name}"
                    problem = f"{name} is said to feed a field, and also to map to nothing."
                    self._fault(claim, problem, _DELETE)
        return list(pairs.values())

    def _without_guessed_details(self, claim: Claim, pair: Pair, field: Field | None) -> Pair:
        """A row that the matcher wrote may have had its target corrected since.

        Its kind and probability were then the old target's. The matcher gives only a field's usual
        kind, so another kind needs logic to count as a person's choice. Once a person has judged
        the row, the matcher's probability and name no longer apply.
        """
        unsigned = not pair.decided_by and pair.decided_at is None and pair.probability is not None
        by_matcher = unsigned or bool(_MODEL.fullmatch(pair.decided_by))
        if not by_matcher or not pair.source_column:
            return pair
        usual, in_sheet = infer_kind(field), claim.row is not None
        corrected = in_sheet and claim.kind not in (None, usual) and not pair.logic
        if corrected and field and pair.kind is not usual:
            problem = f"The kind {pair.kind} seems left from another target, so {usual} is used."
            remedy = "To keep it, fill in logic, or empty probability and decided_by."
            name = self.findings.document.name
            _log.warning("%s", Fault(name, problem, remedy, claim.row, claim.sheet))
        if corrected or pair.status is Status.REVIEWED:
            kind = usual if corrected else pair.kind
            return replace(pair, kind=kind, probability=None, decided_by="", decided_at=None)
        return pair

    def _merged(self, claim: Claim, first: Pair, second: Pair) -> Pair:
        """One row for a pair that stands twice. A person's verdict wins over a guess."""
        statuses = {first.status, second.status}
        if statuses == {Status.REVIEWED, Status.REJECTED}:
            self._fault(claim, "The pair is both reviewed and rejected.", _DELETE)
        elif statuses == {Status.REVIEWED} and first != second:
            if first.kind is not second.kind or (
                not first.source_column and first.expression != second.expression
            ):
                self._fault(claim, "The pair is reviewed twice, with different answers.", _DELETE)
            logic, comment = [first.logic, second.logic], [first.comment, second.comment]
            return replace(first, logic=join_notes(logic), comment=join_notes(comment))
        return first if first.status in (Status.REVIEWED, Status.REJECTED) else second

    def _column(self, claim: Claim) -> Column | None:
        table, name = claim.source
        if not name:
            return None
        table = table or self.tables.find(claim.sheet) or self.only_table.get(name.casefold(), "")
        if not table:
            remedy = "Name its table, in a column headed source_table."
            self._fault(claim, "The source column is in no table, or in several.", remedy)
            return None
        home = self.tables.find(table)
        if home and (found := self.names[home].find(name)):
            return self.dictionary.columns[self.dictionary.index[key(home, found)]]
        if home:
            problem = f"The dictionary's table {home} has no column {name!r}."
            remedy = _remedy(name, self.names[home])
        else:
            problem, remedy = f"The dictionary has no table {table!r}.", _remedy(table, self.tables)
        self._fault(claim, problem, remedy)
        return None

    def _field(self, claim: Claim) -> Field | None:
        table, name = claim.target
        if not name:
            return None
        home = self.cdm_tables.find(table)
        if found := translate(key(home or table, "_".join(name.strip('"').split())), self.cdm):
            return self.cdm.fields[self.cdm.index[found]]
        if home:
            problem = f"CDM {self.cdm.version} has no field {name!r} in {home}."
            remedy = _remedy(name, Spellings(f.name for f in self.cdm.fields if f.table == home))
        else:
            problem = f"CDM {self.cdm.version} has no table {table!r}."
            remedy = _remedy(table, self.cdm_tables)
        self._fault(claim, problem, remedy)
        return None

    def _fault(self, claim: Claim, problem: str, remedy: str) -> None:
        self.findings.fault(problem, remedy, claim.row, claim.sheet)


def _identity(pair: Pair) -> object:
    """What makes two rows the same pair. Each side of a dispute is a row of its own."""
    return pair if pair.status is Status.DISPUTED else (pair.source, pair.target, pair.group)


def _pair(claim: Claim, column: Column | None, field: Field | None) -> Pair:
    kind = claim.kind if claim.kind not in (None, Kind.NONE, Kind.CONSTANT) else None
    details = dict(claim.details)
    if claim.untyped:
        usual = Kind.CONSTANT if column is None else kind
        about = column.name if column else "", field.table if field else ""
        typed = typed_logic(details["logic"], usual or "", *about)
        details |= typed | {"by_domain": typed["by_domain"] or details["by_domain"]}
    return Pair(
        column.table if column else "",
        column.name if column else "",
        field.table if field else "",
        field.name if field else "",
        claim.status,
        Kind.CONSTANT if column is None else (field and kind) or infer_kind(field),
        **details,
    )


def _remedy(name: str, known: Spellings) -> str:
    nearest = known.nearest(name)
    return f"Did you mean {nearest}?" if nearest else "Correct the name, or remove the pair."
