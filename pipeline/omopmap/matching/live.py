"""Live learning: what is settled re-ranks what is open."""

from dataclasses import replace

import numpy as np

from omopmap.matching.known import Known
from omopmap.matching.scores import Scores


def rerank(scores: Scores, known: Known) -> Scores:
    """The matcher's own `scores`, given `known`. Settled pairs get probability 0 or 1."""
    probability, nothing = scores.probability.copy(), scores.nothing.copy()
    for t, fed in known.tables.items():
        rows = np.equal(scores.dictionary.table_of, t)
        probability[rows] *= np.isin(scores.cdm.table_of, list(fed))
        if not fed:
            nothing[rows] = 1
    for i, j in known.rejected:
        probability[i, j] = 0
    for i, fields in known.columns.items():
        probability[i] = 0
        probability[i, list(fields)] = 1
        nothing[i] = not fields
    return replace(scores, probability=probability, nothing=nothing)
