"""A column's card: what does the column mean to the CDM?"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from omopmap.matching.scores import Scores
from omopmap.review.actions import check
from omopmap.review.answers import (
    as_pattern,
    given_answer,
    in_order,
    split_note,
    suggested_answer,
    with_counterparts,
)
from omopmap.review.beliefs import remember
from omopmap.review.companions import LIKELY
from omopmap.review.ledger.items import Item
from omopmap.review.ledger.verdicts import OPEN, Verdict, distinct
from omopmap.review.lines import CardLine, LineMaker
from omopmap.review.meanings import (
    goes_by_domain,
    guessed_meanings,
    meaning_answer,
    ranked_meanings,
)
from omopmap.review.namesakes import Namesake, namesakes
from omopmap.review.requests import ticket
from omopmap.review.state import Review
from omopmap.schema.decision import Answer, Scope, Steward, Target
from omopmap.schema.events import DOMAINS

FEWEST, CANDIDATES = 3, 8
UNLIKELY = 0.01
"""A card lists from FEWEST to CANDIDATES candidates, and stops early at one below this."""
NEIGHBOURS = 3


@dataclass(frozen=True, slots=True)
class Card:
    """What a steward is shown in order to answer a column, or a series of columns."""

    column: int
    columns: tuple[int, ...]
    """The columns that the answer is for: `column`, and the like members of its series."""
    candidates: tuple[CardLine, ...]
    """The ticked ones, then the likeliest. None that was rejected is among them."""
    nothing: float
    """The probability that it maps to nothing."""
    nothing_selected: Target | None
    """The "maps to nothing" target, if the card opens with that selected."""
    rejected: tuple[Target, ...]
    namesakes: tuple[Namesake, ...]
    """The unanswered columns of its name, with what each would get of the answer that is ticked."""
    neighbours: tuple[int, ...]
    """The columns around it in its table."""
    verdict: Verdict
    """What people have said so far. A blind card always has `OPEN`."""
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
    typed: Answer | None = None,
) -> Card:
    """The card of any column: open, `auto`, reviewed or disputed.

    In a dispute it opens with the answer of action `side`, or else the steward's own, or empty.
    `typed` is an unsaved answer whose domain rule was just switched, to show in place of any other.
    """
    check(review, Scope.COLUMN, [column])
    ledger, item, index = review.ledger, Item(Scope.COLUMN, column), review.cdm.index
    columns = alike(review, column)
    scores, known = review.unanswered(columns)
    verdict = OPEN if blind else ledger.verdict(*item)
    own = [d for d in ledger.in_force(item) if blind and d.steward.name == steward.name]
    said = {index[t.key] for d in verdict.answers for t in d.targets if t.table}
    rejected = {index[t.key]: t for d in (*verdict.standing, *own) for t in d.rejected}
    hidden = rejected.keys() - said
    if typed:
        answer: Answer | None = _switched(review, scores, column, typed)
    elif verdict.disputed:
        answer = _side(verdict, steward, side)
    else:
        answer = None if blind else given_answer(review, column)
        answer = answer or _guess(review, scores, column, rejected, blind)
    targets = in_order(answer.targets, review.cdm) if answer else []
    note, targets = ("", targets) if typed else split_note(targets)
    by_domain = bool(answer and answer.by_domain) or (
        not typed and goes_by_domain(review, column) and not _in_events(targets)
    )
    maker = LineMaker(review, scores, known, column, len(columns) > 1, targets, by_domain, hidden)
    single = len(columns) == 1 and not blind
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
        _listed(maker, said),
        float(scores.nothing[column]),
        next((target for target in targets if not target.table), None),
        tuple(rejected[j] for j in sorted(hidden)),
        tuple(namesakes(review, column, answer) if single else ()),
        tuple(i for near in around for i in near if i in ledger.items.spans[table]),
        verdict,
        note,
        by_domain,
        blind,
        card_ticket,
    )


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


def _listed(maker: LineMaker, said: Iterable[int]) -> tuple[CardLine, ...]:
    """The ticked lines, then the likeliest meanings and those that anyone has answered."""
    review, by_domain, ticked = maker.review, maker.by_domain, maker.ticked()
    ranked = ranked_meanings(
        review,
        maker.column,
        CANDIDATES,
        scores=maker.scores,
        by_domain=by_domain,
        rejected=maker.hidden,
    )
    likely = ranked[: listed_count([each.probability for each in ranked])]
    offered = [each.meaning for each in likely]
    offered += [review.meanings.of(j, by_domain) for j in sorted(said)]
    shown = {line.meaning for line in ticked}
    return (*ticked, *(maker.unticked(m) for m in dict.fromkeys(offered) if m not in shown))


def _switched(review: Review, scores: Scores, column: int, answer: Answer) -> Answer:
    """The answer spread over the event tables if it now goes by domain; else in the likeliest."""
    cdm, targets = review.cdm, in_order(answer.targets, review.cdm)
    if answer.by_domain:
        return Answer(frozenset(with_counterparts(review, targets)), by_domain=True)
    chances = {t: scores.probability[column, cdm.index[t.key]] for t in targets if t.table}
    # Links are in every table alike, so the other meanings choose first.
    linked = {t for t in chances if review.meanings.of(cdm.index[t.key]).link}
    tables = [t.table for t in sorted(chances, key=lambda t: (t in linked, -chances[t]))]
    kept = []
    for line in review.meanings.fold(targets, by_domain=True):
        events = {target.table for target in line.arrows} & DOMAINS.keys()
        others = events - {min(events, key=tables.index, default="")}
        kept += [target for target in line.arrows if target.table not in others]
    return replace(answer, targets=frozenset(kept))


def _in_events(targets: Iterable[Target]) -> bool:
    return any(target.table in DOMAINS for target in targets)


def _side(verdict: Verdict, steward: Steward, action: int) -> Answer | None:
    asked = (d for d in verdict.answers if d.action == action)
    own = (d for d in verdict.answers if d.steward.name == steward.name)
    if side := next(asked, None) or next(own, None):
        return Answer(frozenset(distinct(side.targets)), side.by_domain)
    return None


def _guess(
    review: Review, scores: Scores, column: int, rejected: Collection[int], blind: bool
) -> Answer | None:
    """What to tick where no one has answered. An `auto` column shows its fields as they are."""
    meanings = guessed_meanings(review, column, scores=scores, rejected=rejected)
    if meanings and not blind and column not in review.queue:
        fields = np.flatnonzero(scores.probability[column] >= LIKELY).tolist()
        return suggested_answer(review, column, fields)
    return None if meanings is None else meaning_answer(review, column, meanings)


def alike(review: Review, column: int) -> tuple[int, ...]:
    """The members of the column's series whose card would be the same as its own."""
    series, verdict = review.series, review.ledger.verdict

    def shown(i: int) -> object:
        beside = (t for j in series.companions(i) for t in verdict(Scope.COLUMN, j).targets)
        return shape(review, i), {(t.key, series.pattern(i, t.group)) for t in beside if t.group}

    if len(members := series.members(column)) == 1:
        return members
    own = shown(column)
    return tuple(i for i in members if shown(i) == own)
