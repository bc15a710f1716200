"""Routing: which pairs the matcher proposes, which it settles, and what is left to ask."""

import numpy as np
from numpy.typing import NDArray

from omopmap.matching.known import Known
from omopmap.matching.scores import Scores
from omopmap.schema.mapping import Kind, Pair, Status, infer_kind


def settled_unasked(scores: Scores) -> NDArray[np.bool_]:
    """(columns,): whether the matcher is sure enough of the column's whole answer."""
    return scores.nothing >= scores.thresholds.nothing


def route(scores: Scores, known: Known) -> list[Pair]:
    """The matcher's `auto` and `proposed` rows for the columns that no person has settled."""
    pairs = []
    for i, column in enumerate(scores.dictionary.columns):
        if i in known.columns:
            continue
        source = column.table, column.name
        if scores.nothing[i] >= scores.thresholds.nothing:
            pairs.append(Pair(*source, "", "", Status.AUTO, Kind.NONE, float(scores.nothing[i])))
            continue
        for j in np.flatnonzero(scores.probability[i] >= scores.thresholds.proposed):
            field, p = scores.cdm.fields[j], float(scores.probability[i, j])
            status = Status.AUTO if p >= scores.thresholds.auto else Status.PROPOSED
            pairs.append(Pair(*source, field.table, field.name, status, infer_kind(field), p))
    return pairs
