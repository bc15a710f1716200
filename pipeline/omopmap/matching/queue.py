"""The order in which open columns are worth a steward's time."""

import numpy as np

from omopmap.matching.known import Known
from omopmap.matching.routing import settled_unasked
from omopmap.matching.scores import Scores


def queue(scores: Scores, known: Known) -> list[int]:
    """The open columns of re-ranked `scores`, the most useful to review first."""
    doubt = (scores.probability * (1 - scores.probability)).sum(axis=1)
    settled = settled_unasked(scores)
    order = np.argsort(-doubt, kind="stable").tolist()
    return [i for i in order if not settled[i] and i not in known.columns]
