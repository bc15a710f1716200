"""Wide tables, where each of many columns is a measurement or an observation of its own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from omopmap.matching.scores import Scores
from omopmap.schema.datatypes import Datatype, classify
from omopmap.schema.decision import Target
from omopmap.schema.dictionary import Column
from omopmap.schema.mapping import Kind, sql_text

INTO = ("measurement", "observation")
FEWEST = 2
"""How many columns must hold results. A long table has one, beside its code and the like."""
MANY = 5
"""From this many, columns that the matcher takes for codes or texts count as results too."""


@dataclass(frozen=True, slots=True)
class Wide:
    """Columns that are each a measurement or an observation of their own."""

    into: str
    """The CDM table that they feed: one of `INTO`."""
    columns: tuple[int, ...]
    """The columns' positions."""


def find_wide(scores: Scores, columns: Sequence[int]) -> Wide | None:
    """The open `columns` that the matcher takes for results, if there are enough of them."""
    cdm, results, numbers = scores.cdm, {}, 0
    for i in columns:
        field = cdm.fields[int(np.argmax(scores.probability[i]))]
        pattern = rf"value_|{field.table}_(concept|source)"
        if field.table in INTO and re.match(pattern, field.name):
            results[i] = field.table
            datatype = classify(scores.dictionary.columns[i].type)
            numbers += datatype is Datatype.NUMBER or field.name == "value_as_number"
    if numbers < FEWEST and len(results) < MANY:
        return None
    return Wide(max(INTO, key=list(results.values()).count), tuple(results))


def wide_targets(column: Column, into: str) -> tuple[Target, ...]:
    """The targets of one such column: the field for its value, then its concept and its name."""
    if classify(column.type).numeric:
        value = "value_as_number"
    else:
        value = "value_as_string" if into == "observation" else "value_source_value"
    group = column.name
    return (
        Target(into, value, Kind.COPY, group=group),
        Target(into, f"{into}_concept_id", Kind.DERIVED, group=group),
        Target(into, f"{into}_source_value", Kind.DERIVED, group=group, expression=sql_text(group)),
    )
