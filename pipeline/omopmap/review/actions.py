"""What a steward can do. Each function checks a request and returns the action to record."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from omopmap.review.answers import (
    bars_reopening,
    check_answer,
    check_groups,
    has_own_answer,
    in_order,
)
from omopmap.review.beliefs import Belief, beliefs
from omopmap.review.checks import checked
from omopmap.review.ledger.items import Item
from omopmap.review.patterns.wide import INTO, Wide, wide_targets
from omopmap.review.recording import Action, check_notes_kept, new_decision
from omopmap.review.requests import NotAllowedError, Request, ReviewError, StaleError, read_ticket
from omopmap.review.state import Review
from omopmap.schema.decision import NOTHING, Answer, Decision, Scope, Target, Verb
from omopmap.schema.events import DOMAINS, event_tables
from omopmap.schema.mapping import Kind, infer_kind
from omopmap.schema.names import Key


def decide(
    review: Review,
    request: Request,
    answers: Mapping[int, Answer],
    *,
    keep_notes: bool = False,
    bulk: Collection[int] = (),
) -> Action:
    """Give each column its whole answer, exactly as it is passed in.

    `keep_notes` refuses an answer that would remove a note, for a page that cannot edit notes.
    The columns in `bulk` are recorded as approved along with others, and not judged one by one.
    """
    read_ticket(review, request.ticket)
    check(review, Scope.COLUMN, answers)
    shown, made = beliefs(review, request.ticket, answers), []
    for i, answer in answers.items():
        check_answer(answer, review.cdm)
        checked(review, review.dictionary.columns[i].table, answer.targets)
        targets = _scored(review, shown[i], answer)
        decision = _answer(review, request, shown[i], i, targets, answer.by_domain)
        made.append(replace(decision, bulk=i in bulk))
    if keep_notes:
        check_notes_kept(review, made)
    return Action(review, request, made)


def reject(
    review: Review, request: Request, columns: Sequence[int], fields: Sequence[int]
) -> Action:
    """Rule candidates out. The columns stay open."""
    blind = read_ticket(review, request.ticket).blind
    check(review, Scope.COLUMN, columns)
    check(review, Scope.FIELD, fields)
    if not fields:
        raise ReviewError("Pick a candidate to reject.")
    if not blind and any(review.ledger.verdict(Scope.COLUMN, i).answers for i in columns):
        raise ReviewError("That column has an answer. Change the answer instead.")
    shown = beliefs(review, request.ticket, columns)
    made = []
    for i in columns:
        scores = _choices(review, shown[i], fields, by_domain=True)
        rejected = tuple(
            Target(*field.key, infer_kind(field), score=scores.get(field.key))
            for field in (review.cdm.fields[j] for j in fields)
        )
        item = Item(Scope.COLUMN, i)
        made.append(new_decision(review, request, Verb.REJECT, item, rejected=rejected))
    return Action(review, request, made)


def decide_table(
    review: Review,
    request: Request,
    table: int,
    feeds: Iterable[int],
    *,
    by_domain: bool = False,
    wide: Wide | None = None,
) -> Action:
    """Say which CDM tables a table feeds. With none, its unanswered columns map to nothing.

    `by_domain` adds the event tables. `wide` answers those of its columns in the same action.
    """
    read_ticket(review, request.ticket)
    check(review, Scope.TABLE, [table])
    fed = {*feeds, *(event_tables(review.cdm) if by_domain else ())}
    if not fed <= set(range(len(review.cdm.tables))):
        raise ReviewError("There is no such CDM table.")
    columns = _wide(review, request, wide) if wide else []
    names = {review.cdm.tables[t].name for t in fed} | ({wide.into} if wide else set())
    targets = tuple(Target(name, "", Kind.COPY) for name in sorted(names)) or (NOTHING,)
    step = _table_answer(review, request, table, targets=targets, by_domain=by_domain)
    # The page listed the columns that "feeds none" would skip. Refuse if any has changed since.
    listed = [Item(Scope.COLUMN, i) for i in review.ledger.items.spans[table] if not names]
    return Action(review, request, [step, *columns], unchanged=listed)


def decide_wide(review: Review, request: Request, wide: Wide) -> Action:
    """Answer each column as a measurement or observation, each in a `group` of its own."""
    return Action(review, request, _wide(review, request, wide))


def set_rules(review: Review, request: Request, answers: Mapping[Item, Answer]) -> Action:
    """Give fields their constants, and flows their rules. An empty answer withdraws one."""
    read_ticket(review, request.ticket)
    if not answers:
        raise ReviewError("Nothing was changed.")
    made = []
    for item, answer in answers.items():
        check(review, item.scope, [item.position])
        table = review.ledger.items.describe(item)[1] if item.scope is Scope.FLOW else ""
        check_groups(answer)
        targets = tuple(checked(review, table, in_order(answer.targets, review.cdm)))
        if targets:
            made.append(new_decision(review, request, Verb.ANSWER, item, targets=targets))
        else:
            made.append(_withdrawal(review, request, item))
    return Action(review, request, made)


def uphold(
    review: Review, request: Request, scope: Scope, positions: Sequence[int], side: int
) -> Action:
    """Settle a dispute by recording one side's answer as the lead's own.

    `side` is the number of the action that gave that answer.
    """
    read_ticket(review, request.ticket)
    check(review, scope, positions)
    if not request.steward.lead:
        raise NotAllowedError("Only a lead can settle a dispute.")
    items, made = [Item(scope, position) for position in positions], []
    for item in items:
        given = (d for d in review.ledger.bearing_on(item) if d.verb is Verb.ANSWER)
        if not (taken := next((d for d in given if d.action == side), None)):
            raise StaleError("That answer is not in this dispute. Reload the page.")
        details: dict[str, Any] = {"targets": taken.targets, "by_domain": taken.by_domain}
        if scope is Scope.TABLE:
            made.append(_table_answer(review, request, item.position, **details))
        else:
            details["rival"] = taken.rival
            made.append(new_decision(review, request, Verb.ANSWER, item, **details))
    return Action(review, request, made, unchanged=items)


def reopen(review: Review, request: Request, scope: Scope, positions: Sequence[int]) -> Action:
    """Withdraw answers or constants, or put `auto` columns in the queue."""
    read_ticket(review, request.ticket)
    check(review, scope, positions)
    return Action(
        review, request, [_withdrawal(review, request, Item(scope, p)) for p in positions]
    )


def skip(review: Review, request: Request, scope: Scope, position: int) -> Action:
    """Put a card at the end of this steward's queue, or go past a table step to its columns."""
    read_ticket(review, request.ticket)
    check(review, scope, [position])
    return Action(
        review, request, [new_decision(review, request, Verb.SKIP, Item(scope, position))]
    )


def undo(review: Review, request: Request) -> Action | None:
    """Withdraw the last action that the steward's page showed. None if there is none to undo."""
    last = last_shown(review, request)
    if last is None or last.action in review.ledger.undone:
        return None
    about = last.scope, last.table, last.name, last.fingerprint
    made = Decision(Verb.UNDO, *about, request.steward, datetime.now(UTC), undoes=last.action)
    return Action(review, request, [made])


def last_shown(review: Review, request: Request) -> Decision | None:
    """The first decision of the action that the steward's page offered to undo."""
    revision = read_ticket(review, request.ticket).revision
    return next(iter(review.ledger.last_action(request.steward.name, revision)), None)


def check(review: Review, scope: Scope, positions: Collection[int]) -> None:
    """Refuse positions that the dictionary or the CDM does not have."""
    if not all(review.ledger.items.has(Item(scope, position)) for position in positions):
        raise ReviewError(f"There is no such {scope}.")


def _withdrawal(review: Review, request: Request, item: Item) -> Decision:
    """A decision that reopens the item. In a dispute, a steward withdraws only their own side."""
    seen, verdict = read_ticket(review, request.ticket).revision, review.ledger.verdict(*item)
    if answer := bars_reopening(verdict, request.steward, seen):
        raise ReviewError(
            f"{answer.steward.name} answered this, so only they or a lead who has seen "
            "the answer can withdraw it. Give your own answer instead."
        )
    return new_decision(review, request, Verb.REOPEN, item)


def _table_answer(
    review: Review, request: Request, table: int, targets: tuple[Target, ...], by_domain: bool
) -> Decision:
    ledger = review.ledger
    covers = frozenset(
        ledger.items.fingerprints[i]
        for i in ledger.items.spans[table]
        if targets == (NOTHING,) and not has_own_answer(ledger.verdict(Scope.COLUMN, i))
    )
    details = {"targets": targets, "by_domain": by_domain, "covers": covers}
    return new_decision(review, request, Verb.ANSWER, Item(Scope.TABLE, table), **details)


def _wide(review: Review, request: Request, wide: Wide) -> list[Decision]:
    read_ticket(review, request.ticket)
    check(review, Scope.COLUMN, wide.columns)
    if wide.into not in INTO:
        raise ReviewError(f"A wide table's columns go into {' or '.join(INTO)}.")
    shown = beliefs(review, request.ticket, wide.columns)
    made = []
    for i in wide.columns:
        value, *rest = targets = wide_targets(review.dictionary.columns[i], wide.into)
        if any(target.key not in review.cdm.index for target in targets):
            raise ReviewError(f"This CDM's {wide.into} lacks the fields for a wide table.")
        score = max(float(shown[i].fields[review.cdm.index[t.key]]) for t in targets)
        made.append(_answer(review, request, shown[i], i, (replace(value, score=score), *rest)))
    check_notes_kept(review, made)
    return made


def _scored(review: Review, belief: Belief, answer: Answer) -> tuple[Target, ...]:
    """The targets with the matcher's probabilities, which the calibrator reads."""
    cdm = review.cdm
    fields = {cdm.index[target.key] for target in answer.targets if target.table}
    scores = _choices(review, belief, fields, answer.by_domain) | {NOTHING.key: belief.nothing}
    ordered = in_order(answer.targets, cdm)
    return tuple(replace(t, score=scores.get(t.key), finished=False) for t in ordered)


def _choices(
    review: Review, belief: Belief, fields: Iterable[int], by_domain: bool
) -> dict[Key, float]:
    """The probability of each meaning's likeliest field. Its companions are no separate choice."""
    ranked = sorted(fields, key=lambda j: (belief.fields[j], -j))
    likeliest = {review.meanings.of(j, by_domain): j for j in ranked}
    return {review.cdm.fields[j].key: float(belief.fields[j]) for j in likeliest.values()}


def _answer(
    review: Review,
    request: Request,
    belief: Belief,
    column: int,
    targets: tuple[Target, ...],
    by_domain: bool = False,
) -> Decision:
    fields = (review.cdm.index[target.key] for target in targets if target.table)
    taken = [j for field in fields for j in review.meanings.of(field, by_domain).fields]
    nothing = belief.nothing if taken else 0
    rival = float(np.delete(belief.fields, taken).max(initial=nothing))
    by_domain = by_domain and any(target.table in DOMAINS for target in targets)
    details = {"targets": targets, "by_domain": by_domain, "rival": rival}
    return new_decision(review, request, Verb.ANSWER, Item(Scope.COLUMN, column), **details)
