"""Checking an answer's SQL when it is entered, so that mistakes show before a build."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from omopmap.etl.expressions import RuleError, check_expression, check_join
from omopmap.review.draft import plan_of
from omopmap.review.requests import ReviewError
from omopmap.review.state import Review
from omopmap.schema.constants import constant_expression, constant_value
from omopmap.schema.decision import Target
from omopmap.schema.mapping import Kind


def checked(review: Review, table: str, targets: Iterable[Target]) -> list[Target]:
    """The targets as they are saved, with each constant as SQL. Raises ReviewError on a fault.

    `table` is the source table that they are about, or "" for constants of the whole source.
    """
    found = list(targets)
    try:
        joins = (check_join(t.join, review.dictionary, table) for t in found if t.join and table)
        joined = [name for names in joins for name in names]
    except RuleError as error:
        raise ReviewError(f"The join is wrong. {error}") from error
    return [_checked(review, table, joined, target) for target in found]


def _checked(review: Review, table: str, joined: Sequence[str], target: Target) -> Target:
    if not table and (target.filter or target.join):
        raise ReviewError("A filter or a join belongs to a source table. State it under its Rules.")
    if target.filter:
        _check(review, table, joined, target, "filter")
    text = target.expression
    if text and target.kind is Kind.CONSTANT:
        try:
            # A constant for one source table may be an expression over its columns.
            with suppress(ReviewError):
                if table and constant_value(text) == text and any(map(str.isalpha, text)):
                    _check(review, table, joined, target, "expression")
                    return target
            field = review.cdm.fields[review.cdm.index[target.key]]
            return replace(target, expression=constant_expression(text, field))
        except ValueError as error:
            raise ReviewError(f"{error} Other text belongs in its note.") from error
    if text and constant_value(text) == text:
        _check(review, table, joined, target, "expression")
    return target


def _check(review: Review, table: str, joined: Sequence[str], target: Target, detail: str) -> None:
    """Raise ReviewError if the target's `detail` (its filter or expression) is invalid SQL.

    Joins stated elsewhere in the mapping are slow to find, so they are tried only on failure.
    """
    text, condition = getattr(target, detail), detail == "filter"
    with suppress(RuleError):
        return check_expression(text, review.dictionary, table, joined, condition=condition)
    together = (
        name
        for (driver, cdm_table), names in plan_of(review).joined.items()
        if cdm_table == target.table and table in (driver, *names)
        for name in (driver, *names)
    )
    others = [name for name in dict.fromkeys((*joined, *together)) if name != table]
    try:
        check_expression(text, review.dictionary, table, others, condition=condition)
    except RuleError as error:
        place = ".".join(filter(None, target.key))
        raise ReviewError(f"The {detail} for {place} is wrong. {error}") from error
