"""Fixing the routing thresholds, on real sources that no part of the model was fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from omopmap.matching.live import rerank
from omopmap.matching.routing import sureness
from omopmap.matching.scores import NEVER, Floats, Thresholds
from omopmap.matching.structure import Structure
from omopmap.training.evaluation.effort import partly_answered
from omopmap.training.evaluation.measures import AUTO_PRECISION, NOTHING_PRECISION
from omopmap.training.matcher.calibrating import Case

UNPROVEN = Thresholds(proposed=0.3, auto=NEVER, settled=NEVER, nothing=NEVER)
"""Invented sources cannot vouch for a precision: without real ones, nothing is settled unasked."""

_SHARES_KNOWN = 0, 0.1, 0.3
"""Thresholds also route re-ranked scores, so they must hold at each stage of a review."""
_STEPS = np.arange(1, 200) / 200
_FEWEST = 20

Claims = tuple[Floats, NDArray[np.bool_], Floats]
"""One source's probabilities, whether each claim is right, and its weight."""


def _above(claims: Sequence[Claims]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """(sources, steps) twice: the weight of the right claims, and of all, that reach each step."""

    def tally(probability: Floats, weight: Floats) -> NDArray[np.float64]:
        counts, _ = np.histogram(probability, [*_STEPS, NEVER], weights=weight.astype(float))
        return counts[::-1].cumsum()[::-1]

    right = np.array([tally(p, weight * true) for p, true, weight in claims])
    return right, np.array([tally(p, weight) for p, _, weight in claims])


def least_safe(stages: Sequence[Sequence[Claims]], precision: float) -> float:
    """The lowest threshold whose claims were that precise, by a standard error between sources.

    That must hold at every stage that has enough such claims to tell, and one must have. It is
    never below `precision`, so that no claim gets in on the strength of surer ones.
    """
    told, passed = [], []
    for right, made in map(_above, stages):
        total = np.maximum(made.sum(axis=0), 1e-9)
        measured = right.sum(axis=0) / total
        error = np.sqrt(((right - measured * made) ** 2).sum(axis=0)) / total
        told.append(total >= _FEWEST)
        passed.append(measured - error >= precision)
    safe = np.any(told, axis=0) & np.all(passed, axis=0, where=np.array(told))
    return float(_STEPS[safe & (precision <= _STEPS)].min(initial=NEVER))


def best_f1(claims: Sequence[Claims]) -> float:
    """The threshold with the best mean F1."""
    right, made = _above(claims)
    true = np.array([(weight * true).sum() for _, true, weight in claims])
    return float(_STEPS[(2 * right / (made + true[:, None])).mean(axis=0).argmax()])


@dataclass(frozen=True)
class _Open:
    """A source's open columns at one stage of a review."""

    probability: Floats
    none: Floats
    true: NDArray[np.bool_]
    weight: Floats

    def pairs(self) -> Claims:
        return self.probability, self.true, np.broadcast_to(self.weight[:, None], self.true.shape)

    def nothing(self) -> Claims:
        return self.none, self.true.sum(axis=1) == 0, self.weight

    def whole_answers(self, auto: float) -> Claims:
        right = ((self.probability >= auto) == self.true).all(axis=1)
        return sureness(self.probability, auto), right, self.weight


def fix_thresholds(fitted: Sequence[tuple[Case, Structure]]) -> Thresholds:
    if not fitted:
        return UNPROVEN
    random = np.random.default_rng(0)
    stages: list[list[_Open]] = [[] for _ in _SHARES_KNOWN]
    for case, structure in fitted:
        scores = structure.calibrate(case.evidence, "", UNPROVEN)
        for stage, share in zip(stages, _SHARES_KNOWN, strict=True):
            known, rows = partly_answered(scores, case.labels, share, random)
            live, true = rerank(scores, known), case.labels[rows] == 1
            stage.append(
                _Open(live.probability[rows], live.nothing[rows], true, case.weight[rows, 0])
            )
    pairs = [[source.pairs() for source in stage] for stage in stages]
    auto = least_safe(pairs, AUTO_PRECISION)
    wholes = [[source.whole_answers(auto) for source in stage] for stage in stages]
    nothing = [[source.nothing() for source in stage] for stage in stages]
    return Thresholds(
        best_f1(pairs[0]),
        auto,
        least_safe(wholes, AUTO_PRECISION),
        least_safe(nothing, NOTHING_PRECISION),
    )
