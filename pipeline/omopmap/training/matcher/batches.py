"""Labelled sources as batches for the network to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from omopmap.matching.lexicon import Lexicon
from omopmap.matching.outline import SourceOutline
from omopmap.matching.texts import WINDOW, table_texts
from omopmap.schema.cdm import Cdm
from omopmap.schema.labelled import LabelledSource
from omopmap.training.labels import Labels, answer_labels
from omopmap.training.matcher.augmentation import augment
from omopmap.training.matcher.examples import (
    LabelledTable,
    dictionary_of,
    draw_weight,
    labelled_tables,
)
from omopmap_models.smat.outline import Outline
from omopmap_models.smat.tokens import Ints, Text

_SOURCE_ROWS = 70
"""Tables are taken from one source until they have this many rows."""


@dataclass(frozen=True)
class TrainingBatch:
    """The rows of one training step: each table's text, followed by its columns' texts.

    A table's row is labelled with every field that any of its columns maps to.
    """

    texts: list[Text]
    outline: Outline[NDArray[Any]]
    labels: Labels

    @property
    def group(self) -> Ints:
        """The position of each row's table's row."""
        return self.outline.groups[:, 0]


def _part(tables: Sequence[LabelledTable], rows: int, random: Random) -> list[LabelledTable]:
    """Random tables with about `rows` rows, in their order. A wide one gives a run of columns."""
    chosen = {}
    for t in random.sample(range(len(tables)), len(tables)):
        columns = list(tables[t].columns)
        if len(columns) > WINDOW:
            # The first few columns, where the keys usually are, always stay.
            start = random.randint(3, len(columns) - WINDOW + 3)
            columns = columns[:3] + columns[start : start + WINDOW - 3]
        chosen[t] = replace(tables[t], columns=columns)
        if (rows := rows - len(columns) - 1) <= 0:
            break
    return [chosen[t] for t in sorted(chosen)]


class Batches:
    """Draws batches of whole sources, or of large parts of them."""

    def __init__(self, sources: Sequence[LabelledSource], cdm: Cdm, lexicon: Lexicon) -> None:
        self._cdm, self._lexicon = cdm, lexicon
        self._sources = [(labelled_tables(s), s.labelled_fields) for s in sources]
        self._weights = list(accumulate(map(draw_weight, sources)))

    def draw(self, random: Random, *, rows: int, altered: bool) -> TrainingBatch:
        """At least `rows` rows, augmented if `altered`."""
        texts: list[Text] = []
        outlines, labels = [], []
        while len(texts) < rows:
            tables, considered = random.choices(self._sources, cum_weights=self._weights)[0]
            tables = _part(tables, min(rows, _SOURCE_ROWS), random)
            if altered:
                tables = augment(tables, self._lexicon, random)
            dictionary, start = dictionary_of(tables), len(texts)
            own = SourceOutline(dictionary, self._lexicon).arrays()
            outlines.append(own._replace(groups=own.groups + start, links=own.links + start))
            texts += [t for table in dictionary.tables for t in table_texts(table, self._lexicon)]
            for table in tables:
                answers = answer_labels([c.fields for c in table.columns], self._cdm, considered)
                labels += [answers.max(axis=0, keepdims=True), answers]
        outline = Outline(*map(np.concatenate, zip(*outlines, strict=True)))
        return TrainingBatch(texts, outline, np.concatenate(labels))
