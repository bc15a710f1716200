"""A simulated steward who is always right, working through a source."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from omopmap.matching.known import Known
from omopmap.matching.live import LiveScores, rerank
from omopmap.matching.queue import queue
from omopmap.matching.scores import Scores
from omopmap.training.evaluation.measures import Ratio, f1, in_mapping
from omopmap.training.labels import Labels


def answers(
    scores: Scores,
    labels: Labels,
    *,
    learn: Callable[[Scores, Known], LiveScores] = rerank,
    order: Callable[[LiveScores, Known], list[int]] = queue,
) -> Iterator[tuple[LiveScores, Known]]:
    """The re-ranked scores before any answer, and after each, until no labelled column is open."""
    labelled = (labels >= 0).any(axis=1)
    known = Known()
    while True:
        live = learn(scores, known)
        yield live, known
        column = next((i for i in order(live, known) if labelled[i]), None)
        if column is None:
            return
        fields = frozenset(np.flatnonzero(labels[column] == 1).tolist())
        known = replace(known, columns={**known.columns, column: fields})


def f1_at_25(scores: Scores, labels: Labels) -> tuple[Ratio, Ratio]:
    """F1 after a quarter of the labelled columns were answered: of all, and of the unanswered."""
    quarter = int((labels >= 0).any(axis=1).sum()) // 4
    for state in islice(answers(scores, labels), quarter + 1):
        live, known = state
    unanswered = labels.copy()
    unanswered[list(known.columns)] = -1
    return f1(in_mapping(live), labels), f1(in_mapping(live), unanswered)
