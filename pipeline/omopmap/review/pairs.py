"""A review's pairs: people's answers and disputes, and the matcher's for the other columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from omopmap.review.ledger.items import Item
from omopmap.review.ledger.ledger import Ledger
from omopmap.review.ledger.verdicts import Verdict, distinct
from omopmap.review.recall import boost_recall
from omopmap.review.state import Review
from omopmap.schema.decision import Decision, Scope, Target
from omopmap.schema.events import DOMAINS
from omopmap.schema.mapping import Pair, Status

_cached_pairs: WeakKeyDictionary[Review, list[list[Pair]]] = WeakKeyDictionary()


def column_pairs(review: Review) -> Sequence[Sequence[Pair]]:
    """Each column's rows of the mapping. They are worked out once for a review."""
    if review not in _cached_pairs:
        _cached_pairs[review] = _column_pairs(review)
    return _cached_pairs[review]


def _column_pairs(review: Review) -> list[list[Pair]]:
    ledger, dictionary = review.ledger, review.dictionary
    pairs: list[list[Pair]] = [[] for _ in dictionary.columns]
    model, scored_at = f"model {review.scores.model}", review.source.scored_at
    for pair in boost_recall(review.live, ledger.known):
        i = dictionary.index[pair.source]
        if pair.status is Status.PROPOSED:
            pairs[i].append(pair)
        elif i in review.held:
            pairs[i].append(replace(pair, status=Status.PROPOSED))
        else:
            pairs[i].append(replace(pair, decided_by=model, decided_at=scored_at))
    for i, verdict in ledger.columns.items():
        if verdict.settled or verdict.disputed:
            pairs[i] = decided_pairs(ledger, Item(Scope.COLUMN, i))
        elif proposal := verdict.proposal:
            column = dictionary.columns[i]
            pairs[i] = [
                _proposed((column.table, column.name), target, proposal)
                for target in distinct(proposal.targets)
                if review.cdm.index.get(target.key) not in verdict.rejected
            ]
    return pairs


def all_pairs(review: Review) -> Iterator[Pair]:
    """Each column's rows, then the constants and the rules of flows."""
    ledger = review.ledger
    for pairs in column_pairs(review):
        yield from pairs
    for item in sorted(item for item in ledger.verdicts if item.scope in (Scope.FIELD, Scope.FLOW)):
        yield from decided_pairs(ledger, item)


def decided_pairs(ledger: Ledger, item: Item) -> list[Pair]:
    """The `reviewed` or `disputed` rows of a column, a constant or a flow."""
    verdict = ledger.verdict(*item)
    scope, table, name, _ = ledger.items.describe(item)
    source = {Scope.COLUMN: (table, name), Scope.FLOW: (table, "")}.get(scope, ("", ""))
    pairs = []
    for target, decisions in _backers(verdict):
        chances = [p for d in decisions if (p := _probability(ledger, d, target)) is not None]
        pairs.append(
            to_pair(
                source,
                target,
                Status.DISPUTED if verdict.disputed else Status.REVIEWED,
                probability=max(chances, default=None),
                by_domain=decisions[-1].by_domain and target.table in DOMAINS,
                decided_by=", ".join(dict.fromkeys(d.author for d in decisions)),
                decided_at=decisions[-1].at,
            )
        )
    return pairs


def _backers(verdict: Verdict) -> Iterator[tuple[Target, list[Decision]]]:
    """Each target of the verdict, or of any side of its dispute, with the decisions behind it."""
    if verdict.settled:
        yield from ((target, list(verdict.answers)) for target in verdict.targets)
    elif verdict.disputed:
        sides: dict[tuple[Target, bool], list[Decision]] = defaultdict(list)
        for decision in verdict.answers or verdict.standing:
            for target in (*decision.targets, *decision.rejected):
                sides[target, decision.by_domain].append(decision)
        yield from ((target, decisions) for (target, _), decisions in sides.items())


def _probability(ledger: Ledger, decision: Decision, target: Target) -> float | None:
    """The probability that the pair is right, by the calibrator's assessment of the decision."""
    right = ledger.chance(decision, target)
    return 1 - right if decision.rejected and right is not None else right


def _proposed(source: tuple[str, str], target: Target, proposal: Decision) -> Pair:
    pair = to_pair(source, target, Status.PROPOSED)
    pair = replace(pair, by_domain=proposal.by_domain and target.table in DOMAINS)
    if not target.finished:
        return pair
    return replace(pair, status=Status.REVIEWED, decided_by=proposal.author, decided_at=proposal.at)


def to_pair(source: tuple[str, str], target: Target, status: Status, **more: Any) -> Pair:
    """The row from `source` to `target`. `more` sets its other attributes."""
    ends = *source, target.table, target.name
    return Pair(*ends, status, target.kind, **target.details | more)
