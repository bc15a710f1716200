"""Value rows as a values file, as Usagi's CSV, and as `source_to_concept_map`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import fields

from omopmap.errors import OmopmapError
from omopmap.exports.delimited import decimal, delimited
from omopmap.exports.specification import grouped
from omopmap.readers.formulas import guard
from omopmap.schema.mapping import Status
from omopmap.schema.values import (
    MAIN,
    SOURCE_CODE_LENGTH,
    USAGI_TYPES,
    ValueRow,
    source_vocabulary_id,
)

VALUE_COLUMNS = (
    *("source_table", "source_column", "code", "concept_id", "concept_field", "status", "name"),
    *("concept_name", "domain", "vocabulary", "makes_row", "context", "frequency", "probability"),
    *("comment", "decided_by", "decided_at"),
)
_ADDED = ("source_table", "source_column", "concept_field", "makes_row", "context")
"""The columns of a values file that Usagi keeps as additional information."""
_USAGI_STATUSES = {Status.REVIEWED: "APPROVED", Status.DISPUTED: "FLAGGED"}
_STCM = (
    *("source_code", "source_concept_id", "source_vocabulary_id", "source_code_description"),
    *("target_concept_id", "target_vocabulary_id", "valid_start_date", "valid_end_date"),
    "invalid_reason",
)
_DESCRIPTION_LENGTH = 255
_SIGNED = re.compile(r"[+-][0-9]+(\.[0-9]+)?|[-+/]+(ve)?")


def value_cells(row: ValueRow) -> dict[str, str]:
    """The row as text, under each of `VALUE_COLUMNS`."""
    cells = {field.name: str(getattr(row, field.name)) for field in fields(row)} | {
        "concept_id": str(row.concept_id) if row.concept_id or row.settled else "",
        "concept_field": row.field,
        "makes_row": {True: "yes", False: "no", None: ""}[row.makes_row],
        "frequency": "" if row.frequency is None else str(row.frequency),
        "probability": decimal(row.probability),
        "decided_at": row.decided_at.isoformat() if row.decided_at else "",
    }
    return {name: cells[name] for name in VALUE_COLUMNS}


def values_csv(rows: Iterable[ValueRow], release: str = "") -> bytes:
    """Write a values file, which holds all that the rows say, and any `release` they are of."""
    lines = (value_cells(row).values() for row in rows)
    return delimited(VALUE_COLUMNS, lines, last=("release", release) if release else None)


def usagi_csv(rows: Iterable[ValueRow], release: str = "") -> bytes:
    """Write a file that Usagi 1.4.3 opens. Only what a person settled is approved."""
    header = (
        *("sourceCode", "sourceName", "sourceFrequency", "sourceAutoAssignedConceptIds"),
        *(f"ADD_INFO:{name}" for name in _ADDED),
        *("matchScore", "mappingStatus", "equivalence", "statusSetBy", "statusSetOn", "conceptId"),
        *("conceptName", "domainId", "mappingType", "comment", "createdBy", "createdOn"),
        "assignedReviewer",
    )
    # Usagi reads a line at a time, so no cell may have a line break.
    lines = ([" ".join(cell.splitlines()) for cell in row] for row in _usagi_rows(rows))
    last = ("ADD_INFO:release", release) if release else None
    return delimited(header, lines, guard=_guard_formulas, last=last)


def _usagi_rows(rows: Iterable[ValueRow]) -> Iterator[list[str]]:
    """Yield the rows of each code together, as Usagi needs them."""
    used = (row for row in rows if row.status is not Status.REJECTED)
    codes = grouped(used, lambda row: (row.source, row.code, MAIN if row.is_beside else row.field))
    above = None
    for (*_, field), own in codes.items():
        # Usagi has one status for a code, so guesses cannot stand beside its decisions.
        own = [row for row in own if row.status is Status.REVIEWED] or _best_guesses(own)
        first = own[0]
        code = first.code or first.source_column
        name = first.name or code  # Usagi searches by the name.
        if (code, name) == above:  # Usagi would take the two for one code.
            name = f"{name} [{first.source_column} {field}]"
        above = code, name
        added = value_cells(first) | {"concept_field": "" if field == MAIN else field}
        for row in own:
            at = str(round(row.decided_at.timestamp() * 1000)) if row.decided_at else "0"
            yield [
                *(code, name, str(-1 if first.frequency is None else first.frequency), ""),
                *(added[each] for each in _ADDED),
                f"{first.probability or 0:.2f}",
                _USAGI_STATUSES.get(first.status, "UNCHECKED"),
                "UNMATCHED" if row.settled and not row.concept_id else "UNREVIEWED",
                *(row.decided_by, at, str(row.concept_id), row.concept_name, row.domain),
                USAGI_TYPES.get(row.field, USAGI_TYPES[MAIN]),
                *(row.comment, row.decided_by if row.settled else "<auto>", at, ""),
            ]


def _best_guesses(rows: list[ValueRow]) -> list[ValueRow]:
    """Keep each field's likeliest guess: in Usagi, a code maps to all of its rows at once."""
    by_field = grouped(rows, lambda row: row.field).values()
    best = {own[0].field: max(row.probability or 0 for row in own) for own in by_field}
    return [row for row in rows if (row.probability or 0) == best[row.field]]


def stcm_csv(rows: Iterable[ValueRow], source_vocabulary: str = "local") -> bytes:
    """Write the settled rows for the CDM's table `source_to_concept_map`.

    `source_vocabulary` names the codes of rows that have no column. Raises OmopmapError for a code
    that the table cannot hold.
    """
    lines: dict[tuple[str, ...], list[str]] = {}
    whole: dict[tuple[str, str], str] = {}
    for row in (row for row in rows if row.settled):
        column = row.source_column or source_vocabulary
        vocabulary = source_vocabulary_id(row.source_table, column, row.field)
        code = row.code or column
        short = code[:SOURCE_CODE_LENGTH]
        if whole.setdefault((vocabulary, short), code) != code or len(code) > _DESCRIPTION_LENGTH:
            raise OmopmapError(
                f"A code of {column} is too long for source_to_concept_map, which tells codes "
                f"apart by {SOURCE_CODE_LENGTH} characters. Export as values or usagi instead."
            )
        concept = row.concept_id if row.makes_row is not False else 0
        lines[short, vocabulary, str(concept)] = [
            *(short, "0", vocabulary, row.name[:_DESCRIPTION_LENGTH] if short == code else code),
            *(str(concept), (concept and row.vocabulary) or "None", "1970-01-01", "2099-12-31", ""),
        ]
    return delimited(_STCM, lines.values(), guard=_guard_formulas)


def _guard_formulas(text: str) -> str:
    """Guard formulas, but not codes such as `-9` and `++`, which other programs must match."""
    return text if _SIGNED.fullmatch(text) else guard(text)
