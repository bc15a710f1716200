"""Pair precision, recall and F1, at a threshold that the validation part chooses."""

from typing import NamedTuple

import numpy as np

from omopmap.matching.scores import Floats
from omopmap.training.paper.pairs import Part


class PairMeasures(NamedTuple):
    precision: float
    recall: float
    f1: float


class Cut(NamedTuple):
    threshold: float
    merit: float
    """The smoothed F1 at that threshold."""


def measure(logits: Floats, part: Part, threshold: float) -> PairMeasures:
    """Pairs above `threshold` count as matches. A ratio with no denominator is 0."""
    chosen = part.pairs & (logits > threshold)
    right, said, true = (int(m.sum()) for m in (chosen & part.matches, chosen, part.matches))
    return PairMeasures(right / max(said, 1), right / max(true, 1), 2 * right / max(said + true, 1))


def best_cut(logits: Floats, part: Part) -> Cut:
    """Find the threshold with the best smoothed F1 on `part`: pairs near it count fractionally.

    With only ten or twenty matches, plain F1 jumps in steps, and its highest step is mostly luck.
    """
    scores, matches = logits[part.pairs], part.matches[part.pairs]
    thresholds = np.linspace(scores.min(), scores.max(), 200)
    chosen = (1 + np.tanh(2 * (scores - thresholds[:, None]))) / 2
    f1 = 2 * chosen[:, matches].sum(axis=1) / (chosen.sum(axis=1) + matches.sum())
    return Cut(float(thresholds[f1.argmax()]), float(f1.max()))
