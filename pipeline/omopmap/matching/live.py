"""Live learning: re-ranking the open columns' candidates from the answers given so far."""

from dataclasses import dataclass, replace

import numpy as np

from omopmap.matching.arrays import logit, sigmoid, weigh
from omopmap.matching.habits import Habits
from omopmap.matching.known import Known
from omopmap.matching.model import bundled_live_weights
from omopmap.matching.scores import Floats, Scores, Thresholds

_BLOCK = 256
"""Rows re-ranked at once, so that they stay in the CPU's cache."""
_RULED_OUT = 0.01
"""The factor for pairs outside the CDM tables that a source table was confirmed to feed.

It is not 0, so that those pairs keep their order in case the confirmation was wrong.
"""


@dataclass(frozen=True, eq=False)
class LiveScores(Scores):
    """Scores given what is known. Settled pairs have probability 0 or 1."""

    habits: Habits


def _learn(scores: Scores, habits: Habits, known: Known) -> tuple[Floats, Floats]:
    """The open columns' new `probability` and `nothing`."""
    weights = bundled_live_weights() if scores.live_weights is None else scores.live_weights
    prior = habits.prior
    probability = np.zeros_like(scores.probability)
    by_table = weigh(habits.table_features(), weights)
    unsettled = np.setdiff1d(np.arange(len(probability)), list(known.columns))
    for rows in np.array_split(unsettled, 1 + len(unsettled) // _BLOCK):
        shift = by_table[prior.table[rows]] + weigh(habits.column_features(rows), weights)
        probability[rows] = sigmoid(prior.logits[rows] + shift)
    # Lower the odds of "maps to nothing" as the column's expected number of fields grows.
    growth = np.log((probability.sum(axis=1) + 1e-3) / (prior.expected[:, 0] + 1e-3))
    return probability, sigmoid(logit(scores.nothing) - growth)


def _raised_thresholds(thresholds: Thresholds, probability: Floats, known: Known) -> Thresholds:
    """Raise the `proposed` threshold towards 0.5 as more pairs are settled.

    A pair improves F1 if its probability is over half the F1 so far, and that F1 nears 1 as review
    goes on.
    """
    settled = sum(map(len, known.columns.values())) / max(float(probability.sum()), 1)
    return replace(
        thresholds, proposed=thresholds.proposed + max(0.5 - thresholds.proposed, 0) * settled
    )


def rerank(scores: Scores, known: Known) -> LiveScores:
    """Update the matcher's `scores` with what people have settled."""
    habits = Habits(scores, known)
    prior = habits.prior
    if habits.fed.any() or known.columns:
        probability, nothing = _learn(scores, habits, known)
    else:
        probability, nothing = scores.probability.copy(), scores.nothing.copy()
    feeds = np.where(habits.fed, np.float32(1), scores.feeds)
    for table, targets in known.tables.items():
        rows = slice(*np.searchsorted(prior.table, [table, table + 1]))
        feeds[table] = habits.fed[table]
        probability[rows] *= np.where(habits.fed[table], 1, _RULED_OUT)[prior.target]
        if not targets:
            nothing[rows] = 1
    for i, j in known.rejected:
        probability[i, j] = 0
    nothing = np.minimum(nothing, 1 - probability.max(axis=1))
    probability[list(known.columns)] = 0
    for i, fields in known.columns.items():
        probability[i, list(fields)] = 1
        nothing[i] = not fields
    return LiveScores(
        scores.dictionary,
        scores.cdm,
        scores.model,
        _raised_thresholds(scores.thresholds, probability, known),
        probability,
        nothing,
        feeds,
        scores.roles,
        scores.vectors,
        cues=scores.cues,
        live_weights=scores.live_weights,
        consultation=scores.consultation,
        opinions=scores.opinions,
        habits=habits,
    )
