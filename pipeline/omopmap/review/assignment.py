"""Which card a steward gets next. No two stewards hold the same one at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple, Self

from omopmap.review.actions import check
from omopmap.review.cards import Card, TableStep, column_card, table_step
from omopmap.review.ledger.items import Item
from omopmap.review.ledger.verdicts import Verdict
from omopmap.review.requests import new_page_id, read_ticket
from omopmap.review.state import Review, load_review
from omopmap.schema.decision import Origin, Scope, Steward, Verb
from omopmap.store.claims import claim, hold, leave

_ENOUGH = 100
"""Blind cards to choose from: more than other stewards can be holding."""


class _Offer(NamedTuple):
    version: int
    scope: Scope
    position: int
    blind: bool = False

    def __str__(self) -> str:
        return f"{self.version} {self.scope} {self.position} {self.blind:d}"

    @property
    def card(self) -> str:
        """The same whether or not it is blind."""
        return f"{self.version} {self.scope} {self.position}"

    @classmethod
    def parse(cls, text: str) -> Self:
        version, scope, position, blind = text.split()
        return cls(int(version), Scope(scope), int(position), blind == "1")


def next_card(review: Review, steward: Steward) -> Card | TableStep | None:
    """The most useful card that is free; None when there is nothing left for this steward.

    It stays theirs until they act on it, or its page is silent for ten minutes.
    """
    ledger, settings = review.ledger, review.workspace.settings
    actions = [d for d in ledger.actions.get(steward.name, ()) if d.action not in ledger.undone]
    turn = sum(decision.verb is not Verb.REJECT for decision in actions)
    skips = [ledger.items.find(decision) for decision in actions if decision.verb is Verb.SKIP]
    skipped = {_card(review, item): n for n, item in enumerate(skips) if item}
    checking = not steward.lead and _due(turn, settings.check_questions)
    seconding = _due(turn + 2, max(2 * settings.second_opinions, 0.2))
    due = [
        *(_blind(review, steward, skipped, check=True) if checking else ()),
        *(_blind(review, steward, skipped, check=False) if seconding else ()),
    ]
    # A blind card is ranked apart, so the queue is only worked out where none is due.
    if due and (card := _deal(review, steward, due)):
        return card
    offers = chain(
        _open(review, review.queue, skipped),
        _blind(review, steward, skipped, check=False),
        _skipped(review, skipped),
    )
    return _deal(review, steward, offers)


def hold_card(review: Review, steward: Steward, item: Item, ticket: str | None = None) -> list[str]:
    """Keep the card on a steward's page from being dealt; return the others who have it open.

    With no ticket, it is kept for a page that is still to come, unless there are others.
    """
    check(review, item.scope, [item.position])
    card = _Offer(review.ledger.items.version.number, *_card(review, item)).card
    page = "" if ticket is None else read_ticket(review, ticket).id
    return hold(review.workspace, review.source, steward.name, page, card)


def leave_card(review: Review, steward: Steward, ticket: str) -> None:
    """The page of that ticket was closed."""
    leave(review.workspace, review.source, steward.name, read_ticket(review, ticket).id)


def _deal(review: Review, steward: Steward, offers: Iterable[_Offer]) -> Card | TableStep | None:
    texts, now, page = ((offer.card, str(offer)) for offer in offers), review, new_page_id()

    def wanted(text: str) -> bool:
        return _wanted(now, steward, _Offer.parse(text))

    while text := claim(review.workspace, review.source, steward.name, page, texts, wanted):
        now = load_review(review.workspace, review.source.name)
        if wanted(text):  # Its last holder may have answered it since `review` was loaded.
            offer = _Offer.parse(text)
            shown = review if _wanted(review, steward, offer) else now
            if offer.scope is Scope.TABLE:
                return table_step(shown, offer.position, page=page)
            return column_card(shown, _first(shown, offer), steward, blind=offer.blind, page=page)
    renewed = now.ledger.items.version.number != review.ledger.items.version.number
    return next_card(now, steward) if renewed else None


def _skipped(review: Review, skipped: dict[Item, int]) -> Iterator[_Offer]:
    waiting = {_card(review, Item(Scope.COLUMN, i)) for i in review.queue}
    for item in sorted(waiting.intersection(skipped), key=skipped.__getitem__):
        yield _Offer(review.ledger.items.version.number, *item)


def _open(review: Review, queue: list[int], skipped: dict[Item, int]) -> Iterator[_Offer]:
    """A table's step stands in for its columns until it is answered, or nothing else is left."""
    version = review.ledger.items.version.number
    waiting = []
    for i in queue:
        step = Item(Scope.TABLE, review.dictionary.table_of[i])
        item = _card(review, Item(Scope.COLUMN, i))
        if item in skipped:
            continue
        card = _Offer(version, *item)
        if step in skipped or not _needs_step(review, step.position):
            yield card
        else:
            waiting.append(card)
            yield _Offer(version, *step)
    yield from waiting


def _blind(
    review: Review, steward: Steward, skipped: dict[Item, int], *, check: bool
) -> Iterator[_Offer]:
    """A few columns with an answer for this steward to give again, the doubted ones first."""
    ledger, share = review.ledger, review.workspace.settings.second_opinions
    draws, version = ledger.items.fingerprints, ledger.items.version.number
    picked = [
        (not verdict.doubted, draws[i], i)
        for i, verdict in ledger.columns.items()
        if (verdict.ruling if check else verdict.doubted or _sampled(verdict, draws[i], share))
    ]
    suitable = (
        i
        for *_, i in sorted(picked)
        if review.families.members(i)[0] == i and Item(Scope.COLUMN, i) not in skipped
        if _can_answer(review, steward, i)
    )
    for i in islice(suitable, _ENOUGH):
        yield _Offer(version, Scope.COLUMN, i, blind=True)


def _sampled(verdict: Verdict, fingerprint: str, share: float) -> bool:
    """Whether a lone answer is in the share for two stewards. The column's hash is the draw."""
    if int(fingerprint, 16) >= share * 16 ** len(fingerprint):
        return False
    return len(verdict.answers) == 1 and verdict.settled and not verdict.answers[0].steward.lead


def _can_answer(review: Review, steward: Steward, column: int) -> bool:
    """Whether others answered the column as a card would, and this steward has not."""
    verdict = review.ledger.verdict(Scope.COLUMN, column)
    if verdict.contradicted or not verdict.standing:
        return False
    own = [
        decision
        for decision in review.ledger.in_force(Item(Scope.COLUMN, column))
        if decision.steward.name == steward.name and (decision.seen or decision.verb is Verb.ANSWER)
    ]
    return not own and all(
        decision.scope is Scope.COLUMN
        and decision.origin is Origin.REVIEW
        and decision.steward.name != steward.name
        and (decision.by_domain or all(t.score is not None for t in decision.targets))
        for decision in verdict.answers
    )


def _wanted(review: Review, steward: Steward, offer: _Offer) -> bool:
    if offer.version != review.ledger.items.version.number:
        return False
    if offer.scope is Scope.TABLE:
        return _needs_step(review, offer.position)
    if offer.blind:
        return _can_answer(review, steward, offer.position)
    return any(_is_open(review, i) for i in review.families.members(offer.position))


def _first(review: Review, offer: _Offer) -> int:
    members = review.families.members(offer.position)
    return offer.position if offer.blind else next(i for i in members if _is_open(review, i))


def _is_open(review: Review, column: int) -> bool:
    verdict = review.ledger.verdict(Scope.COLUMN, column)
    return not verdict.answers and not verdict.disputed


def _needs_step(review: Review, table: int) -> bool:
    return not review.ledger.verdict(Scope.TABLE, table).answers


def _card(review: Review, item: Item) -> Item:
    """A family's card goes by its first column."""
    if item.scope is Scope.COLUMN:
        return Item(Scope.COLUMN, review.families.members(item.position)[0])
    return item


def _due(turn: int, share: float) -> bool:
    return int((turn + 1) * share) > int(turn * share)
