"""A column's card: which fields does a column feed?"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from omopmap.matching.known import Known
from omopmap.matching.live import LiveScores
from omopmap.matching.reasons import reason
from omopmap.matching.scores import Scores
from omopmap.review.actions import check
from omopmap.review.answers import (
    as_pattern,
    given_answer,
    in_order,
    split_note,
    suggested_answer,
    usual_target,
)
from omopmap.review.beliefs import remember
from omopmap.review.ledger.items import Item
from omopmap.review.ledger.verdicts import OPEN, Verdict, distinct
from omopmap.review.requests import ticket
from omopmap.review.state import Review
from omopmap.schema.decision import Answer, Decision, Scope, Steward, Target
from omopmap.schema.events import DOMAINS, counterparts, part

FEWEST, CANDIDATES = 3, 8
UNLIKELY = 0.01
"""A card lists from FEWEST to CANDIDATES candidates, and stops early at one below this."""
MOST_FOUND = 20
NEIGHBOURS = 3
LIKELY = 0.5
"""The probability from which a field is ticked in advance. It is high, as one key accepts it."""


@dataclass(frozen=True, slots=True)
class CardRow:
    """One row of a card: a field that the column may feed."""

    field: int
    probability: float
    reason: str
    target: Target
    """What ticking it saves, apart from the note that the card has for all its pairs."""
    selected: bool
    """Whether it is ticked: it is in the answer, an import's proposal or the matcher's guess."""
    repeat: int = 0
    """0, or 1, 2 and so on for the further groups in which the answer feeds this field."""


@dataclass(frozen=True, slots=True)
class Card:
    """What a steward is shown in order to answer a column, or a series of columns."""

    column: int
    columns: tuple[int, ...]
    """The columns that the answer is for: `column`, and the like members of its series."""
    candidates: tuple[CardRow, ...]
    """The likeliest first. None that was rejected is among them."""
    counterparts: tuple[CardRow, ...]
    """The candidates' fields in the other event tables, for an answer by domain."""
    nothing: float
    """The probability that it maps to nothing."""
    nothing_selected: Target | None
    """The "maps to nothing" target, if the card opens with that selected."""
    rejected: tuple[int, ...]
    neighbours: tuple[int, ...]
    """The columns around it in its table."""
    verdict: Verdict
    """What people have said so far. A blind card always has `OPEN`."""
    earlier: Decision | None
    """The answer that it had before the dictionary or the CDM changed."""
    note: str
    """The note that all its pairs share."""
    by_domain: bool
    """Whether its answer, or else its table's, follows the code's domain."""
    blind: bool
    """A second opinion or a check question. It should look like any other card."""
    ticket: str


def column_card(
    review: Review,
    column: int,
    steward: Steward,
    *,
    blind: bool = False,
    side: int = 0,
    page: str = "",
) -> Card:
    """The card of any column: open, `auto`, reviewed or disputed.

    In a dispute it opens with the answer of action `side`, or else the steward's own, or empty.
    """
    check(review, Scope.COLUMN, [column])
    ledger, item, index = review.ledger, Item(Scope.COLUMN, column), review.cdm.index
    columns = _alike(review, column)
    scores, known = review.unanswered(columns)
    verdict = OPEN if blind else ledger.verdict(*item)
    own = (d for d in ledger.in_force(item) if blind and d.steward.name == steward.name)
    rejected = verdict.rejected | {index[t.key] for d in own for t in d.rejected}
    if verdict.disputed:
        answer = _side(verdict, steward, side)
    else:
        answer = None if blind else given_answer(review, column)
        answer = answer or _guess(review, scores, column, rejected)
    note, targets = split_note(in_order(answer.targets, review.cdm) if answer else [])
    said = {index[t.key] for d in verdict.answers for t in d.targets if t.table}
    row, hidden = scores.probability[column], rejected - said
    ranked = [j for j in np.argsort(-row, kind="stable").tolist() if j not in hidden]
    by_domain = bool(answer and answer.by_domain)
    likely = ranked[: listed_count(row[ranked[:CANDIDATES]].tolist())]
    listed = _listed(review, ranked, {*likely, *said}, targets, by_domain)
    others = [j for j in counterparts(listed, review.cdm) if j not in {*listed, *hidden}]
    offer = _Rows(review, scores, known, column, len(columns) > 1, targets)
    card_ticket = ticket(review, blind=blind, page=page)
    remember(card_ticket, scores, columns)
    table = review.dictionary.table_of[column]
    around = (
        range(columns[0] - NEIGHBOURS, columns[0]),
        range(columns[-1] + 1, columns[-1] + 1 + NEIGHBOURS),
    )
    return Card(
        column,
        columns,
        offer.candidates(listed),
        offer.candidates(others, reasons=False),
        float(scores.nothing[column]),
        next((target for target in targets if not target.table), None),
        tuple(sorted(hidden)),
        tuple(i for near in around for i in near if i in ledger.items.spans[table]),
        verdict,
        None if blind or verdict.answers else ledger.earlier(item),
        note,
        by_domain or (ledger.verdict(Scope.TABLE, table).by_domain and not _in_events(targets)),
        blind,
        card_ticket,
    )


def search_fields(
    review: Review, column: int, text: str, *, blind: bool = False
) -> tuple[Sequence[CardRow], Sequence[CardRow]]:
    """The fields that have all the words of `text`, and their counterparts in other event tables.

    Those that have the words in their name come before those that have them in their meaning.
    """
    check(review, Scope.COLUMN, [column])
    columns = _alike(review, column)
    scores, known = review.unanswered(columns)
    words, row = text.casefold().split(), scores.probability[column]
    found = []
    for j, field in enumerate(review.cdm.fields):
        name = f"{field.table}.{field.name}"
        if all(word in f"{name} {field.description}".casefold() for word in words):
            exact = words in ([name], [field.name])
            found.append((not exact, not all(word in name for word in words), -row[j], j))
    best = [j for *_, j in sorted(found)[:MOST_FOUND]]
    answer = None if blind else given_answer(review, column)
    offer = _Rows(review, scores, known, column, len(columns) > 1, answer.targets if answer else ())
    return offer.unticked(best), offer.unticked(counterparts(best, review.cdm), reasons=False)


def listed_count(probabilities: Sequence[float]) -> int:
    """How many candidates to list, given their probabilities from the highest down."""
    return max(FEWEST, sum(p >= UNLIKELY for p in probabilities[:CANDIDATES]))


def shape(review: Review, column: int) -> object:
    """Summarise a column's decisions without its number, to compare the columns of a series."""
    verdict = review.ledger.verdict(Scope.COLUMN, column)
    said = (d for d in verdict.standing if d.targets)
    return verdict.disputed, frozenset(
        (
            d.steward,
            d.origin,
            d.verb,
            d.by_domain,
            frozenset(as_pattern(review, column, t) for t in d.targets),
        )
        for d in said
    )


@dataclass(frozen=True)
class _Rows:
    """Makes the rows of one card."""

    review: Review
    scores: LiveScores
    known: Known
    column: int
    series: bool
    targets: Collection[Target]
    """The targets that the card opens with."""

    def candidates(self, fields: Iterable[int], *, reasons: bool = True) -> tuple[CardRow, ...]:
        rows = []
        for j in fields:
            own = [t for t in self.targets if t.key == self.review.cdm.fields[j].key]
            rows += [self._row(j, target, reasons, True, n) for n, target in enumerate(own)]
            rows += [] if own else self.unticked([j], reasons=reasons)
        return tuple(rows)

    def unticked(self, fields: Iterable[int], *, reasons: bool = True) -> list[CardRow]:
        return [
            self._row(j, usual_target(self.review, self.column, j, self.targets), reasons, False, 0)
            for j in fields
        ]

    def _row(self, j: int, target: Target, reasons: bool, ticked: bool, repeat: int) -> CardRow:
        if self.series:
            target = as_pattern(self.review, self.column, target)
        why = reason(self.scores, self.known, self.column, j) if reasons else ""
        probability = float(self.scores.probability[self.column, j])
        return CardRow(j, probability, why, target, ticked, repeat)


def _listed(
    review: Review, ranked: list[int], offered: set[int], targets: list[Target], by_domain: bool
) -> list[int]:
    """The fields of a card's main list, by rank.

    By domain, counterparts are left to their own list.
    """
    fields = review.cdm.fields
    chosen = {review.cdm.index[target.key] for target in targets if target.table}
    first = {part(fields[j]): j for j in reversed(ranked) if by_domain and j in chosen}
    first.pop("", None)
    return [
        j
        for j in ranked
        if j in offered or j in chosen
        if not first or first.get(part(fields[j]), j) == j
    ]


def _in_events(targets: Iterable[Target]) -> bool:
    return any(target.table in DOMAINS for target in targets)


def _side(verdict: Verdict, steward: Steward, action: int) -> Answer | None:
    asked = (d for d in verdict.answers if d.action == action)
    own = (d for d in verdict.answers if d.steward.name == steward.name)
    if side := next(asked, None) or next(own, None):
        return Answer(frozenset(distinct(side.targets)), side.by_domain)
    return None


def _guess(review: Review, scores: Scores, column: int, rejected: Collection[int]) -> Answer | None:
    """What to tick on an open card: the likely fields, else the best proposal or "nothing"."""
    row = scores.probability[column]
    best = int(row.argmax())
    leads = row[best] >= max(scores.thresholds.proposed, scores.nothing[column])
    likely = {*np.flatnonzero(row >= LIKELY).tolist(), *([best] if leads else [])}
    fields = sorted(likely.difference(rejected))
    if fields or scores.nothing[column] >= LIKELY:
        return suggested_answer(review, column, fields)
    return None


def _alike(review: Review, column: int) -> tuple[int, ...]:
    """The members of the column's series whose card would be the same as its own."""
    series, verdict = review.series, review.ledger.verdict

    def shown(i: int) -> object:
        beside = (t for j in series.companions(i) for t in verdict(Scope.COLUMN, j).targets)
        return shape(review, i), {(t.key, series.pattern(i, t.group)) for t in beside if t.group}

    if len(members := series.members(column)) == 1:
        return members
    own = shown(column)
    return tuple(i for i in members if shown(i) == own)
