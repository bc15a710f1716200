"""Finding the names of standard concepts, by their words or by their meaning."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from omopmap.schema.codes import Allowed
from omopmap.vocabulary.kinds import Ints, NameKinds
from omopmap.vocabulary.parts import IndexParts, IndexTables
from omopmap.vocabulary.vectors import Floats, NameVectors
from omopmap.vocabulary.word_search import WordSearch
from omopmap_models.names.encoder import NameEncoder

_TEXTS = "SELECT row, text FROM json_each(?) AS j CROSS JOIN names ON row = j.value"


class NameIndex:
    """A row for each name of a valid standard concept.

    A name is the concept's own, a synonym, a unit's code, or that of a concept that maps to it.
    A search gives each concept at most once, by its best name.
    """

    def __init__(self, parts: IndexParts, tables: IndexTables, encoder: NameEncoder) -> None:
        self.encoder = encoder
        self._tables = tables
        self._kinds = NameKinds(parts.tables, tables)
        self._words = WordSearch(parts.words, self._kinds)
        self._vectors = NameVectors(parts.vectors, self._kinds, encoder)

    def __len__(self) -> int:
        return len(self._kinds.concept_ids)

    @property
    def stored(self) -> int:
        """How many rows, from the first on, have a stored vector."""
        return self._kinds.stored

    @property
    def domains(self) -> list[str]:
        """The domains that have names."""
        return sorted({each.domain for each in self._kinds.ranges})

    def matching(self, texts: Sequence[str], allowed: Allowed, top: int) -> Ints:
        """For each text, the `top` rows that share most with its words, best first, padded with -1.

        Misspelt, clipped and run-together words match too.
        """
        search = partial(self._words.search, allowed=allowed, top=top)
        if not self._words.is_large:
            return _padded(list(map(search, texts)), top)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return _padded(list(pool.map(search, texts)), top)

    def nearest(self, vectors: Floats, allowed: Allowed, top: int) -> Ints:
        """For each vector, the `top` rows with the closest stored vectors, padded with -1."""
        return _padded(self._vectors.nearest(vectors, allowed, top), top)

    def vectors(self, rows: ArrayLike) -> Floats:
        """The rows' vectors. Those that are not stored are encoded now, and cached."""
        return self._vectors.of(np.asarray(rows, np.int64), self.texts)

    def texts(self, rows: ArrayLike) -> list[str]:
        """The rows' names, in a flat list. Padding gives ""."""
        wanted = np.ravel(rows).tolist()
        found = dict(self._tables.rows(_TEXTS, json.dumps(sorted(set(wanted)))))
        return [found.get(row, "") for row in wanted]

    def concept_ids(self, rows: ArrayLike) -> Ints:
        """The rows' standard concepts. Padding gives -1."""
        rows = np.asarray(rows, np.int64)
        ids = np.full(rows.shape, -1)
        ids[rows >= 0] = self._kinds.concept_ids[rows[rows >= 0]]
        return ids

    def rows_of(self, concept_ids: Sequence[int]) -> Ints:
        """The row of each standard concept's own name, or -1."""
        query = "SELECT c.id, row FROM json_each(?) AS j CROSS JOIN concepts AS c ON c.id = j.value"
        found = dict(self._tables.rows(query, json.dumps(list(map(int, concept_ids)))))
        return np.array([found.get(concept, -1) for concept in concept_ids], np.int64)

    def idf(self, words: Sequence[str]) -> Floats:
        """How rare each word from `split_words` is among the names, as BM25 weighs it."""
        return np.array([self._words.idf(word) for word in words], np.float32)


def _padded(found: Sequence[Sequence[int]], top: int) -> Ints:
    rows = np.full((len(found), top), -1)
    for position, own in enumerate(found):
        rows[position, : len(own)] = own
    return rows
