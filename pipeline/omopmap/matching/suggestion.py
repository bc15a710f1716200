"""The result of mapping a dictionary: what `suggest` and the mapping DAG write out."""

from collections.abc import Sequence
from dataclasses import dataclass

from omopmap.matching.known import Known
from omopmap.matching.live import LiveScores, rerank
from omopmap.matching.queue import queue
from omopmap.matching.routing import route
from omopmap.matching.scores import Scores
from omopmap.schema.mapping import Pair, Status


@dataclass(frozen=True)
class Suggestion:
    scores: LiveScores
    """Re-ranked by `known`."""
    known: Known
    mapping: Sequence[Pair]
    queue: Sequence[int]


def suggest(scores: Scores, settled: Sequence[Pair] = ()) -> Suggestion:
    """Re-rank the matcher's `scores` by the `reviewed` pairs of `settled`, and route the rest."""
    reviewed = [pair for pair in settled if pair.status is Status.REVIEWED]
    known = Known.from_pairs(reviewed, scores.dictionary, scores.cdm)
    live = rerank(scores, known)
    position = scores.dictionary.index
    mapping = sorted(
        [*reviewed, *route(live, known)], key=lambda pair: position.get(pair.source, len(position))
    )
    return Suggestion(live, known, mapping, queue(live, known))
