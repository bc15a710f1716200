"""Fixing the routing thresholds, on real sources that no part of the model was fitted to."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from omopmap.matching.routing import sureness
from omopmap.matching.scores import NEVER, Floats, Thresholds
from omopmap.matching.structure import Structure
from omopmap.training.labels import nothing_labels
from omopmap.training.matcher.calibrating import Case

AUTO_PRECISION = 0.90
NOTHING_PRECISION = 0.95
WITHOUT_REAL_SOURCES = Thresholds(proposed=0.3, auto=NEVER, settled=NEVER, nothing=NEVER)
"""Invented sources cannot vouch for a precision, so nothing is settled unasked."""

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


def least_safe(claims: Sequence[Claims], precision: float) -> float:
    """The lowest threshold whose claims were that precise, by a standard error between sources."""

    right, made = _above(claims)
    total = np.maximum(made.sum(axis=0), 1e-9)
    measured = right.sum(axis=0) / total
    error = np.sqrt(((right - measured * made) ** 2).sum(axis=0)) / total
    safe = (measured - error >= precision) & (total >= _FEWEST)
    return float(_STEPS[safe].min(initial=NEVER))


def best_f1(claims: Sequence[Claims]) -> float:
    """The threshold with the best mean F1."""
    right, made = _above(claims)
    true = np.array([(weight * true).sum() for _, true, weight in claims])
    return float(_STEPS[(2 * right / (made + true[:, None])).mean(axis=0).argmax()])


def fix_thresholds(fitted: Sequence[tuple[Case, Structure]]) -> Thresholds:
    if not fitted:
        return WITHOUT_REAL_SOURCES
    pairs, nothing, wholes = [], [], []
    for case, structure in fitted:
        known = (case.labels >= 0).all(axis=1)
        probability, none, _ = structure.calibrate(case.evidence)
        probability, true, weight = probability[known], case.labels[known] == 1, case.weight[known]
        pairs.append((probability, true, np.broadcast_to(weight, true.shape)))
        nothing.append((none[known], nothing_labels(case.labels)[known] == 1, weight[:, 0]))
        wholes.append((probability, true, weight[:, 0]))
    auto = least_safe(pairs, AUTO_PRECISION)
    thresholds = Thresholds(best_f1(pairs), auto, NEVER, least_safe(nothing, NOTHING_PRECISION))
    answers = [(sureness(p, auto), ((p >= auto) == true).all(axis=1), w) for p, true, w in wholes]
    return replace(thresholds, settled=least_safe(answers, AUTO_PRECISION))
