"""Routing: which pairs the matcher proposes, which it settles, and what is left to ask."""

import numpy as np
from numpy.typing import NDArray

from omopmap.matching.conditions import within_conditions
from omopmap.matching.known import Known
from omopmap.matching.scores import Floats, Scores
from omopmap.schema.mapping import Kind, Pair, Status, infer_kind


def sureness(probability: Floats, auto: float) -> Floats:
    """For each row, the chance that its `auto` pairs are its whole answer; 0 if it has none."""
    chosen = probability >= auto
    sure = np.zeros(len(probability), np.float32)
    rows = chosen.any(axis=1)
    sure[rows] = np.where(chosen[rows], probability[rows], 1 - probability[rows]).prod(axis=1)
    return sure


def may_settle(scores: Scores, known: Known) -> NDArray[np.bool_]:
    """(columns,): whether the matcher is allowed to settle each column without review.

    It may within the measured conditions, and in any table that a person said feeds no CDM table.
    """
    unused = [table for table, targets in known.tables.items() if not targets]
    return within_conditions(scores, known) | np.isin(scores.dictionary.table_of, unused)


def settled_unasked(scores: Scores, known: Known) -> NDArray[np.bool_]:
    """(columns,): whether the matcher settles the column's whole answer, so that none is asked."""
    whole = sureness(scores.probability, scores.thresholds.auto) >= scores.thresholds.settled
    return may_settle(scores, known) & (whole | (scores.nothing >= scores.thresholds.nothing))


def route(scores: Scores, known: Known) -> list[Pair]:
    """The matcher's `auto` and `proposed` rows for the columns that no person has settled."""
    pairs, allowed = [], may_settle(scores, known)
    for i, column in enumerate(scores.dictionary.columns):
        if i in known.columns:
            continue
        source, row = (column.table, column.name), scores.probability[i]
        if allowed[i] and scores.nothing[i] >= scores.thresholds.nothing:
            pairs.append(Pair(*source, "", "", Status.AUTO, Kind.NONE, float(scores.nothing[i])))
            continue
        offered = np.flatnonzero(row >= scores.thresholds.proposed)
        for j in offered[np.argsort(-row[offered], kind="stable")]:
            field, p = scores.cdm.fields[j], float(row[j])
            status = Status.AUTO if allowed[i] and p >= scores.thresholds.auto else Status.PROPOSED
            pairs.append(Pair(*source, field.table, field.name, status, infer_kind(field), p))
    return pairs
