"""What a steward can do. Each action is recorded whole or not at all, and is safe to send twice."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from omopmap.review.answers import NOTHING, Answer, check_note, follows_domain, to_targets
from omopmap.review.beliefs import Belief, beliefs
from omopmap.review.ledger.items import Item
from omopmap.review.patterns.domains import event_tables
from omopmap.review.patterns.wide import INTO, Wide, wide_targets
from omopmap.review.requests import NotAllowedError, Request, ReviewError, StaleError, read_ticket
from omopmap.review.state import Review
from omopmap.schema.decision import Decision, Origin, Scope, Target, Verb
from omopmap.schema.mapping import Kind, infer_kind
from omopmap.store.decisions import append


def decide(review: Review, request: Request, answers: Mapping[int, Answer]) -> None:
    """Answer columns: one card, a family, a bulk decision, a change or a lead's adjudication."""
    _, blind = read_ticket(review, request.ticket)
    check(review, Scope.COLUMN, answers)
    check(review, Scope.FIELD, {j for answer in answers.values() for j in answer.fields})
    shown = beliefs(review, request.ticket, answers)
    made = []
    for i, answer in answers.items():
        targets = to_targets(review, shown[i], i, answer, blind=blind)
        by_domain = follows_domain(review, i, answer, blind=blind)
        made.append(_answer(review, request, shown[i], i, targets, by_domain))
    _record(review, request, made, answers)


def reject(review: Review, request: Request, columns: Sequence[int], fields: Sequence[int]) -> None:
    """Rule candidates out. The columns stay open."""
    _, blind = read_ticket(review, request.ticket)
    check(review, Scope.COLUMN, columns)
    check(review, Scope.FIELD, fields)
    if not fields:
        raise ReviewError("Pick a candidate to reject.")
    if not blind and any(review.ledger.verdict(Scope.COLUMN, i).answers for i in columns):
        raise ReviewError("That column has an answer. Change the answer instead.")
    shown = beliefs(review, request.ticket, columns)
    made = []
    for i in columns:
        rejected = tuple(
            Target(*field.key, infer_kind(field), score=float(shown[i].fields[j]))
            for j in fields
            for field in [review.cdm.fields[j]]
        )
        made.append(_new(review, request, Verb.REJECT, Item(Scope.COLUMN, i), rejected=rejected))
    _record(review, request, made, fields)


def decide_table(
    review: Review,
    request: Request,
    table: int,
    feeds: Iterable[int],
    *,
    by_domain: bool = False,
    wide: Wide | None = None,
) -> None:
    """Say which CDM tables a table feeds. With none, all its columns map to nothing.

    `by_domain` adds the event tables. `wide` answers those of its columns in the same action.
    """
    read_ticket(review, request.ticket)
    check(review, Scope.TABLE, [table])
    fed = {*feeds, *(event_tables(review.cdm) if by_domain else ())}
    if not fed <= set(range(len(review.cdm.tables))):
        raise ReviewError("There is no such CDM table.")
    columns = _wide(review, request, wide) if wide else []
    names = {review.cdm.tables[t].name for t in fed} | ({wide.into} if wide else set())
    span = review.ledger.items.spans[table]
    answer: dict[str, Any] = {"targets": tuple(Target(n, "", Kind.COPY) for n in sorted(names))}
    if not names:
        covers = frozenset(review.ledger.items.fingerprints[i] for i in span)
        answer = {"targets": (NOTHING,), "covers": covers}
    item = Item(Scope.TABLE, table)
    step = _new(review, request, Verb.ANSWER, item, by_domain=by_domain, **answer)
    _record(review, request, [step, *columns], (sorted(names), by_domain, wide))


def decide_wide(review: Review, request: Request, wide: Wide) -> None:
    """Make each of the columns a measurement or observation of its own: a `group`."""
    _record(review, request, _wide(review, request, wide), wide)


def set_constant(review: Review, request: Request, field: int, text: str) -> None:
    """Give a field a constant, or a note on how to fill it, in place of a column."""
    read_ticket(review, request.ticket)
    check(review, Scope.FIELD, [field])
    if not (text := check_note(text)):
        raise ReviewError("Give the constant, or a note on how the field is filled.")
    target = Target(*review.cdm.fields[field].key, Kind.CONSTANT, logic=text)
    made = _new(review, request, Verb.ANSWER, Item(Scope.FIELD, field), targets=(target,))
    _record(review, request, [made], text)


def uphold(
    review: Review, request: Request, scope: Scope, positions: Sequence[int], steward: str
) -> None:
    """Settle a dispute by taking that steward's answer, notes and groups too, as the lead's."""
    revision, _ = read_ticket(review, request.ticket)
    check(review, scope, positions)
    if not request.steward.lead:
        raise NotAllowedError("Only a lead can settle a dispute.")
    made = []
    for item in (Item(scope, position) for position in positions):
        shown = [d for d in review.ledger.in_force(item) if d.number <= revision]
        sides = [*shown, *review.ledger.verdict(*item).answers]
        own = [d for d in sides if d.verb is Verb.ANSWER and d.steward.name == steward]
        if not own or own[-1].number > revision:
            raise StaleError(f"That is not, or no longer, {steward}'s answer. Reload the page.")
        details = {name: getattr(own[-1], name) for name in ("targets", "by_domain", "rival")}
        covers = own[-1].covers if scope is Scope.TABLE else frozenset()
        made.append(_new(review, request, Verb.ANSWER, item, covers=covers, **details))
    _record(review, request, made, steward)


def reopen(review: Review, request: Request, scope: Scope, positions: Sequence[int]) -> None:
    """Withdraw answers or constants, or put `auto` columns in the queue."""
    seen, _ = read_ticket(review, request.ticket)
    check(review, scope, positions)
    for position in positions:
        for answer in review.ledger.verdict(scope, position).answers:
            mine = answer.steward.name == request.steward.name or answer.origin is Origin.IMPORT
            if not (mine or (request.steward.lead and answer.number <= seen)):
                raise ReviewError(
                    f"{answer.steward.name} answered this, so only they or a lead who has seen "
                    "the answer can withdraw it. Give your own answer instead."
                )
    _record(
        review, request, [_new(review, request, Verb.REOPEN, Item(scope, p)) for p in positions]
    )


def skip(review: Review, request: Request, scope: Scope, position: int) -> None:
    """Put a card at the end of this steward's queue, or go past a table step to its columns."""
    read_ticket(review, request.ticket)
    check(review, scope, [position])
    _record(review, request, [_new(review, request, Verb.SKIP, Item(scope, position))])


def undo(review: Review, request: Request) -> Item | None:
    """Withdraw the steward's last action as of the ticket, and return what it was about.

    None where there is nothing to undo, or nothing left to show of it.
    """
    revision, _ = read_ticket(review, request.ticket)
    shown = review.ledger.decisions[:revision]
    undone = {decision.undoes for decision in shown if decision.verb is Verb.UNDO}
    actions = review.ledger.actions.get(request.steward.name, ())
    standing = [d for d in actions if d.number <= revision and d.action not in undone]
    if not standing:
        return None
    last = standing[-1]
    if last.action not in review.ledger.undone:
        about = last.scope, last.table, last.name, last.fingerprint
        made = Decision(Verb.UNDO, *about, request.steward, datetime.now(UTC), undoes=last.action)
        _record(review, request, [made])
    return review.ledger.items.find(last)


def check(review: Review, scope: Scope, positions: Collection[int]) -> None:
    """Refuse positions that the dictionary or the CDM does not have."""
    count = {
        Scope.COLUMN: len(review.dictionary.columns),
        Scope.TABLE: len(review.dictionary.tables),
        Scope.FIELD: len(review.cdm.fields),
    }[scope]
    if not all(0 <= position < count for position in positions):
        raise ReviewError(f"There is no such {scope}.")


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
    return made


def _answer(
    review: Review,
    request: Request,
    belief: Belief,
    column: int,
    targets: tuple[Target, ...],
    by_domain: bool = False,
) -> Decision:
    taken = [review.cdm.index[target.key] for target in targets if target.table]
    nothing = belief.nothing if taken else 0
    rival = float(np.delete(belief.fields, taken).max(initial=nothing))
    details = {"targets": targets, "by_domain": by_domain, "rival": rival}
    return _new(review, request, Verb.ANSWER, Item(Scope.COLUMN, column), **details)


def _new(review: Review, request: Request, verb: Verb, item: Item, **details: Any) -> Decision:
    revision, blind = read_ticket(review, request.ticket)
    ruling = review.ledger.verdict(*item).ruling
    is_check = blind and ruling is not None and ruling.number <= revision
    return Decision(
        verb,
        *review.ledger.items.describe(item),
        request.steward,
        datetime.now(UTC),
        confidence=request.confidence,
        seconds=request.seconds,
        seen=0 if blind else revision,
        origin=Origin.CHECK if is_check else Origin.REVIEW,
        **details,
    )


def _record(review: Review, request: Request, made: Sequence[Decision], given: object = "") -> None:
    """`given` is whatever else tells this request from another on the same ticket."""
    if not made:
        raise ReviewError("Pick at least one column.")
    content = request.ticket, [(d.verb, d.table, d.name) for d in made], given
    append(review.workspace, review.source, made, content)
