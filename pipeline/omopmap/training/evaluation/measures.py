"""The measures of a source's scores against its labels. Unknown labels count neither way."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from omopmap.matching.arrays import reduce_columns
from omopmap.matching.meanings import meanings
from omopmap.matching.scores import Floats, Scores
from omopmap.schema.cdm import Cdm
from omopmap.training.labels import Labels, nothing_labels

AUTO_PRECISION = 0.90
NOTHING_PRECISION = 0.95
"""The target precision of the pairs, and of "maps to nothing", settled without review."""
_RESAMPLES = 1000


@dataclass(frozen=True)
class Ratio:
    """A measure that is one sum over columns divided by another."""

    numerator: NDArray[np.float64]
    denominator: NDArray[np.float64]

    @classmethod
    def of(cls, numerator: ArrayLike, denominator: ArrayLike) -> Self:
        return cls(np.asarray(numerator, float), np.asarray(denominator, float))

    @classmethod
    def pooled(cls, ratios: Iterable["Ratio"]) -> Self:
        numerator, denominator = zip(
            *((ratio.numerator, ratio.denominator) for ratio in ratios), strict=True
        )
        return cls(np.concatenate(numerator), np.concatenate(denominator))

    @property
    def value(self) -> float:
        """NaN where there is nothing to measure."""
        return (
            float(self.numerator.sum() / self.denominator.sum())
            if self.denominator.any()
            else float("nan")
        )

    def resampled(self, random: np.random.Generator) -> NDArray[np.float64]:
        """The value on bootstrap samples of the columns that count."""
        numerator, denominator = (
            self.numerator[self.denominator > 0],
            self.denominator[self.denominator > 0],
        )
        draws = (
            random.integers(len(denominator), size=len(denominator)) for _ in range(_RESAMPLES)
        )
        return np.array([numerator[at].sum() / denominator[at].sum() for at in draws])


def mean_with_interval(ratios: Iterable[Ratio]) -> tuple[float, float, float]:
    """The mean over sources and its 95% bootstrap interval, of those that have a value."""
    measured = [ratio for ratio in ratios if ratio.denominator.any()]
    if not measured:
        return (float("nan"),) * 3
    random = np.random.default_rng(0)
    means = np.mean([ratio.resampled(random) for ratio in measured], axis=0)
    low, high = np.percentile(means, [2.5, 97.5])
    return float(np.mean([ratio.value for ratio in measured])), float(low), float(high)


def hit_at(k: int, score: Floats, labels: Labels) -> Ratio:
    """The share of mapped columns with a right field among their first `k`.

    Ties count against the model: a wrong field that scores the same, or NaN, is ranked ahead.
    """
    best = np.where(labels == 1, score, -np.inf).max(axis=1, keepdims=True)
    ahead = (~(score < best) & (labels == 0)).sum(axis=1)
    mapped = (labels == 1).any(axis=1)
    return Ratio.of(mapped & (ahead < k), mapped)


def f1(chosen: NDArray[np.bool_], labels: Labels) -> Ratio:
    right, made = (chosen & (labels == 1)).sum(axis=1), (chosen & (labels >= 0)).sum(axis=1)
    return Ratio.of(2 * right, made + (labels == 1).sum(axis=1))


def by_meaning(grid: NDArray[Any], cdm: Cdm) -> NDArray[Any]:
    """Merge companion fields in a grid of scores, choices or labels, keeping each one's highest."""
    return reduce_columns(np.maximum, grid, meanings(cdm))


def precision_and_coverage(chosen: NDArray[np.bool_], labels: Labels) -> tuple[Ratio, Ratio]:
    right = (chosen & (labels == 1)).sum(axis=1)
    made, true = (chosen & (labels >= 0)).sum(axis=1), (labels == 1).sum(axis=1)
    return Ratio.of(right, made), Ratio.of(right, true)


def in_mapping(scores: Scores) -> NDArray[np.bool_]:
    """(columns, fields): the pairs that `route` writes."""
    mapped = scores.nothing < scores.thresholds.nothing
    return (scores.probability >= scores.thresholds.proposed) & mapped[:, None]


def routing_measures(scores: Scores, labels: Labels) -> dict[str, Ratio]:
    """The precision and coverage of the thresholds for settling without asking.

    Every column counts, also those that `omopmap.matching.conditions` keeps for review.
    """
    auto = in_mapping(scores) & (scores.probability >= scores.thresholds.auto)
    none = scores.nothing >= scores.thresholds.nothing
    names = "auto_precision", "auto_coverage", "nothing_precision", "nothing_coverage"
    ratios = (
        *precision_and_coverage(auto, labels),
        *precision_and_coverage(none[:, None], nothing_labels(labels)[:, None]),
    )
    return dict(zip(names, ratios, strict=True))


def reliability(probability: Floats, labels: Labels) -> NDArray[np.float64]:
    """Bin candidates above 0.1 into (3, 10): counts, summed probabilities and right pairs."""
    shown = (probability > 0.1) & (labels >= 0)
    p = probability[shown].astype(float)
    weights = np.ones_like(p), p, labels[shown].astype(float)
    return np.array([np.histogram(p, 10, (0.1, 1), weights=w)[0] for w in weights])


def calibration_error(bins: NDArray[np.float64]) -> float:
    """The mean gap between probability and share right, weighted by the bins' counts."""
    count, promised, right = bins
    return float(np.abs(promised - right).sum() / count.sum()) if count.any() else float("nan")
