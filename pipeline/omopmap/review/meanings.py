"""Answering in meanings: a column's likeliest ones, and the answer that ticking some gives."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from omopmap.matching.scores import Scores
from omopmap.review.answers import by_table_rule, usual_target
from omopmap.review.companions import LIKELY, companions
from omopmap.review.state import Review
from omopmap.schema.decision import NOTHING, Answer, Scope, Target
from omopmap.schema.events import DOMAINS
from omopmap.schema.meanings import Meaning


class RankedMeaning(NamedTuple):
    """A meaning, with the likeliest of its fields for a column, and that field's probability."""

    meaning: Meaning
    field: int
    probability: float


def goes_by_domain(review: Review, column: int) -> bool:
    """Whether the step of the column's table says that the code's domain picks the event table."""
    return review.ledger.verdict(Scope.TABLE, review.dictionary.table_of[column]).by_domain


def ranked_meanings(
    review: Review,
    column: int,
    most: int | None = None,
    *,
    scores: Scores | None = None,
    by_domain: bool | None = None,
    rejected: Collection[int] | None = None,
) -> list[RankedMeaning]:
    """The column's `most` likeliest meanings.

    By default it uses the live scores, its table's domain rule, and what people have rejected.
    """
    row = (scores or review.live).probability[column]
    by_domain = goes_by_domain(review, column) if by_domain is None else by_domain
    if rejected is None:
        rejected = review.ledger.verdict(Scope.COLUMN, column).rejected
    found: dict[Meaning, RankedMeaning] = {}
    for j in np.argsort(-row, kind="stable").tolist():
        if len(found) == most:
            break
        if j not in rejected and (meaning := review.meanings.of(j, by_domain)) not in found:
            found[meaning] = RankedMeaning(meaning, j, float(row[j]))
    return list(found.values())


def meaning_targets(
    review: Review, column: int, meaning: Meaning, beside: Collection[Target] = ()
) -> list[Target]:
    """The targets that a tick on `meaning` saves, in the group of those `beside` it."""
    usual = {j: usual_target(review, column, j, beside) for j in meaning.fields}
    targets = [usual[j] for j in companions(review, column, meaning, lambda j: usual[j].group)]
    if any(target.vocabulary for target in targets):
        return targets
    # A team that draws only source values still needs its codes looked up.
    vocabulary = max(target.vocabulary for target in usual.values())
    return [replace(target, vocabulary=vocabulary) for target in targets]


def meaning_answer(
    review: Review, column: int, meanings: Iterable[Meaning], beside: Collection[Target] = ()
) -> Answer:
    """The answer that ticking `meanings` gives. None at all means "maps to nothing"."""
    targets: list[Target] = []
    spans_events = False
    for meaning in meanings:
        targets += meaning_targets(review, column, meaning, [*targets, *beside])
        spans_events |= not meaning.table and not meaning.link
    if spans_events:
        return Answer(frozenset(targets), any(target.table in DOMAINS for target in targets))
    return by_table_rule(review, column, targets or [NOTHING])


def guessed_meanings(
    review: Review,
    column: int,
    *,
    scores: Scores | None = None,
    rejected: Collection[int] | None = None,
) -> list[Meaning] | None:
    """What to tick on an open column: the likely meanings, or else the best proposal.

    The list is empty if it likely maps to nothing. None means that the matcher has no guess.
    """
    scores = scores or review.live
    row, nothing = scores.probability[column], scores.nothing[column]
    if rejected is None:
        rejected = review.ledger.verdict(Scope.COLUMN, column).rejected
    best = int(row.argmax())
    leads = row[best] >= max(scores.thresholds.proposed, nothing)
    likely = {*np.flatnonzero(row >= LIKELY).tolist(), *([best] if leads else [])}
    fields = sorted(likely.difference(rejected), key=lambda j: (-row[j], j))
    by_domain = goes_by_domain(review, column)
    meanings = list(dict.fromkeys(review.meanings.of(j, by_domain) for j in fields))
    return meanings if meanings or nothing >= LIKELY else None
