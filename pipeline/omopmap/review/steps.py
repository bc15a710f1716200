"""A table's step: which CDM tables does a source table feed?"""

from dataclasses import dataclass

from omopmap.review.actions import check
from omopmap.review.answers import (
    has_own_answer,
)
from omopmap.review.companions import LIKELY
from omopmap.review.ledger.verdicts import Verdict
from omopmap.review.patterns.wide import Wide, find_wide
from omopmap.review.requests import ticket
from omopmap.review.state import Review
from omopmap.schema.decision import Scope

MOST_OTHERS = 300


@dataclass(frozen=True, slots=True)
class Feed:
    """One row of a table step: a CDM table that the source table may feed."""

    cdm_table: int
    probability: float
    selected: bool


@dataclass(frozen=True, slots=True)
class TableStep:
    """What a steward is shown in order to say which CDM tables a source table feeds."""

    table: int
    columns: range
    feeds: tuple[Feed, ...]
    """Every CDM table, the selected and then the likeliest first."""
    nothing: float
    """The share of its columns that are expected to map to nothing."""
    nothing_selected: bool
    by_domain: bool
    wide: Wide | None
    """The open columns that each look like a measurement or observation, if there are many."""
    other_columns: tuple[int, ...]
    """The other open columns, up to `MOST_OTHERS`. A steward can make them results too."""
    answered: tuple[int, ...]
    """The columns that keep their own answers if the table feeds none."""
    verdict: Verdict
    ticket: str


def table_step(review: Review, table: int, *, page: str = "") -> TableStep:
    """The step of a source table, with its answer or else the matcher's guess ticked."""
    check(review, Scope.TABLE, [table])
    verdict, span = review.ledger.verdict(Scope.TABLE, table), review.ledger.items.spans[table]
    scores = review.scores if verdict.settled else review.live
    given = verdict.answers[-1] if verdict.settled else verdict.inherited
    fed = {review.ledger.items.targets[t.key] for t in given.targets if t.table} if given else ()
    feeds = [
        Feed(t, p, t in fed if given else p >= LIKELY)
        for t, p in enumerate(scores.feeds[table].tolist())
    ]
    nothing = float(scores.nothing[span.start : span.stop].mean())
    selected = any(feed.selected for feed in feeds)
    verdicts = {i: review.ledger.verdict(Scope.COLUMN, i) for i in span}
    answered = tuple(i for i in span if has_own_answer(verdicts[i]))
    open_columns = [i for i in span if not (verdicts[i].answers or has_own_answer(verdicts[i]))]
    likely_none = not verdict.disputed and not selected and nothing >= LIKELY
    wide = find_wide(review.live, open_columns)
    return TableStep(
        table,
        span,
        tuple(sorted(feeds, key=lambda feed: (not feed.selected, -feed.probability))),
        nothing,
        not fed if given else likely_none,
        bool(given and given.by_domain),
        wide,
        tuple(sorted({*open_columns}.difference(wide.columns if wide else ()))[:MOST_OTHERS]),
        answered,
        verdict,
        ticket(review, page=page),
    )
