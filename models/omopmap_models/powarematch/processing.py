"""History processing: which of the pairs that a person chose make up the match."""

from collections.abc import Hashable, Sequence
from enum import StrEnum
from typing import TypeVar

from omopmap_models.powarematch.runtime import Estimates

P = TypeVar("P", bound=Hashable)


class Objective(StrEnum):
    """The measure that a kept pair must not be expected to lower."""

    RECALL = "recall"
    PRECISION = "precision"
    F_MEASURE = "f_measure"


def threshold(target: Objective, precision: float = 1, f_measure: float = 1) -> float:
    """Return the lowest probability worth keeping, given the precision and F-measure so far.

    The defaults give the static threshold.
    """
    return {
        Objective.RECALL: 0,
        Objective.PRECISION: precision,
        Objective.F_MEASURE: f_measure / 2,
    }[target]


def process(
    pairs: Sequence[P], estimates: Estimates, target: Objective, *, dynamic: bool = True
) -> set[P]:
    """The `pairs` whose `Pr` reaches the threshold. A pair's last decision replaces any before."""
    kept = {}
    for t, pair in enumerate(pairs):
        so_far = (estimates.precision[t], estimates.f_measure[t]) if dynamic else ()
        kept[pair] = estimates.right[t] >= threshold(target, *so_far)
    return {pair for pair, keep in kept.items() if keep}


def process_unbiased(
    history: Sequence[tuple[P, float]],
    target: Objective,
    reference_size: int,
    *,
    dynamic: bool = True,
) -> tuple[set[P], list[float]]:
    """The kept pairs and each decision's threshold, taking confidences as true probabilities."""
    match: dict[P, float] = {}
    thresholds = []
    for pair, confidence in history:
        match.pop(pair, None)
        expected = sum(match.values())
        so_far = expected / max(1, len(match)), 2 * expected / max(1, len(match) + reference_size)
        thresholds.append(threshold(target, *so_far) if dynamic else threshold(target))
        if confidence >= thresholds[-1]:
            match[pair] = confidence
    return set(match), thresholds
