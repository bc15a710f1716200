"""The matcher's probabilities for a column at the time that a steward was shown it."""

import threading
from collections.abc import Collection
from typing import NamedTuple

from cachetools import LRUCache

from omopmap.matching.scores import Floats, Scores
from omopmap.review.state import Review

_MOST_ROWS = 20_000


class Belief(NamedTuple):
    """The matcher's probabilities for one column: of each field, and of "maps to nothing"."""

    fields: Floats
    nothing: float


_shown: LRUCache[tuple[str, int], Belief] = LRUCache(_MOST_ROWS)
_lock = threading.Lock()


def remember(ticket: str, scores: Scores, columns: Collection[int]) -> None:
    """Cache a card's probabilities, so that recording its answer needs no re-ranking."""
    with _lock:
        _shown.update(((ticket, i), _belief(scores, i)) for i in columns)


def beliefs(review: Review, ticket: str, columns: Collection[int]) -> dict[int, Belief]:
    """Each column's probabilities as its card showed them, or else as if it were open now."""
    with _lock:
        found = {i: _shown[ticket, i] for i in columns if (ticket, i) in _shown}
    if len(found) == len(columns):
        return found
    scores, _ = review.unanswered(columns)
    return {i: _belief(scores, i) for i in columns}


def _belief(scores: Scores, column: int) -> Belief:
    return Belief(scores.probability[column].copy(), float(scores.nothing[column]))
