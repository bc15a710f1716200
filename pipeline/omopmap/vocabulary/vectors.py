"""The names' vectors: those stored by indexing, and those encoded since."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from omopmap.schema.codes import Allowed
from omopmap.vocabulary.kinds import Ints, NameKinds
from omopmap_models.names.encoder import NameEncoder

Floats = NDArray[np.float32]
STORED = "stored.npy"
_MOST_SCORES = 16_000_000
_GROUP = 32
_CACHED = "SELECT row, vector FROM json_each(?) AS j CROSS JOIN vectors ON row = j.value"


class NameVectors:
    """Searches the stored vectors exactly, by matrix products."""

    def __init__(self, folder: Path, kinds: NameKinds, encoder: NameEncoder) -> None:
        self._stored: Floats = np.asarray(np.load(folder / STORED, mmap_mode="r"))
        self._cache, self._kinds, self._encoder = folder / "more.sqlite", kinds, encoder

    def nearest(self, vectors: Floats, allowed: Allowed, top: int) -> list[list[int]]:
        """For each vector, the closest row of each of the `top` closest concepts."""
        spans = self._spans(allowed)
        if not spans or top < 1:
            return [[] for _ in vectors]
        rows = np.concatenate([np.arange(start, stop) for start, stop in spans])
        at_once, found = max(_MOST_SCORES // len(rows), 1), []
        for first in range(0, len(vectors), at_once):
            scores = self._scores(np.asarray(vectors[first : first + at_once], np.float32), spans)
            for query, best in enumerate(_largest(scores, min(2 * top, len(rows)))):
                own = self._kinds.one_per_concept(rows[best].tolist())
                while len(own) < top and len(best) < len(rows):
                    (best,) = _largest(scores[:, query, None], min(8 * len(best), len(rows)))
                    own = self._kinds.one_per_concept(rows[best].tolist())
                found.append(own[:top])
        return found

    def _spans(self, allowed: Allowed) -> list[list[int]]:
        """The allowed ranges of stored rows, with neighbours joined."""
        spans: list[list[int]] = []
        for each in self._kinds.within(allowed):
            if each.stored and spans and spans[-1][1] == each.start:
                spans[-1][1] = each.stop
            elif each.stored:
                spans.append([each.start, each.stop])
        return spans

    def _scores(self, vectors: Floats, spans: list[list[int]]) -> Floats:
        """A column of cosines for each vector, padded to a whole number of groups."""
        count, at = sum(stop - start for start, stop in spans), 0
        scores = np.empty((count + -count % _GROUP, len(vectors)), np.float32)
        scores[count:] = -np.inf
        for start, stop in spans:
            np.matmul(self._stored[start:stop], vectors.T, out=scores[at : at + stop - start])
            at += stop - start
        return scores

    def of(self, rows: Ints, texts: Callable[[list[int]], list[str]]) -> Floats:
        """The rows' vectors, and zeros for padding."""
        vectors = np.zeros((*rows.shape, self._stored.shape[1]), np.float32)
        stored, later = (rows >= 0) & (rows < len(self._stored)), rows >= len(self._stored)
        vectors[stored] = self._stored[rows[stored]]
        if later.any():
            wanted = rows[later].tolist()
            found = self._cached(sorted(set(wanted)))
            if new := sorted(set(wanted) - found.keys()):
                encoded = self._encoder.encode(texts(new)).astype(np.float16)
                found |= self._keep(dict(zip(new, map(np.ndarray.tobytes, encoded), strict=True)))
            vectors[later] = [np.frombuffer(found[row], np.float16) for row in wanted]
        return vectors

    # The cache only saves time, so one that is busy, full or read-only is passed over.
    def _cached(self, rows: list[int]) -> dict[int, bytes]:
        with suppress(sqlite3.Error), closing(sqlite3.connect(self._cache, timeout=0.05)) as cache:
            return dict(cache.execute(_CACHED, [json.dumps(rows)]))
        return {}

    def _keep(self, vectors: dict[int, bytes]) -> dict[int, bytes]:
        with suppress(sqlite3.Error), closing(sqlite3.connect(self._cache, timeout=0.05)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (row INTEGER PRIMARY KEY, vector)")
            cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors.items())
            cache.commit()
        return vectors


def _largest(scores: Floats, count: int) -> Ints:
    """For each column, the positions of its `count` largest scores, largest first.

    They all lie in the `count` groups with the largest maxima, so only those are sorted.
    """
    maxima = np.ascontiguousarray(scores.reshape(-1, _GROUP, scores.shape[1]).max(axis=1).T)
    groups = np.sort(_largest_unsorted(maxima, count), axis=1)
    positions = (groups[:, :, None] * _GROUP + np.arange(_GROUP)).reshape(len(maxima), -1)
    values = scores[positions, np.arange(len(maxima))[:, None]]
    best = np.sort(_largest_unsorted(values, count), axis=1)
    order = np.argsort(-np.take_along_axis(values, best, 1), axis=1, kind="stable")
    return np.take_along_axis(positions, np.take_along_axis(best, order, 1), 1)


def _largest_unsorted(values: Floats, count: int) -> Ints:
    first = max(values.shape[1] - count, 0)
    return np.argpartition(values, first, axis=1)[:, first:]
