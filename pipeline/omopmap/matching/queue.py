"""The order in which open columns, and their tables, are worth a steward's time."""

from collections.abc import Sequence

import numpy as np

from omopmap.matching.arrays import Ints
from omopmap.matching.known import Known
from omopmap.matching.live import LiveScores
from omopmap.matching.routing import settled_unasked
from omopmap.matching.scores import Floats

_SAME_NAME_SHARE = 0.3
"""The share of errors on same-named columns that answering the first of them should fix."""
_CORRECTED_SHARE = 0.7
"""Corrections on a screen for each mapped column, as measured on the validation sources."""


def _best_of_groups(value: Floats, group: Ints) -> Ints:
    """Return the position of the column with the highest value in each group."""
    order = np.argsort(-value, kind="stable")
    return order[np.unique(group[order], return_index=True)[1]]


def _expected_errors(scores: LiveScores) -> Floats:
    """(columns,): how many of each column's pairs the draft is expected to have wrong."""
    probability, errors = scores.probability, scores.probability.sum(axis=1)
    proposed = np.flatnonzero(probability >= scores.thresholds.proposed)
    rows, gain = proposed // probability.shape[1], 1 - 2 * probability.ravel()[proposed]
    return np.asarray(errors + np.bincount(rows, gain, len(errors)), np.float32)


def table_order(scores: LiveScores, columns: Sequence[int]) -> list[int]:
    """Sort the tables of the open `columns` by the errors that an action there fixes, most first.

    A table takes two actions, its step and its screen, and one for each correction.
    """
    prior, rows = scores.habits.prior, np.array(columns, np.intp)
    table, series = prior.table[rows], prior.series[rows]
    errors = np.bincount(table, _expected_errors(scores)[rows])
    mapped = np.bincount(table, (1 - scores.nothing[rows]) / np.bincount(series)[series])
    tables = np.unique(table)
    value = errors[tables] / (2 + _CORRECTED_SHARE * mapped[tables])
    order: list[int] = tables[np.argsort(-value, kind="stable")].tolist()
    return order


def queue(scores: LiveScores, known: Known) -> list[int]:
    """Sort the open columns by how many errors an answer is expected to fix, most first.

    The first answer in a series, or on a name that recurs, also fixes errors of the rest.
    """
    prior = scores.habits.prior
    unsettled = ~settled_unasked(scores, known)
    unsettled[list(known.columns)] = False
    errors = _expected_errors(scores) * unsettled
    value = errors.copy()
    for group, share in ((prior.series, 1), (prior.name, _SAME_NAME_SHARE)):
        first = _best_of_groups(errors, group)
        first = first[~np.isin(group[first], group[list(known.columns)])]
        value[first] += share * (np.bincount(group, errors)[group[first]] - errors[first])
    order = np.argsort(-value, kind="stable")
    columns: list[int] = order[unsettled[order]].tolist()
    return columns
