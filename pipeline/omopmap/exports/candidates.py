"""Each column's best fields, as `candidates.csv` and the report list them."""

from typing import NamedTuple

import numpy as np

from omopmap.matching.reasons import reason
from omopmap.matching.suggestion import Suggestion


class RankedField(NamedTuple):
    field: int
    """A position in the CDM's fields."""
    probability: float
    reason: str


def best_candidates(suggestion: Suggestion, top: int) -> list[list[RankedField]]:
    """For each column, its `top` candidates, best first."""
    scores, known = suggestion.scores, suggestion.known
    best = scores.best(top)
    probabilities = np.take_along_axis(scores.probability, best, axis=1).tolist()
    return [
        [RankedField(j, p, reason(scores, known, i, j)) for j, p in zip(js, ps, strict=True)]
        for i, (js, ps) in enumerate(zip(best.tolist(), probabilities, strict=True))
    ]
