"""A simulated steward who is always right, working through a source."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from math import ceil

import numpy as np

from omopmap.matching.arrays import Ints
from omopmap.matching.known import Known
from omopmap.matching.live import LiveScores, rerank
from omopmap.matching.queue import queue
from omopmap.matching.scores import Scores
from omopmap.training.labels import Labels


def _right_answer(labels: Labels, column: int) -> frozenset[int]:
    return frozenset(np.flatnonzero(labels[column] == 1).tolist())


def answers(
    scores: Scores,
    labels: Labels,
    *,
    learn: Callable[[Scores, Known], LiveScores] = rerank,
    order: Callable[[LiveScores, Known], list[int]] = queue,
) -> Iterator[tuple[LiveScores, Known]]:
    """Yield the re-ranked scores before any answer and after each, until none is left to give."""
    labelled = labels.max(axis=1) >= 0
    known = Known()
    while True:
        live = learn(scores, known)
        yield live, known
        column = next((i for i in order(live, known) if labelled[i]), None)
        if column is None:
            return
        known = Known({**known.columns, column: _right_answer(labels, column)})


def partly_answered(
    scores: Scores, labels: Labels, share: float, random: np.random.Generator
) -> tuple[Known, Ints]:
    """Answer a random `share` of the labelled columns, favouring those likely to map.

    Returns the answers, and the positions of the columns left open.
    """
    labelled = np.flatnonzero((labels >= 0).all(axis=1))
    appeal = scores.probability[labelled].sum(axis=1, dtype=float) + 0.1
    count = ceil(share * len(labelled))
    answered = random.choice(labelled, count, replace=False, p=appeal / appeal.sum())
    known = Known({i: _right_answer(labels, i) for i in answered.tolist()})
    return known, np.setdiff1d(labelled, answered)


def after_a_quarter(scores: Scores, labels: Labels) -> tuple[LiveScores, Known]:
    """The state of review once a quarter of the labelled columns are answered."""
    quarter = int((labels >= 0).any(axis=1).sum()) // 4
    return deque(islice(answers(scores, labels), quarter + 1), maxlen=1)[0]
