"""Fitting the ranker, on lists that their encoder never saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from omopmap.coding.answers import ListAnswers
from omopmap.coding.features import CandidatePairs
from omopmap.coding.ranker import Ranker
from omopmap.coding.ranking import rank
from omopmap.coding.shortlists import EMPTY, score
from omopmap.matching.arrays import logit
from omopmap.matching.perceptron import Perceptron
from omopmap.schema.codes import Concept
from omopmap.training.perceptrons import SlotGrids, fit_perceptron

_REAL_CODE, _REAL_LIST = 4, 500
"""A real code weighs as much as this many invented ones, and a real list at most this many."""
_SHARE_LACKING = 0.3
"""The share of codes whose right concept a small vocabulary lacks."""
_SHARES_ANSWERED = (0.02, 0.08, 0.2, 0.5)


@dataclass(frozen=True)
class ComparedList:
    """A labelled list beside its candidates."""

    comparison: CandidatePairs
    right: list[list[Concept]]
    real: bool

    @property
    def weight(self) -> float:
        """Each code's weight. No one list's habits may outweigh the others'."""
        return min(_REAL_CODE, _REAL_LIST / len(self.right)) if self.real else 1.0

    def answers(self, share: float, chance: Random) -> dict[str, list[Concept]]:
        """A simulated steward's answers to a share of the codes, by position."""
        rows = chance.sample(range(len(self.right)), max(1, round(share * len(self.right))))
        return {str(row): [chance.choice(self.right[row])] for row in rows}

    def thinned(self, chance: Random) -> Self:
        """The list with most near, wrong candidates taken away, as in a small vocabulary."""
        found = self.comparison.found
        draws = np.random.default_rng(chance.getrandbits(32)).random(found.present.shape)
        far = draws < np.linspace(0, chance.random(), draws.shape[1])
        right = self.flags(range(len(draws)), found.ids)
        kept = found.present & np.where(right, draws[:, :1] > _SHARE_LACKING, far)
        return replace(self, comparison=CandidatePairs(self.comparison.texts, found.only(kept)))

    def flags(self, rows: Sequence[int], ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which of the `ids`, a row for each of `rows`, are right."""
        right = ([concept.id for concept in self.right[row]] for row in rows)
        return np.array([np.isin(own, r) for own, r in zip(ids, right, strict=True)])


def fit_ranker(lists: Sequence[ComparedList], seed: int = 0) -> Ranker:
    """Fit both networks, then calibrate first candidates on the real lists."""
    torch.manual_seed(seed)
    pairs = fit_perceptron([_unanswered(compared) for compared in lists], width=48, epochs=5)
    chance = Random(seed)
    answered = [grids for compared in lists for grids in _answered(compared, pairs, chance)]
    return _calibrated(Ranker(pairs, fit_perceptron(answered, width=24, epochs=4)), lists)


def _unanswered(compared: ComparedList) -> SlotGrids:
    found = compared.comparison.found
    offset = np.where(found.present, np.float32(0), np.float32(EMPTY))
    right = compared.flags(range(len(offset)), found.ids)
    return SlotGrids(compared.comparison.features, offset, right, compared.weight)


def _answered(compared: ComparedList, pairs: Perceptron, chance: Random) -> Iterator[SlotGrids]:
    shortlists = score(compared.comparison, pairs)
    for share in _SHARES_ANSWERED:
        answers = compared.answers(share, chance)
        rows = [row for row in range(len(compared.right)) if str(row) not in answers]
        if len(answers) >= 3:
            evidence = ListAnswers(shortlists, answers).evidence(np.array(rows))
            right = compared.flags(rows, evidence.ids)
            yield SlotGrids(evidence.features, evidence.logits, right, compared.weight)


def _calibrated(ranker: Ranker, lists: Sequence[ComparedList]) -> Ranker:
    chances, hits, weights = [], [], []
    for compared in (compared for compared in lists if compared.real):
        ranking = rank(score(compared.comparison, ranker.pairs), ranker=ranker)
        for row, right in enumerate(compared.right):
            for first in ranking.top(row, 1):
                chances.append(first.probability)
                hits.append(first.concept in right)
                weights.append(compared.weight)
    fit = LogisticRegression().fit(logit(np.array(chances))[:, None], hits, weights)
    return replace(ranker, slope=float(fit.coef_[0, 0]), intercept=float(fit.intercept_[0]))
