"""A table's screen: its open columns, each beside a guess, to be corrected and accepted at once."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import chain

from omopmap.matching.guessing import guess_answers
from omopmap.review import actions
from omopmap.review.answers import (
    as_pattern,
    by_table_rule,
    filled_in,
    for_members,
    given_answer,
    usual_target,
)
from omopmap.review.beliefs import remember
from omopmap.review.cards import alike
from omopmap.review.ledger.items import Item
from omopmap.review.namesakes import Namesake, are_namesakes, is_unanswered, namesakes
from omopmap.review.recording import Action, new_decision
from omopmap.review.requests import Request, ReviewError, ticket
from omopmap.review.state import Review
from omopmap.schema.decision import NOTHING, Answer, Decision, Scope, Target, Verb

MOST_ROWS = 80
"""A table with more open columns takes several screens."""
SURE = 0.7
"""A guess with a lower probability is marked as doubtful."""


class RowState(StrEnum):
    """What the steward has done with a row, and so how it is saved."""

    GUESS = "guess"
    """Untouched. It is saved as accepted in bulk."""
    CHECKED = "checked"
    """Corrected or confirmed. It is saved as a judgement of its own."""
    LEFT = "left"
    """Left open, for a card."""


@dataclass(frozen=True, slots=True)
class ScreenRow:
    """A column, or the like members of a series, with the answer that accepting would save."""

    columns: tuple[int, ...]
    answer: Answer
    """For a series, `{n}` in its groups stands for each column's number."""
    state: RowState = RowState.GUESS
    probability: float | None = None
    """That the guess is exactly right. None if it is an imported or an earlier answer."""
    namesakes: tuple[Namesake, ...] = ()
    """The columns of other tables that a checked row's answer is offered to."""

    @property
    def also(self) -> dict[int, Answer]:
        """The answers of the ticked namesakes."""
        ticked = (each for each in self.namesakes if each.selected)
        return {each.column: each.answer for each in ticked if each.answer}

    @property
    def column(self) -> int:
        return self.columns[0]

    @property
    def doubtful(self) -> bool:
        return self.state is RowState.GUESS and (self.probability or 0) < SURE


@dataclass(frozen=True, slots=True)
class TableScreen:
    """What a steward is shown in order to answer a table's open columns."""

    table: int
    rows: tuple[ScreenRow, ...]
    later: int
    """How many more columns wait for the table's next screen."""
    ticket: str


def belongs_on_screen(review: Review, column: int) -> bool:
    """Whether the column is open, and needs no card.

    It needs one if it has notes, or if anyone left it for a card, skipped it or reopened it.
    """
    if not is_unanswered(review, column):
        return False
    own = (d for d in review.ledger.in_force(Item(Scope.COLUMN, column)) if not d.origin.unattended)
    return not any(decision.verb in (Verb.SKIP, Verb.REOPEN) for decision in own)


def has_screen(review: Review, table: int) -> bool:
    """Whether the table's step is answered, and more than one row is left to fill a screen."""
    if not review.ledger.verdict(Scope.TABLE, table).chosen:
        return False
    columns = (i for i in review.ledger.items.spans[table] if belongs_on_screen(review, i))
    rows = (review.series.members(i)[0] for i in columns)
    first = next(rows, None)
    return any(row != first for row in rows)


def table_screen(
    review: Review, table: int, kept: Iterable[ScreenRow] = (), *, page: str = ""
) -> TableScreen:
    """The screen of a table. The rows in `kept` stay as they are, and the others follow from them.

    A kept row is dropped if someone has answered any of its columns since. So is a namesake.
    """
    actions.check(review, Scope.TABLE, [table])
    before = {row.columns: _without_answered_namesakes(review, row) for row in kept}
    every = _open_rows(review, table, before)
    shown = every[:MOST_ROWS]
    rows = {own: row for own in shown if (row := before.get(own) or _proposed(review, own))}
    known = review.ledger.known
    said = {
        i: fields_of(review, row)
        for row in rows.values()
        for i in row.columns
        if row.state is not RowState.LEFT
    }
    waiting = [own for own in shown if own not in rows]
    guesses = guess_answers(
        review.scores,
        replace(known, columns={**known.columns, **said}),
        [i for i, *_ in waiting],
        by_domain=review.ledger.verdict(Scope.TABLE, table).by_domain,
    )
    for own, guess in zip(waiting, guesses, strict=True):
        beside = companion_targets(review, rows.values(), own[0], guess.fields)
        targets = [usual_target(review, own[0], j, beside) for j in sorted(guess.fields)]
        answer = as_shown(review, own, by_table_rule(review, own[0], targets or [NOTHING]))
        rows[own] = ScreenRow(own, answer, probability=round(guess.probability, 3))
    own_ticket = ticket(review, page=page)
    remember(own_ticket, review.live, [i for own in shown for i in own])
    later = sum(map(len, every[MOST_ROWS:]))
    return TableScreen(table, tuple(rows[own] for own in shown), later, own_ticket)


def accept_screen(
    review: Review, request: Request, table: int, rows: Sequence[ScreenRow]
) -> Action:
    """Save a screen's rows exactly as they were shown, as one action."""
    check_rows(review, table, rows)
    answers = {
        i: answer
        for row in rows
        if row.state is not RowState.LEFT
        for i, answer in answers_of(review, row).items()
    }
    bulk = {i for row in rows if row.state is RowState.GUESS for i in row.columns}
    others = {i: answer for row in rows for i, answer in row.also.items()}
    answers, bulk = answers | others, bulk | others.keys()
    made = [*actions.decide(review, request, answers, bulk=bulk).decisions] if answers else []
    columns = [Item(Scope.COLUMN, i) for row in rows for i in (*row.columns, *row.also)]
    left = (item for item in columns if item.position not in answers)
    made += [new_decision(review, request, Verb.SKIP, item, bulk=True) for item in left]
    return Action(review, request, made, unchanged=[Item(Scope.TABLE, table), *columns])


def check_rows(review: Review, table: int, rows: Iterable[ScreenRow]) -> None:
    """Refuse posted rows that no screen of this table could have shown."""
    actions.check(review, Scope.TABLE, [table])
    span, fields = review.ledger.items.spans[table], {NOTHING.key, *review.cdm.index}
    for row in rows:
        actions.check(review, Scope.COLUMN, others := [each.column for each in row.namesakes])
        answers = row.answer, *(each.answer for each in row.namesakes)
        if not (
            row.columns
            and all(i in span for i in row.columns)
            and (row.state is RowState.CHECKED or not others)
            and all(are_namesakes(review, row.column, i) for i in others)
            and all(answer and {t.key for t in answer.targets} <= fields for answer in answers)
        ):
            raise ReviewError("That row is not on this table's screen. Reload the page.")


def screen_of(review: Review, action: Sequence[Decision]) -> int | None:
    """The table on whose screen an action was made; None if it was made elsewhere."""
    items = [review.ledger.items.find(decision) for decision in action]
    columns = [item.position for item in items if item and item.scope is Scope.COLUMN]
    if not columns or len(columns) < len(items):
        return None
    table_of, every = review.dictionary.table_of, review.dictionary.columns
    own = [i for i in columns if table_of[i] == table_of[columns[0]]]
    rest_are_namesakes = {every[i].key[1] for i in columns} == {every[i].key[1] for i in own}
    rows = {review.series.members(i)[0] for i in own}
    return table_of[own[0]] if rest_are_namesakes and len(rows) > 1 else None


def undone_rows(review: Review, table: int, steward: str) -> list[ScreenRow]:
    """The rows that the steward had checked or left, in the action that they have just undone."""
    ledger, rows = review.ledger, []
    undone = next((d.undoes for d in reversed(ledger.decisions) if d.steward.name == steward), 0)
    answered = (ledger.items.find(d) for d in ledger.decisions if d.action == undone)
    ticked = {item.position for item in answered if item}
    for own in _open_rows(review, table):
        same = defaultdict(list)
        for i in own:
            for decision in ledger.carried.get(Item(Scope.COLUMN, i), ()):
                left = decision.verb is Verb.SKIP
                if decision.action == undone and (left or not decision.bulk):
                    same[left, decision.choice].append((i, decision.answer))
        for (left, _), said in same.items():
            columns, state = tuple(i for i, _ in said), RowState.LEFT if left else RowState.CHECKED
            answer = Answer(frozenset([NOTHING])) if left else as_shown(review, columns, said[0][1])
            rows.append(with_namesakes(review, ScreenRow(columns, answer, state), ticked))
    return rows


def with_namesakes(review: Review, row: ScreenRow, ticked: Collection[int]) -> ScreenRow:
    """The row, with its answer offered to its namesakes if it is checked and is no series.

    None is ticked in advance: most are in tables whose step is open, so that their CDM tables are
    only guessed, and their own screens will learn from this answer anyway.
    """
    offers = row.state is RowState.CHECKED and not row.columns[1:]
    found = namesakes(review, row.column, row.answer) if offers else []
    offered = (each._replace(selected=each.column in ticked) for each in found if each.answer)
    return replace(row, namesakes=tuple(offered))


def answers_of(review: Review, row: ScreenRow) -> dict[int, Answer]:
    """The answer that accepting the row gives each of its columns."""
    if row.columns[1:]:
        return for_members(review, row.columns, row.answer)
    return {row.column: row.answer}


def as_shown(review: Review, columns: Sequence[int], answer: Answer) -> Answer:
    """The first column's answer as its row shows it: for a series, with `{n}` for its number."""
    if not columns[1:]:
        return answer
    targets = frozenset(as_pattern(review, columns[0], target) for target in answer.targets)
    return replace(answer, targets=targets)


def fields_of(review: Review, row: ScreenRow) -> frozenset[int]:
    """The positions of the fields in a row's answer."""
    return frozenset(review.cdm.index[t.key] for t in row.answer.targets if t.table)


def companion_targets(
    review: Review, rows: Iterable[ScreenRow], column: int, fields: Collection[int]
) -> list[Target]:
    """The targets of the row whose group a numbered column joins, as `dx3_date` joins `dx3`."""
    if not (fields and review.series.numbered(column)):
        return []
    row_of = {i: row for row in rows if row.state is not RowState.LEFT for i in row.columns}
    for other in review.series.companions(column):
        row = row_of.get(other)
        targets = row.answer.targets if row and fields_of(review, row).isdisjoint(fields) else ()
        if grouped := [filled_in(review, other, target) for target in targets if target.group]:
            return grouped
    return []


def _open_rows(
    review: Review, table: int, kept: Iterable[tuple[int, ...]] = ()
) -> list[tuple[int, ...]]:
    """The columns of each row that the table's screens have left to show.

    The rows in `kept` stay together while all their columns are open, even if they split a series.
    """
    span, rows = review.ledger.items.spans[table], []
    waiting = {i for i in span if belongs_on_screen(review, i)}
    series = (tuple(j for j in alike(review, i) if j in waiting) for i in span if i in waiting)
    for own in chain(kept, series):
        if waiting.issuperset(own):
            rows.append(own)
            waiting.difference_update(own)
    return sorted(rows)


def _without_answered_namesakes(review: Review, row: ScreenRow) -> ScreenRow:
    waiting = (each for each in row.namesakes if is_unanswered(review, each.column))
    return replace(row, namesakes=tuple(waiting))


def _proposed(review: Review, columns: tuple[int, ...]) -> ScreenRow | None:
    """The row of an imported or inherited proposal, which comes before the matcher's guess."""
    answer = given_answer(review, columns[0])
    return ScreenRow(columns, as_shown(review, columns, answer)) if answer else None
