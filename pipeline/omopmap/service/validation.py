"""Validating what passes between stages, with findings worded in the source's own names."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from omopmap.errors import OmopmapError
from omopmap.matching.scores import Scores
from omopmap.readers.limits import COLUMNS
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.dictionary import Column, Dictionary
from omopmap.schema.labelled import LabelledSource
from omopmap.schema.mapping import Kind, Pair, Status
from omopmap.schema.names import Key
from omopmap_expectations.findings import ValidationRequest
from omopmap_expectations.running import validate

SHOWN = 10
"""How many rows a finding names."""

_REMEDIES = {
    "dictionary": "Correct the dictionary and add it again.",
    "CDM": "Correct the CDM's files.",
    "labels": "Correct the mapping and add it again.",
    "scores": "The model is at fault: roll back to an earlier one, and run the source again.",
    "mapping": "Correct these pairs in the review app, or roll back to an earlier model.",
}


class InvalidDataError(OmopmapError):
    """A table failed its suite, so the stage stopped. Earlier results are as they were."""


def check_dictionary(name: str, dictionary: Dictionary) -> None:
    columns = dictionary.columns
    request = ValidationRequest("dictionary_suite", (COLUMNS,), _named(columns))
    _check(name, "dictionary", request, _labels(columns))


def check_cdm(cdm: Cdm) -> None:
    frame = _named(cdm.fields) | {"type": [field.type for field in cdm.fields]}
    request = ValidationRequest("cdm_suite", (), frame)
    _check(f"CDM {cdm.version}", "CDM", request, _labels(cdm.fields))


def check_labelled(source: LabelledSource) -> None:
    check_dictionary(source.name, source.dictionary)
    ends = [
        (column, field)
        for column, fields in source.answers.items()
        for field in sorted(fields) or [("", "")]
    ]
    frame = _ends(ends, source.dictionary, load_cdm())
    request = ValidationRequest("labels_suite", (), frame)
    _check(source.name, "labels", request, [_arrow(*end) for end in ends])


def check_scores(name: str, scores: Scores) -> None:
    dictionary, grid = scores.dictionary, scores.probability
    if (len(grid), len(scores.feeds)) != (len(dictionary.columns), len(dictionary.tables)):
        raise InvalidDataError(
            f"{name}: the scores are not of this dictionary. {_REMEDIES['scores']}"
        )
    others = scores.roles, scores.vectors, scores.feeds[dictionary.table_of]
    frame = {
        "fields": np.full(len(grid), grid.shape[1]),
        "lowest": grid.min(axis=1),
        "highest": grid.max(axis=1),
        "nothing": scores.nothing,
        "finite": np.all([np.isfinite(array).all(axis=1) for array in others], axis=0),
    }
    request = ValidationRequest("scores_suite", (len(scores.cdm.fields),), frame)
    _check(name, "scores", request, _labels(dictionary.columns))


def check_mapping(name: str, pairs: Sequence[Pair], dictionary: Dictionary, cdm: Cdm) -> None:
    if not pairs:
        return
    pairs = [pair for pair in pairs if pair.source_column or not pair.source_table]
    count = Counter(pair.source for pair in pairs)
    ends = [(pair.source, pair.target) for pair in pairs]
    frame = _ends(ends, dictionary, cdm) | {
        "group": [pair.group for pair in pairs],
        "status": [str(pair.status) for pair in pairs],
        "kind": [str(pair.kind) for pair in pairs],
        "probability": np.array([pair.probability for pair in pairs], float),
        "decided_by": [pair.decided_by for pair in pairs],
        "only_pair": [count[pair.source] == 1 for pair in pairs],
    }
    allowed = list(map(str, Status)), list(map(str, Kind))
    request = ValidationRequest("mapping_suite", allowed, frame)
    _check(name, "mapping", request, [_arrow(*end) for end in ends])


def _check(name: str, table: str, request: ValidationRequest, labels: Sequence[str]) -> None:
    lines = []
    for finding in validate(request):
        rows = ", ".join(f"row {row + 1} ({labels[row]})" for row in finding.rows[:SHOWN])
        more = f" and {len(finding.rows) - SHOWN:,} more" if len(finding.rows) > SHOWN else ""
        place = f", but not so in {rows}{more}" if rows else ""
        lines.append(f"{name}, {table}: expected {finding.expected}{place}.")
    if lines:
        raise InvalidDataError("\n".join([*lines, _REMEDIES[table]]))


def _named(records: Sequence[Column | Field]) -> dict[str, Any]:
    return {
        "table": [record.table for record in records],
        "name": [record.name for record in records],
        "key": [_text(record.key) for record in records],
    }


def _labels(records: Sequence[Column | Field]) -> list[str]:
    return [f"{record.table}.{record.name}" for record in records]


def _ends(ends: Sequence[tuple[Key, Key]], dictionary: Dictionary, cdm: Cdm) -> dict[str, Any]:
    """Build frame columns for each pair's source and target, and for whether they exist.

    Existence is worked out here, because a suite that listed every valid name would be slow.
    """
    return {
        "source": [_text(column) for column, _ in ends],
        "target": [_text(field) for _, field in ends],
        "in_dictionary": [column in dictionary.index or not any(column) for column, _ in ends],
        "in_cdm": [field in cdm.index or not any(field) for _, field in ends],
    }


def _text(name: Key) -> str:
    """Join a table and a name into one string, without a dot, which either may contain."""
    return repr(name) if any(name) else ""


def _arrow(column: Key, field: Key) -> str:
    return " -> ".join(".".join(end) if any(end) else "nothing" for end in (column, field))
