"""The order in which open columns are worth a steward's time."""

import numpy as np

from omopmap.matching.arrays import Ints
from omopmap.matching.known import Known
from omopmap.matching.live import LiveScores
from omopmap.matching.routing import settled_unasked
from omopmap.matching.scores import Floats

_SAME_NAME_SHARE = 0.3
"""The share of errors on same-named columns that answering the first of them should fix."""


def _best_of_groups(value: Floats, group: Ints) -> Ints:
    """Return the position of the column with the highest value in each group."""
    order = np.argsort(-value, kind="stable")
    return order[np.unique(group[order], return_index=True)[1]]


def queue(scores: LiveScores, known: Known) -> list[int]:
    """Sort the open columns by how many errors an answer is expected to fix, most first.

    The first answer in a series, or on a name that recurs, also fixes errors of the rest.
    """
    prior, probability = scores.habits.prior, scores.probability
    unsettled = ~settled_unasked(scores, known)
    unsettled[list(known.columns)] = False
    wrong = np.where(probability >= scores.thresholds.proposed, 1 - probability, probability)
    errors = wrong.sum(axis=1) * unsettled
    value = errors.copy()
    for group, share in ((prior.series, 1), (prior.name, _SAME_NAME_SHARE)):
        first = _best_of_groups(errors, group)
        first = first[~np.isin(group[first], group[list(known.columns)])]
        value[first] += share * (np.bincount(group, errors)[group[first]] - errors[first])
    order = np.argsort(-value, kind="stable")
    columns: list[int] = order[unsettled[order]].tolist()
    return columns
