"""What a steward can change on a table's screen, before accepting it. Nothing here is saved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from omopmap.review.actions import check
from omopmap.review.answers import usual_target
from omopmap.review.meanings import goes_by_domain, meaning_targets
from omopmap.review.patterns.wide import INTO, wide_targets
from omopmap.review.requests import ReviewError
from omopmap.review.screens import (
    RowState,
    ScreenRow,
    answers_of,
    as_shown,
    companion_targets,
    fields_of,
    with_namesakes,
)
from omopmap.review.state import Review
from omopmap.schema.decision import NOTHING, Answer, Scope, Target
from omopmap.schema.events import DOMAINS


class RowChange(StrEnum):
    """A key or a button on a row."""

    ONLY = "only"
    """Take one meaning in place of the row's answer."""
    MEANING = "meaning"
    """Add a meaning, or remove it if the row has it."""
    FIELD = "field"
    """Add a single field, or remove it if the row has it."""
    NOTHING = "nothing"
    RESULT = "result"
    """Make the column a measurement or observation of its own, as in a wide table."""
    CONFIRM = "confirm"
    LEAVE = "leave"
    SPLIT = "split"
    """Give the first column of a series a row of its own."""
    RESET = "reset"
    """Go back to the matcher's guess."""
    NAMESAKE = "namesake"
    """Tick one column of the row's name, or untick it."""
    NAMESAKES = "namesakes"
    """Tick all the columns of the row's name, or untick them if all are ticked."""


@dataclass(frozen=True, slots=True)
class Correction:
    """One change to the row of `column`."""

    column: int
    change: RowChange
    position: int = 0
    """The position of the meaning, field or namesake, for a change that names one."""


def correct(
    review: Review, rows: Sequence[ScreenRow], correction: Correction, reached: int = 0
) -> list[ScreenRow]:
    """Apply a correction, and return the rows that the next `table_screen` must keep.

    Those are the touched rows, and all down to the corrected one, or to the column `reached` if
    that is lower. The steward has read them, so only the guesses below them may change.
    """
    last, kept = max(correction.column, reached), []
    for row in rows:
        if row.column == correction.column:
            if correction.change in (RowChange.NAMESAKE, RowChange.NAMESAKES):
                kept.append(_ticked(row, correction))
            elif correction.change is not RowChange.RESET:
                changed = _changed(review, rows, row, correction)
                kept.append(with_namesakes(review, changed, row.also))
        elif row.column <= last or row.state is not RowState.GUESS:
            kept.append(row)
    return kept


def _ticked(row: ScreenRow, correction: Correction) -> ScreenRow:
    """The row, with one of its namesakes or all of them ticked or unticked."""
    ticked, every = {*row.also}, {each.column for each in row.namesakes}
    if correction.change is RowChange.NAMESAKE:
        ticked ^= {correction.position}
    else:
        ticked = set() if ticked == every else every
    offered = (each._replace(selected=each.column in ticked) for each in row.namesakes)
    return replace(row, namesakes=tuple(offered))


def _changed(
    review: Review, rows: Sequence[ScreenRow], row: ScreenRow, correction: Correction
) -> ScreenRow:
    if correction.change is RowChange.LEAVE:
        return replace(row, state=RowState.LEFT)
    if correction.change is RowChange.SPLIT:
        return replace(row, columns=(row.column,), answer=answers_of(review, row)[row.column])
    if correction.change is RowChange.CONFIRM:
        return replace(row, state=RowState.CHECKED)
    targets = frozenset(_targets(review, rows, row, correction) or [NOTHING])
    by_domain = goes_by_domain(review, row.column) and correction.change is not RowChange.RESULT
    answer = Answer(targets, by_domain and any(target.table in DOMAINS for target in targets))
    return ScreenRow(row.columns, as_shown(review, row.columns, answer), RowState.CHECKED)


def _targets(
    review: Review, rows: Sequence[ScreenRow], row: ScreenRow, correction: Correction
) -> Sequence[Target]:
    """The new targets of the row's first column."""
    column, change, position = row.column, correction.change, correction.position
    if change is RowChange.NOTHING:
        return []
    if change is RowChange.RESULT:
        return _result_targets(review, row)
    if change is RowChange.FIELD:
        check(review, Scope.FIELD, [position])
        fields: Sequence[int] = [position]
    elif 0 <= position < len(review.meanings.all):
        fields = review.meanings.all[position].fields
    else:
        raise ReviewError("There is no such meaning.")
    starts_over = change is RowChange.ONLY or row.state is RowState.LEFT
    own = [] if starts_over else [t for t in answers_of(review, row)[column].targets if t.table]
    if own and not fields_of(review, row).isdisjoint(fields):
        return [target for target in own if review.cdm.index[target.key] not in fields]
    beside = own or companion_targets(review, rows, column, fields)
    if change is RowChange.FIELD:
        return [*own, usual_target(review, column, position, beside)]
    return [*own, *meaning_targets(review, column, review.meanings.all[position], beside)]


def _result_targets(review: Review, row: ScreenRow) -> Sequence[Target]:
    """The targets of a result of its own, in the results table that the step names."""
    step = review.ledger.verdict(Scope.TABLE, review.dictionary.table_of[row.column])
    named = (name for name in INTO if any(t.table == name for t in step.targets))
    if not (into := next(named, None)):
        raise ReviewError(f"Tick {' or '.join(INTO)} in this table's step first.")
    if row.columns[1:]:
        raise ReviewError("Make a series' columns results in the table's step, as a wide table.")
    return wide_targets(review.dictionary.columns[row.column], into)
