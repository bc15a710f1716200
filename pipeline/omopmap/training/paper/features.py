"""Features of each pair of OMAP's grid, from the matcher and from similar labelled pairs."""

import re
from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from omopmap.matching.arrays import sigmoid
from omopmap.matching.lexicon import load_lexicon
from omopmap.matching.roles import role_of
from omopmap.matching.scores import Floats, Scores
from omopmap.schema.catalogue import translate
from omopmap.training.paper.pairs import Omap, Part

_TINY = 1e-4
_SPELLING = re.compile(r"(_source)?_(concept_id|value|id)$|time$")


def _same(values: Sequence[object]) -> Floats:
    return np.array([[a == b for b in values] for a in values], np.float32)


def _spelling_similarity(texts: Sequence[str]) -> Floats:
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4)).fit_transform(texts)
    return np.asarray((grams @ grams.T).toarray(), np.float32)


def _without_self(similarity: Floats) -> Floats:
    return np.asarray(similarity * (1 - np.eye(len(similarity))), np.float32)


class PairFeatures:
    """Features from the matcher's scores and from each pair's neighbours.

    A neighbour has a similar column and a similar field. Each way of comparing columns is
    combined with each way of comparing fields.
    """

    def __init__(self, omap: Omap, scores: Scores) -> None:
        columns, fields = omap.dictionary.columns, omap.cdm.fields
        names = [translate(field.key, scores.cdm) for field in fields]
        at = [scores.cdm.index[name] if name else 0 for name in names]
        scored = np.array([name is not None for name in names])
        self._probability = scores.probability[:, at] * scored
        roles = [role_of(field) for field in fields]
        role_probability = sigmoid(scores.roles)
        feeds = scores.feeds[omap.dictionary.table_of][:, scores.cdm.table_of][:, at]
        self._matcher = [
            self._probability,
            self._probability / (self._probability.max(axis=1, keepdims=True) + _TINY),
            self._probability / (self._probability.max(axis=0, keepdims=True) + _TINY),
            feeds * scored,
            role_probability[:, roles],
            1 - scores.nothing[:, None],
        ]

        lexicon = load_lexicon()
        words = [lexicon.spell_out(column.name) for column in columns]
        self._columns = [
            np.eye(len(columns), dtype=np.float32),
            _without_self(_same(omap.dictionary.table_of)),
            _without_self(_spelling_similarity(words) ** 3),
            _without_self(_spelling_similarity([c.description or c.name for c in columns]) ** 3),
            _without_self(np.maximum(scores.vectors @ scores.vectors.T, 0) ** 8),
            _without_self(role_probability @ role_probability.T),
        ]
        table = _same(omap.cdm.table_of)
        self._fields = [
            np.eye(len(fields), dtype=np.float32),
            _without_self(table),
            _without_self(table * _same([_SPELLING.sub("", field.name) for field in fields])),
            _without_self(table * _same(roles)),
            (1 - table) * _same(roles),
            (1 - table) * _same(roles) * _same([f.name.split("_")[-1] for f in fields]),
        ]

    def features(self, known: Part) -> Floats:
        """(columns, fields, features), given the labels of `known` pairs only.

        Each kind of neighbour gives its matches as a count, as a share, and over the number that
        the matcher expected.
        """
        matches, seen = known.matches.astype(np.float32), known.pairs.astype(np.float32)
        features = [np.log(np.broadcast_to(m, matches.shape) + _TINY) for m in self._matcher]
        for columns in self._columns:
            for fields in self._fields:
                found = columns @ matches @ fields
                features.append(np.log(found + 0.05))
                features.append(found / (columns @ seen @ fields + 0.2))
                features.append(
                    np.log((found + 0.3) / (columns @ (seen * self._probability) @ fields + 0.3))
                )
        return np.stack(features, axis=-1, dtype=np.float32)
