"""Labelled sources in the form that training draws and alters them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.labelled import LabelledSource
from omopmap.schema.names import Key
from omopmap.schema.series import SHORTEST, series_labels

_USUAL_COLUMNS, _MOST_COLUMNS = 120, 500
"""A source is drawn more often the more columns it has, up to the second of these."""


class LabelledColumn(NamedTuple):
    column: Column
    fields: frozenset[Key] | None = frozenset()
    """The fields that it maps to; None if that is unknown."""

    def having(self, **changes: object) -> "LabelledColumn":
        """The same answer, for the column with some of its attributes changed."""
        return LabelledColumn(replace(self.column, **changes), self.fields)  # type: ignore[arg-type]


@dataclass(frozen=True)
class LabelledTable:
    name: str
    columns: Sequence[LabelledColumn]
    description: str = ""


def dictionary_of(tables: Iterable[LabelledTable]) -> Dictionary:
    """The tables as a dictionary. Unlike one that was read, it may repeat a name."""
    return Dictionary(
        tuple(
            Table(t.name, tuple(replace(c, table=t.name) for c, _ in t.columns), t.description)
            for t in tables
        )
    )


def _distinct_columns(columns: Sequence[Column]) -> list[Column]:
    """`columns`, with each series (`dx1` to `dx25`) cut short so that it outweighs no others."""
    seen: Counter[int] = Counter()
    kept = []
    for column, series in zip(columns, series_labels(columns), strict=True):
        seen[series] += 1
        if seen[series] <= SHORTEST:
            kept.append(column)
    return kept


def _descriptions_leak(source: LabelledSource) -> bool:
    """Whether having a description gives away that a column is mapped."""
    described: dict[bool, list[bool]] = {True: [], False: []}
    for column in source.dictionary.columns:
        described[bool(source.answers.get(column.key))].append(bool(column.description))
    mapped, unmapped = described[True], described[False]
    return bool(mapped and unmapped and np.mean(mapped) - np.mean(unmapped) >= 0.3)


def labelled_tables(source: LabelledSource) -> list[LabelledTable]:
    """The source's tables that have any answer."""
    leak, tables = _descriptions_leak(source), []
    for table in source.dictionary.tables:
        columns = [
            LabelledColumn(replace(c, description="") if leak else c, source.answers.get(c.key))
            for c in _distinct_columns(table.columns)
        ]
        if any(fields is not None for _, fields in columns):
            tables.append(LabelledTable(table.name, columns, table.description))
    return tables


def draw_weight(source: LabelledSource) -> float:
    """How often training draws the source, relative to others."""
    columns = sum(len(table.columns) for table in labelled_tables(source))
    return float(source.weight * (min(columns, _MOST_COLUMNS) / _USUAL_COLUMNS) ** 0.5)
