"""Labelled sources as batches of tables for the network to learn from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from omopmap.matching.lexicon import Lexicon
from omopmap.matching.texts import WINDOW, table_texts
from omopmap.schema.cdm import Cdm
from omopmap.schema.dictionary import Column, Table
from omopmap.schema.labelled import LabelledSource
from omopmap.schema.series import series_labels
from omopmap.training.labels import Labels, pair_labels
from omopmap.training.matcher.augmentation import augment_table
from omopmap_models.smat.tokens import Ints, Text

_SERIES_MEMBERS = 2
"""How many of a series (`dx1` to `dx25`) are kept, so that it does not outweigh others."""
_SOURCE_COLUMNS = 250
"""A source with more columns than this is drawn from no more often than one of this size."""


@dataclass(frozen=True)
class LabelledTable:
    """One source table, its (columns, fields) labels, and its weight when tables are drawn."""

    table: Table
    labels: Labels
    weight: float


@dataclass(frozen=True)
class TrainingBatch:
    """The rows of one training step: each table's text, followed by its columns' texts.

    A row's `group` is the position of its table's row. A table's row is labelled with every field
    that any of its columns maps to.
    """

    texts: list[Text]
    group: Ints
    labels: Labels


def distinct_columns(columns: Sequence[Column]) -> list[int]:
    """The positions of `columns`, less the later members of each series."""
    seen: Counter[int] = Counter()
    kept = []
    for i, series in enumerate(series_labels(columns)):
        seen[series] += 1
        if seen[series] <= _SERIES_MEMBERS:
            kept.append(i)
    return kept


def without_leaky_descriptions(source: LabelledSource) -> LabelledSource:
    """Remove the column descriptions if having one gives away that a column is mapped."""
    described: dict[bool, list[bool]] = {True: [], False: []}
    for column in source.dictionary.columns:
        described[bool(source.answers.get(column.key))].append(bool(column.description))
    if not all(described.values()) or np.mean(described[True]) - np.mean(described[False]) < 0.3:
        return source
    tables = tuple(
        replace(table, columns=tuple(replace(c, description="") for c in table.columns))
        for table in source.dictionary.tables
    )
    return replace(source, dictionary=replace(source.dictionary, tables=tables))


def labelled_tables(source: LabelledSource, cdm: Cdm) -> list[LabelledTable]:
    source = without_leaky_descriptions(source)
    dictionary, labels = source.dictionary, pair_labels(source, cdm)
    weight = min(1, _SOURCE_COLUMNS / len(distinct_columns(dictionary.columns)))
    examples = []
    for table in dictionary.tables:
        columns = tuple(table.columns[i] for i in distinct_columns(table.columns))
        own = labels[[dictionary.index[column.key] for column in columns]]
        if (own >= 0).any():
            parts = max(1, len(columns) / WINDOW)
            examples.append(LabelledTable(replace(table, columns=columns), own, weight * parts))
    return examples


def draw_batch(
    examples: Sequence[LabelledTable], lexicon: Lexicon, random: Random, *, rows: int, augment: bool
) -> TrainingBatch:
    """About `rows` rows, from tables drawn at random by their weights."""
    cumulative = np.cumsum([example.weight for example in examples]).tolist()
    texts: list[Text] = []
    labels, group = [], []
    while len(texts) < rows:
        example = random.choices(examples, cum_weights=cumulative)[0]
        count = len(example.labels)
        share = random.uniform(0.5, 1) if augment and random.random() < 0.3 else 1
        part = random.sample(range(count), min(WINDOW, max(1, round(count * share))))
        table = replace(example.table, columns=tuple(example.table.columns[i] for i in part))
        group += [len(texts)] * (len(part) + 1)
        texts += table_texts(augment_table(table, lexicon, random) if augment else table, lexicon)
        labels += [example.labels.max(axis=0, keepdims=True), example.labels[part]]
    return TrainingBatch(texts, np.array(group), np.concatenate(labels))
