"""Fitting the network that guesses a table screen's answers, on simulated reviews.

    python -m omopmap.training.guessing DATA [MODEL]

It is fitted on the validation sources, because the matcher scores those as it would a new source.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray

from omopmap.coding.shortlists import EMPTY
from omopmap.matching.guessing import BASE_LOGIT, BUNDLED_GUESSER
from omopmap.matching.guessing.features import FEATURES, TableEvidence
from omopmap.matching.known import Known
from omopmap.matching.matcher import Matcher
from omopmap.matching.model import BUNDLED
from omopmap.matching.perceptron import Perceptron, to_json
from omopmap.matching.scores import Floats, Scores
from omopmap.review.patterns.series import Series
from omopmap.schema.catalogue import load_cdm
from omopmap.training.labels import Labels, pair_labels
from omopmap.training.perceptrons import SlotGrids, fit_perceptron
from omopmap.training.sources import all_sources, choose

_Example = tuple[Floats, Floats, NDArray[np.bool_]]

_REVIEWS = 3
"""How often each source is reviewed, with its tables in a new order."""
_SLOTS = 24
"""An example keeps the right field and its strongest rivals, this many in all."""
_STRONG = {"logit: field": 1, "logit: slot": 1, "logit: purpose": 1, "chosen: purpose": 4}
_STRONG |= {"took slot: alike": 6, "took slot: spelled alike": 6}
_STRENGTH = np.array([_STRONG.get(name, 0) for name in FEATURES], np.float32)


def fit_guesser(sources: Sequence[tuple[Scores, Labels]], seed: int = 0) -> Perceptron:
    """Fit the network to name each answer's fields, the likeliest first, and then to stop."""
    torch.manual_seed(seed)
    chance, grids = Random(seed), []
    for scores, labels in [*sources] * _REVIEWS:
        features, offset, right = map(np.stack, zip(*_review(scores, labels, chance), strict=True))
        named = dict(zip(FEATURES, np.moveaxis(features, -1, 0), strict=True))
        grids.append(SlotGrids(named, offset, right, 1))
    return fit_perceptron(grids, width=48, epochs=4, decay=0.5)


def _review(scores: Scores, labels: Labels, chance: Random) -> Iterator[_Example]:
    """Yield an example for each field of each answer, and for each stop."""
    dictionary, series = scores.dictionary, Series(scores.dictionary)
    answers: dict[int, frozenset[int]] = {}
    tables: dict[int, frozenset[int]] = {}
    for t in chance.sample(range(len(dictionary.tables)), len(dictionary.tables)):
        own = {
            i: frozenset(np.flatnonzero(labels[i] == 1).tolist())
            for i, table in enumerate(dictionary.table_of)
            if table == t and labels[i].max() >= 0
        }
        tables[t] = frozenset(scores.cdm.table_of[j] for fields in own.values() for j in fields)
        if rows := [i for i in own if tables[t] and series.members(i)[0] == i]:
            evidence = TableEvidence(scores, Known(answers, tables=tables), rows)
            for i in rows:
                fields = sorted(own[i], key=scores.probability[i].__getitem__, reverse=True)
                for n in range(len(fields) + 1):
                    yield _example(evidence, fields[:n], fields[n : n + 1])
                evidence.learn([fields])
        answers |= own


def _example(evidence: TableEvidence, chosen: list[int], wanted: list[int]) -> _Example:
    """The slots' features, the logits that they add to, and which slot is right."""
    features, right = evidence.features(chosen), np.isin(evidence.fields, wanted)
    free = np.flatnonzero(~np.isin(evidence.fields, chosen))
    kept = free[np.argsort(-(features @ _STRENGTH + 100 * right)[free])[:_SLOTS]]
    filled = np.arange(_SLOTS) < len(kept)
    slots = np.resize(kept, _SLOTS)
    offset = np.where(filled, BASE_LOGIT, EMPTY).astype(np.float32)
    return features[slots], offset, right[slots] & filled


if __name__ == "__main__":
    validation = choose(all_sources(Path(sys.argv[1])), ["validation"])
    matcher, cdm = Matcher(Path(sys.argv[2]) if sys.argv[2:] else BUNDLED), load_cdm()
    scored = [
        (matcher.score(s.dictionary, cdm), pair_labels(s, cdm)) for s in validation if s.complete
    ]
    BUNDLED_GUESSER.write_text(to_json(fit_guesser(scored)))
