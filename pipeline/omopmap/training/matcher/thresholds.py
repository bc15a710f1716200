"""Choosing the routing thresholds, on real sources that no part of the model was fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from omopmap.matching.live import rerank
from omopmap.matching.routing import sureness
from omopmap.matching.scores import NEVER, Floats, Scores, Thresholds
from omopmap.training.evaluation.effort import partly_answered
from omopmap.training.evaluation.measures import AUTO_PRECISION, NOTHING_PRECISION
from omopmap.training.matcher.calibrating import Case

UNPROVEN = Thresholds(proposed=0.3, auto=NEVER, settled=NEVER, nothing=NEVER)
"""The thresholds when no real source can be measured: nothing is settled without review."""

_SHARES_KNOWN = 0, 0.1, 0.3
"""The shares of columns answered at the stages of review where the thresholds must hold."""
_STEPS = np.arange(1, 200) / 200
_FEWEST = 20

Predictions = tuple[Floats, NDArray[np.bool_], Floats]
"""One source's predictions: their probabilities, whether each is right, and their weights."""


def _above(predictions: Sequence[Predictions]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Sum the weights of the right predictions, and of all, at or above each threshold.

    Both results are shaped (sources, thresholds).
    """

    def tally(probability: Floats, weight: Floats) -> NDArray[np.float64]:
        counts, _ = np.histogram(probability, [*_STEPS, NEVER], weights=weight.astype(float))
        return counts[::-1].cumsum()[::-1]

    right = np.array([tally(p, weight * true) for p, true, weight in predictions])
    return right, np.array([tally(p, weight) for p, _, weight in predictions])


def lowest_safe_threshold(stages: Sequence[Sequence[Predictions]], precision: float) -> float:
    """Return the lowest threshold whose predictions reach `precision`, or NEVER if none does.

    Measured precision, less one standard error between sources, must reach it at every stage that
    has enough predictions, and at least one stage must have enough. The threshold is never below
    `precision`, so that weak predictions cannot pass by being averaged with surer ones.
    """
    enough, passed = [], []
    for right, made in map(_above, stages):
        total = np.maximum(made.sum(axis=0), 1e-9)
        measured = right.sum(axis=0) / total
        error = np.sqrt(((right - measured * made) ** 2).sum(axis=0)) / total
        enough.append(total >= _FEWEST)
        passed.append(measured - error >= precision)
    safe = np.any(enough, axis=0) & np.all(passed, axis=0, where=np.array(enough))
    return float(_STEPS[safe & (precision <= _STEPS)].min(initial=NEVER))


def best_f1(predictions: Sequence[Predictions]) -> float:
    """The threshold with the best mean F1."""
    right, made = _above(predictions)
    true = np.array([(weight * true).sum() for _, true, weight in predictions])
    return float(_STEPS[(2 * right / (made + true[:, None])).mean(axis=0).argmax()])


@dataclass(frozen=True)
class _Open:
    """A source's open columns at one stage of a review."""

    probability: Floats
    none: Floats
    true: NDArray[np.bool_]
    weight: Floats

    def pairs(self) -> Predictions:
        return self.probability, self.true, np.broadcast_to(self.weight[:, None], self.true.shape)

    def nothing(self) -> Predictions:
        return self.none, self.true.sum(axis=1) == 0, self.weight

    def whole_answers(self, auto: float) -> Predictions:
        right = ((self.probability >= auto) == self.true).all(axis=1)
        return sureness(self.probability, auto), right, self.weight


def fix_thresholds(fitted: Sequence[tuple[Case, Scores]]) -> Thresholds:
    """Choose the thresholds from scores that were calibrated without each case's family."""
    random = np.random.default_rng(0)
    stages: list[list[_Open]] = [[] for _ in _SHARES_KNOWN]
    for case, scores in fitted:
        for stage, share in zip(stages, _SHARES_KNOWN, strict=True):
            known, rows = partly_answered(scores, case.labels, share, random)
            live, true = rerank(scores, known), case.labels[rows] == 1
            stage.append(
                _Open(live.probability[rows], live.nothing[rows], true, case.weight[rows, 0])
            )
    pairs = [[source.pairs() for source in stage] for stage in stages]
    auto = lowest_safe_threshold(pairs, AUTO_PRECISION)
    wholes = [[source.whole_answers(auto) for source in stage] for stage in stages]
    nothing = [[source.nothing() for source in stage] for stage in stages]
    return Thresholds(
        best_f1(pairs[0]),
        auto,
        lowest_safe_threshold(wholes, AUTO_PRECISION),
        lowest_safe_threshold(nothing, NOTHING_PRECISION),
    )
