"""Which card a steward gets next. No two stewards hold the same one at a time."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple, Self

from omopmap.review.cards import Card, TableStep, column_card, table_step
from omopmap.review.ledger.items import Item, fingerprint
from omopmap.review.ledger.verdicts import Verdict
from omopmap.review.state import Review, load_review
from omopmap.schema.decision import Origin, Scope, Steward, Verb
from omopmap.store.decisions import claim


class _Offer(NamedTuple):
    version: int
    scope: Scope
    position: int
    blind: bool = False

    def __str__(self) -> str:
        return f"{self.version} {self.scope} {self.position} {self.blind:d}"

    @classmethod
    def parse(cls, text: str) -> Self:
        version, scope, position, blind = text.split()
        return cls(int(version), Scope(scope), int(position), blind == "1")


def next_card(review: Review, steward: Steward) -> Card | TableStep | None:
    """The most useful card that is free; None when there is nothing left for this steward.

    It stays theirs until they act on it or leave it for ten minutes.
    """
    offers = map(str, _offers(review, steward, review.queue))
    now = review

    def wanted(text: str) -> bool:
        return _wanted(now, steward, _Offer.parse(text))

    while text := claim(review.workspace, review.source, steward.name, offers, wanted):
        now = load_review(review.workspace, review.source.name)
        if wanted(text):  # Its last holder may have answered it since `review` was loaded.
            offer = _Offer.parse(text)
            shown = review if _wanted(review, steward, offer) else now
            if offer.scope is Scope.TABLE:
                return table_step(shown, offer.position)
            return column_card(shown, _first(shown, offer), steward, blind=offer.blind)
    renewed = now.ledger.items.version.number != review.ledger.items.version.number
    return next_card(now, steward) if renewed else None


def _offers(review: Review, steward: Steward, queue: list[int]) -> Iterator[_Offer]:
    """Check questions and second opinions when their turn comes, the queue, then what is left."""
    ledger, settings = review.ledger, review.workspace.settings
    actions = [d for d in ledger.actions.get(steward.name, ()) if d.action not in ledger.undone]
    turn = sum(decision.verb is not Verb.REJECT for decision in actions)
    skips = [ledger.items.find(d) for d in actions if d.verb is Verb.SKIP]
    skipped = {_card(review, item): n for n, item in enumerate(skips) if item}
    checking = queue and not steward.lead and _due(turn, settings.check_questions)
    seconding = _due(turn + 2, max(2 * settings.second_opinions, 0.2))
    fresh = chain(
        _blind(review, steward, check=True) if checking else (),
        _blind(review, steward, check=False) if seconding else (),
        _open(review, queue, skipped),
        _blind(review, steward, check=False),
    )
    version = ledger.items.version.number
    yield from (offer for offer in fresh if Item(offer.scope, offer.position) not in skipped)
    waiting = {_card(review, Item(Scope.COLUMN, i)) for i in queue}
    for item in sorted(waiting.intersection(skipped), key=skipped.__getitem__):
        yield _Offer(version, *item)


def _open(review: Review, queue: list[int], skipped: dict[Item, int]) -> Iterator[_Offer]:
    """A table's step stands in for its columns until it is answered, or nothing else is left."""
    version = review.ledger.items.version.number
    waiting = []
    for i in queue:
        step = Item(Scope.TABLE, review.dictionary.table_of[i])
        card = _Offer(version, *_card(review, Item(Scope.COLUMN, i)))
        if step in skipped or not _needs_step(review, step.position):
            yield card
        else:
            waiting.append(card)
            yield _Offer(version, *step)
    yield from waiting


def _blind(review: Review, steward: Steward, *, check: bool) -> Iterator[_Offer]:
    """Columns with an answer for this steward to give again, the doubted ones first."""
    ledger, share = review.ledger, review.workspace.settings.second_opinions
    found = []
    for i, verdict in ledger.columns.items():
        draw = ledger.items.fingerprints[i]
        if check:
            picked = verdict.ruling is not None
        else:
            picked = verdict.doubted or (int(draw, 16) < share * 16 ** len(draw) and _lone(verdict))
        if picked and review.families.members(i)[0] == i and _can_answer(review, steward, i):
            found.append((not verdict.doubted, fingerprint(steward.name, draw), i))
    return (_Offer(ledger.items.version.number, Scope.COLUMN, i, True) for *_, i in sorted(found))


def _lone(verdict: Verdict) -> bool:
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
