"""What a steward is shown: a column's card, or a table's step."""

from dataclasses import dataclass

import numpy as np

from omopmap.matching.reasons import reason
from omopmap.matching.scores import Scores
from omopmap.review.actions import check
from omopmap.review.answers import shown_targets
from omopmap.review.beliefs import remember
from omopmap.review.ledger.items import Item
from omopmap.review.ledger.verdicts import OPEN, Verdict
from omopmap.review.patterns.wide import Wide, find_wide
from omopmap.review.requests import ticket
from omopmap.review.state import Review
from omopmap.schema.decision import Decision, Scope, Steward
from omopmap.schema.mapping import Kind, infer_kind, join_notes

CANDIDATES = 8
MOST_FOUND = 20
NEIGHBOURS = 3
LIKELY = 0.5
"""One keystroke makes what is selected `reviewed`, so the bar is higher than for a proposal."""


@dataclass(frozen=True, slots=True)
class Candidate:
    field: int
    probability: float
    reason: str
    kind: Kind
    selected: bool
    """In the column's answer, or else in an import's proposal or the matcher's best guess."""


@dataclass(frozen=True, slots=True)
class Card:
    column: int
    columns: tuple[int, ...]
    """All that an answer is for: `column`, and those of its family that stand as it does."""
    candidates: tuple[Candidate, ...]
    """The likeliest first. None that was rejected is among them."""
    nothing: float
    """The probability that it maps to nothing."""
    nothing_selected: bool
    rejected: tuple[int, ...]
    neighbours: tuple[int, ...]
    """The columns around it in its table."""
    verdict: Verdict
    """`OPEN` on a blind card, whatever others have said."""
    earlier: Decision | None
    """The answer that it had before the dictionary or the CDM changed."""
    logic: str
    by_domain: bool
    """Whether its answer, or else its table's, follows the code's domain."""
    blind: bool
    """A second opinion or a check question. It should look like any other card."""
    ticket: str


@dataclass(frozen=True, slots=True)
class Feed:
    cdm_table: int
    probability: float
    selected: bool


@dataclass(frozen=True, slots=True)
class TableStep:
    table: int
    columns: range
    feeds: tuple[Feed, ...]
    """Every CDM table, the selected and then the likeliest first."""
    nothing: float
    """The share of its columns that are expected to map to nothing."""
    nothing_selected: bool
    by_domain: bool
    wide: Wide | None
    """The open columns that look like results of their own, where there are many."""
    verdict: Verdict
    ticket: str


def column_card(review: Review, column: int, steward: Steward, *, blind: bool = False) -> Card:
    """The card of any column: open, `auto`, reviewed or disputed."""
    check(review, Scope.COLUMN, [column])
    ledger, item = review.ledger, Item(Scope.COLUMN, column)
    columns = _alike(review, column)
    scores, known = review.unanswered(columns)
    verdict = OPEN if blind else ledger.verdict(*item)
    own = (d for d in ledger.in_force(item) if blind and d.steward.name == steward.name)
    rejected = verdict.rejected | {review.cdm.index[t.key] for d in own for t in d.rejected}
    row = scores.probability[column]
    shown = () if blind else shown_targets(review, column)
    kinds = {review.cdm.index[target.key]: target.kind for target in shown if target.table}
    guess = set() if verdict.disputed else _guess(scores, column)
    selected = (set(kinds) if shown else guess) - rejected
    nothing = float(scores.nothing[column])
    page = ticket(review, blind=blind)
    remember(page, scores, columns)
    said = {review.cdm.index[t.key] for d in verdict.answers for t in d.targets if t.table}
    ranked = [j for j in np.argsort(-row, kind="stable").tolist() if j not in rejected - said]
    candidates = tuple(
        Candidate(
            j,
            float(row[j]),
            reason(scores, known, column, j),
            kinds.get(j) or infer_kind(review.cdm.fields[j]),
            j in selected,
        )
        for rank, j in enumerate(ranked)
        if rank < CANDIDATES or j in selected or j in said
    )
    table = review.dictionary.table_of[column]
    around = (
        range(columns[0] - NEIGHBOURS, columns[0]),
        range(columns[-1] + 1, columns[-1] + 1 + NEIGHBOURS),
    )
    return Card(
        column,
        columns,
        candidates,
        nothing,
        not kinds if shown else _likely_nothing(verdict, bool(selected), nothing),
        tuple(sorted(rejected - said)),
        tuple(i for side in around for i in side if i in ledger.items.spans[table]),
        verdict,
        None if blind or verdict.answers else ledger.earlier(item),
        join_notes(target.logic for target in shown),
        (verdict if verdict.settled else ledger.verdict(Scope.TABLE, table)).by_domain,
        blind,
        page,
    )


def table_step(review: Review, table: int) -> TableStep:
    check(review, Scope.TABLE, [table])
    verdict, span = review.ledger.verdict(Scope.TABLE, table), review.ledger.items.spans[table]
    scores = review.scores if verdict.settled else review.live
    feeds = [
        Feed(t, p, t in verdict.chosen if verdict.settled else p >= LIKELY)
        for t, p in enumerate(scores.feeds[table].tolist())
    ]
    nothing = float(scores.nothing[span.start : span.stop].mean())
    selected = any(feed.selected for feed in feeds)
    open_columns = [i for i in span if not review.ledger.verdict(Scope.COLUMN, i).answers]
    return TableStep(
        table,
        span,
        tuple(sorted(feeds, key=lambda feed: (not feed.selected, -feed.probability))),
        nothing,
        not verdict.chosen if verdict.settled else _likely_nothing(verdict, selected, nothing),
        verdict.by_domain,
        find_wide(review.live, open_columns),
        verdict,
        ticket(review),
    )


def search_fields(review: Review, column: int, text: str) -> list[Candidate]:
    """The fields that have all the words of `text`: first in their name, then in their meaning."""
    check(review, Scope.COLUMN, [column])
    scores, known = review.unanswered(_alike(review, column))
    words, row = text.casefold().split(), scores.probability[column]
    found = []
    for j, field in enumerate(review.cdm.fields):
        name = f"{field.table}.{field.name}"
        if all(word in f"{name} {field.description}".casefold() for word in words):
            exact = words in ([name], [field.name])
            found.append((not exact, not all(word in name for word in words), -row[j], j))
    fields = review.cdm.fields
    return [
        Candidate(j, float(row[j]), reason(scores, known, column, j), infer_kind(fields[j]), False)
        for *_, j in sorted(found)[:MOST_FOUND]
    ]


def _guess(scores: Scores, column: int) -> set[int]:
    """The likely fields; failing those, the best proposal if it beats "nothing"."""
    row = scores.probability[column]
    best = int(row.argmax())
    leads = row[best] >= max(scores.thresholds.proposed, scores.nothing[column])
    return {*np.flatnonzero(row >= LIKELY).tolist(), *([best] if leads else [])}


def _likely_nothing(verdict: Verdict, selected: bool, nothing: float) -> bool:
    return not verdict.disputed and not selected and nothing >= LIKELY


def _alike(review: Review, column: int) -> tuple[int, ...]:
    def state(i: int) -> object:
        verdict = review.ledger.verdict(Scope.COLUMN, i)
        return verdict.disputed, {(answer.steward, answer.choice) for answer in verdict.answers}

    own = state(column)
    return tuple(i for i in review.families.members(column) if state(i) == own)
