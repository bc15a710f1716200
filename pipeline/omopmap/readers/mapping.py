"""Reading an existing mapping, and checking it against a dictionary and the CDM."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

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
from omopmap.schema.mapping import Kind, Pair, Status, infer_kind
from omopmap.schema.names import Key, key


def read_mapping(
    path: Path | str, dictionary: Dictionary, cdm: Cdm, *, trust: bool = False
) -> list[Pair]:
    """The pairs of a CSV file, a workbook or a Rabbit-in-a-Hat specification.

    They come in the spelling of `dictionary` and `cdm`, and keep their status; where the file has
    none, that is `reviewed`. Arrows of a specification that are not marked complete are `proposed`
    unless `trust` is set. InputError has every row that names an unknown column or field.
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
        pairs: dict[tuple[Key, Key, str], Pair] = {}
        settled: dict[Key, Pair] = {}
        for claim in claims:
            faults = len(self.findings.faults)
            column, field = self._column(claim), self._field(claim)
            if len(self.findings.faults) > faults:
                continue
            pair = _pair(claim, column, field)
            identity = (pair.source, pair.target, pair.group)
            if identity not in pairs or pairs[identity].status is not Status.REVIEWED:
                pairs[identity] = pair
            if column and pair.status is Status.REVIEWED:
                other = settled.setdefault(column.key, pair)
                if bool(other.target_column) != bool(field):
                    name = f"{column.table}.{column.name}"
                    problem = f"{name} is said to feed a field, and also to map to nothing."
                    self._fault(claim, problem, "Delete the row that is wrong.")
        return list(pairs.values())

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


def _pair(claim: Claim, column: Column | None, field: Field | None) -> Pair:
    kind = claim.kind if claim.kind not in (None, Kind.NONE, Kind.CONSTANT) else None
    return Pair(
        column.table if column else "",
        column.name if column else "",
        field.table if field else "",
        field.name if field else "",
        claim.status,
        Kind.CONSTANT if column is None else (field and kind) or infer_kind(field),
        **claim.details,
    )


def _remedy(name: str, known: Spellings) -> str:
    nearest = known.nearest(name)
    return f"Did you mean {nearest}?" if nearest else "Correct the name, or remove the pair."
