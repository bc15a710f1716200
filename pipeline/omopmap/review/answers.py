"""A column's whole answer: building the one that a page opens with, and checking a posted one."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from omopmap.etl.vocabularies import propose_vocabulary
from omopmap.review.ledger.verdicts import Verdict, distinct
from omopmap.review.patterns.series import NUMBER, REPEATING
from omopmap.review.requests import ReviewError
from omopmap.review.state import Review
from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.decision import NOTHING, Answer, Decision, Origin, Scope, Steward, Target
from omopmap.schema.events import DOMAINS, counterparts
from omopmap.schema.mapping import Kind, infer_kind, join_notes

LONGEST_TEXT = 10_000

_SQL = "expression", "filter"
_CODE = re.compile(rf"({'|'.join(DOMAINS.values()).lower()}|cause)(_source)?_concept_id")
"""Matches the concept fields that are filled by looking a code up in a vocabulary."""


def clean_text(text: str) -> str:
    """Typed text as it is saved: with plain line breaks, and no space around it.

    >>> clean_text(" In UTC. ")
    'In UTC.'
    """
    text = re.sub(r"\r\n?", "\n", text).strip()
    if len(text) > LONGEST_TEXT:
        raise ReviewError(f"A note can have at most {LONGEST_TEXT:,} characters. Shorten it.")
    return text


def check_answer(answer: Answer, cdm: Cdm) -> None:
    """Raise ReviewError if a column's answer is empty, too long, or has a bad field or kind."""
    if not answer.targets:
        raise ReviewError("Tick a meaning, or choose “maps to nothing”.")
    for target in answer.targets:
        for text in target.texts:
            clean_text(text)
        if not target.table and target.kind is Kind.NONE and len(answer.targets) == 1:
            continue
        if target.key not in cdm.index:
            raise ReviewError("There is no such field.")
        if target.kind in (Kind.NONE, Kind.CONSTANT, Kind.TABLE):
            raise ReviewError("A column's pair is of kind copy, lookup, key or derived.")
    check_groups(answer)


def check_groups(answer: Answer) -> None:
    """Refuse an answer that has one field twice in one group."""
    for (field, _), count in Counter((t.key, t.group) for t in answer.targets).items():
        if count > 1:
            raise ReviewError(f"{'.'.join(field)} stands twice in one group. Give each its own.")


def in_order(targets: Iterable[Target], cdm: Cdm) -> list[Target]:
    """Sort targets by their field's place in the CDM, then by group."""
    return sorted(targets, key=lambda target: (cdm.index.get(target.key, 0), target.group))


def given_answer(review: Review, column: int) -> Answer | None:
    """The column's settled answer, or else what an import proposed for it."""
    verdict = review.ledger.verdict(Scope.COLUMN, column)
    if verdict.settled:
        return Answer(frozenset(verdict.targets), verdict.by_domain)
    proposed = [] if verdict.disputed else _proposed(verdict, review.cdm)
    if proposed and verdict.proposal and verdict.proposal.by_domain:
        return Answer(frozenset(proposed), by_domain=True)
    return by_table_rule(review, column, proposed) if proposed else None


def suggested_answer(review: Review, column: int, fields: Iterable[int]) -> Answer:
    """The answer that feeds `fields` in the usual way. No fields means "maps to nothing"."""
    targets = [usual_target(review, column, j) for j in fields]
    return by_table_rule(review, column, targets or [NOTHING])


def usual_target(
    review: Review, column: int, field: int, beside: Collection[Target] = ()
) -> Target:
    """The target for a newly ticked field: its usual kind, in the group of those `beside` it."""
    own = review.cdm.fields[field]
    groups = [target.group for target in beside if target.table == own.table]
    if not groups and own.table in REPEATING:
        groups = [t.group for t in beside if t.group] or [_numbered_group(review, column, own)]
    kind, group = infer_kind(own), min(groups, default="")
    looked_up = kind is Kind.LOOKUP and _CODE.fullmatch(own.name)
    vocabulary = propose_vocabulary(review.dictionary.columns[column]) if looked_up else ""
    return Target(own.table, own.name, kind, group=group, vocabulary=vocabulary)


def as_pattern(review: Review, column: int, target: Target) -> Target:
    """The target as the card of a series shows it, with `{n}` for the column's own number."""
    name, series = review.dictionary.columns[column].name, review.series
    if not series.numbered(column):
        return target
    pattern = series.pattern(column, name)
    sql = {d: _named(name).sub(lambda _: pattern, getattr(target, d)) for d in _SQL}
    return replace(target, group=series.pattern(column, target.group), **sql)  # type: ignore[arg-type]


def filled_in(review: Review, column: int, pattern: Target) -> Target:
    """The reverse of `as_pattern`."""
    texts = {d: review.series.fill(column, getattr(pattern, d)) for d in ("group", *_SQL)}
    return replace(pattern, **texts)  # type: ignore[arg-type]


def for_members(review: Review, columns: Collection[int], pattern: Answer) -> dict[int, Answer]:
    """Expand the answer given on a series' card into one answer for each of its columns."""
    if len(columns) > 1 and any(t.group and NUMBER not in t.group for t in pattern.targets):
        raise ReviewError(
            f"One group for all these columns would merge them into one row. Put {NUMBER} in it, "
            "where each column's own number goes."
        )
    sql = " ".join(getattr(target, detail) for target in pattern.targets for detail in _SQL)
    for i in columns if len(columns) > 1 and sql.strip() else ():
        if _named(name := review.dictionary.columns[i].name).search(sql):
            each = review.series.pattern(i, name)
            raise ReviewError(f"Every one of these columns would read {name}. Write {each} for it.")
    return {
        i: replace(pattern, targets=frozenset(filled_in(review, i, t) for t in pattern.targets))
        for i in columns
    }


def split_note(targets: Sequence[Target]) -> tuple[str, list[Target]]:
    """The first lines that all the targets' notes share, and the targets without those lines.

    >>> both = [replace(NOTHING, logic="Ask the lab.")] * 2
    >>> split_note(both)[0]
    'Ask the lab.'
    """
    lines = zip(*(target.logic.split("\n") for target in targets), strict=False)
    shared = "\n".join(
        line for line, *_ in takewhile(lambda same: len({*same}) == 1, lines)
    ).strip()
    rest = [replace(t, logic=t.logic.removeprefix(shared).strip()) for t in targets]
    if [add_note(shared, target) for target in rest] == list(targets):
        return shared, rest
    return "", list(targets)


def add_note(shared: str, target: Target) -> Target:
    """The target with the column's note before its own."""
    return replace(target, logic=join_notes([shared, target.logic]))


def bars_reopening(verdict: Verdict, steward: Steward, seen: float = math.inf) -> Decision | None:
    """Someone else's answer that `steward` may not withdraw, having seen `seen` decisions.

    In a dispute, a steward withdraws only their own side.
    """
    others = [answer for answer in verdict.answers if answer.steward.name != steward.name]
    if verdict.disputed and not steward.lead and len(others) < len(verdict.answers):
        return None
    people = (answer for answer in others if answer.origin is not Origin.IMPORT)
    return next((a for a in people if not steward.lead or a.number > seen), None)


def has_own_answer(verdict: Verdict) -> bool:
    """Whether a person answered or annotated the column, so that "feeds none" must skip it."""
    proposed = verdict.proposal.targets if verdict.proposal else ()
    answered = any(decision.scope is Scope.COLUMN for decision in verdict.answers)
    return answered or any(target.finished or target.texts for target in proposed)


def _named(name: str) -> re.Pattern[str]:
    """Compile a pattern that finds a column's name in SQL."""
    return re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.IGNORECASE)


def _proposed(verdict: Verdict, cdm: Cdm) -> list[Target]:
    """The targets that an import proposed. "Maps to nothing" counts only if no field is named."""
    targets = distinct(verdict.proposal.targets) if verdict.proposal else ()
    offered = [t for t in targets if cdm.index.get(t.key) not in verdict.rejected]
    return [replace(t, finished=False) for t in [t for t in offered if t.table] or offered[:1]]


def by_table_rule(review: Review, column: int, targets: Sequence[Target]) -> Answer:
    """Build the answer of `targets`, adding their counterparts if the table is routed by domain."""
    table = review.ledger.verdict(Scope.TABLE, review.dictionary.table_of[column])
    if not table.by_domain or not any(target.table in DOMAINS for target in targets):
        return Answer(frozenset(targets))
    rejected = review.ledger.verdict(Scope.COLUMN, column).rejected
    return Answer(frozenset(with_counterparts(review, targets, rejected)), by_domain=True)


def with_counterparts(
    review: Review, targets: Sequence[Target], rejected: Collection[int] = ()
) -> list[Target]:
    """The targets, and a copy of each for the same field of the other event tables."""
    cdm, found = review.cdm, {(target.key, target.group): target for target in targets}
    for target in (target for target in targets if target.table in DOMAINS):
        for j in counterparts([cdm.index[target.key]], cdm):
            field = cdm.fields[j]
            if j not in rejected and (field.key, target.group) not in found:
                found[field.key, target.group] = replace(target, table=field.table, name=field.name)
    return list(found.values())


def _numbered_group(review: Review, column: int, field: Field) -> str:
    """Choose the group of a numbered column: its own name, or the group of a companion.

    So `dx3` makes an event row of its own, and `dx3_date` joins that row.
    """
    if not review.series.numbered(column):
        return ""
    for other in review.series.companions(column):
        targets = review.ledger.verdict(Scope.COLUMN, other).targets
        groups = [target.group for target in targets if target.table == field.table]
        if any(groups) and all(target.key != field.key for target in targets):
            return next(filter(None, groups))
    return review.dictionary.columns[column].name
