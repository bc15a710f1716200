"""The result of mapping a dictionary: what `suggest` and the mapping DAG write out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from omopmap.matching.known import Known
from omopmap.matching.live import LiveScores, rerank
from omopmap.matching.queue import queue
from omopmap.matching.routing import route
from omopmap.matching.scores import Scores
from omopmap.schema.cdm import Cdm
from omopmap.schema.mapping import Pair, Status, infer_kind
from omopmap.schema.settling import by_column

_BY_PEOPLE = Status.REVIEWED, Status.DISPUTED, Status.REJECTED


@dataclass(frozen=True)
class Suggestion:
    scores: LiveScores
    """Re-ranked by `known`."""
    known: Known
    mapping: Sequence[Pair]
    queue: Sequence[int]


def suggest(scores: Scores, given: Sequence[Pair] = ()) -> Suggestion:
    """Re-rank the matcher's `scores` by what the mapping `given` settles, and route the rest.

    People's rows in `given` are kept. A column that they began but did not settle stays open: it
    keeps its rows, or gets new guesses if they only rejected some.
    """
    known = Known.from_pairs(given, scores.dictionary, scores.cdm)
    live, position = rerank(scores, known), scores.dictionary.index
    # The matcher writes no details, so a guess that has any was edited by a person.
    answered = {
        pair.source
        for pair in given
        if pair.source_column and pair.status is not Status.REJECTED
        if pair.status in _BY_PEOPLE or any(pair.details.values())
    }
    begun = answered | {name for name, own in by_column(given).items() if own.having(*_BY_PEOPLE)}
    rejected = {(pair.source, pair.target) for pair in given if pair.status is Status.REJECTED}
    # The matcher writes no row without a column, so each of those is a person's.
    kept = [
        p for p in given if p.status in _BY_PEOPLE or p.source in answered or not p.source_column
    ]
    guesses = [
        pair
        for pair in route(live, known)
        if pair.source not in answered and (pair.source, pair.target) not in rejected
    ]
    mapping = [
        replace(pair, status=Status.PROPOSED)
        if pair.status is Status.AUTO and pair.source in begun
        else pair
        for pair in (*(_certain(pair, scores.cdm) for pair in kept), *guesses)
    ]
    mapping.sort(key=lambda pair: position.get(pair.source, len(position)))
    ranked = queue(live, known)
    held = {position[name] for name in begun}.difference(known.columns, ranked)
    return Suggestion(live, known, mapping, [*ranked, *sorted(held)])


def _certain(pair: Pair, cdm: Cdm) -> Pair:
    """Give a reviewed row the probability 1, as its candidate has, unless its kind was chosen.

    When the file is read again, the probability shows that the kind only follows the target.
    """
    signed = pair.decided_by or pair.decided_at
    if pair.status is not Status.REVIEWED or signed or not all(pair.source + pair.target):
        return pair
    usual = infer_kind(cdm.fields[cdm.index[pair.target]])
    return replace(pair, probability=1.0) if pair.kind is usual else pair
