"""The order in which cards are offered to a steward."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby, islice
from typing import NamedTuple, Self

from omopmap.matching.queue import table_order
from omopmap.review.actions import check
from omopmap.review.cards import Card, column_card
from omopmap.review.codes.cards import CodeCard
from omopmap.review.codes.lists import CodeList, code_lists
from omopmap.review.codes.offers import Answerable, cards_of, following, open_cards
from omopmap.review.codes.states import code_states
from omopmap.review.ledger.items import Item, fingerprint
from omopmap.review.ledger.verdicts import Verdict
from omopmap.review.requests import ticket
from omopmap.review.screens import (
    TableScreen,
    belongs_on_screen,
    has_screen,
    screen_of,
    table_screen,
)
from omopmap.review.state import Review
from omopmap.review.steps import TableStep, table_step
from omopmap.schema.decision import Decision, Origin, Scope, Steward, Verb

AnyCard = Card | TableStep | TableScreen | CodeCard

_ENOUGH = 100
"""How many blind cards to offer: more than all other stewards can be holding."""


class Offer(NamedTuple):
    """A card that could be dealt. As text, it is kept with the steward's claim on the card."""

    version: int
    scope: Scope
    position: int
    blind: bool = False

    def __str__(self) -> str:
        return f"{self.version} {self.scope} {self.position} {self.blind:d}"

    @property
    def card(self) -> str:
        """The card's key in the claims table. It is the same whether or not the card is blind."""
        return f"{self.version} {self.scope} {self.position}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """The reverse of `str`."""
        version, scope, position, blind = text.split()
        return cls(int(version), Scope(scope), int(position), blind == "1")


def offers(
    review: Review,
    steward: Steward,
    second_opinions: float,
    check_questions: float,
    answerable: Answerable,
) -> Iterator[Iterable[Offer]]:
    """Yield lists of cards to offer, best first. Use a list only if all earlier cards are claimed.

    `second_opinions` is the share of answers that a second steward answers again, blind.
    `check_questions` is the share of a steward's cards that test them against a lead's answer.
    """
    ledger = review.ledger
    actions = [d for d in ledger.actions.get(steward.name, ()) if d.action not in ledger.undone]
    turn = sum(decision.verb is not Verb.REJECT for decision in actions)
    skips = [_skipped_item(review, d) for d in actions if d.verb is Verb.SKIP and not d.bulk]
    skipped = {_card(review, item): n for n, item in enumerate(skips) if item}
    checking = not steward.lead and _due(turn, check_questions)
    seconding = _due(turn + 2, max(2 * second_opinions, 0.2))
    blind = partial(_blind, review, steward, skipped, second_opinions, answerable)
    codes = partial(_open_codes, review, skipped, answerable)
    last = ledger.last_action(steward.name)
    if screen := _same_table(review, last, skipped):
        yield screen
    # Finding the lists takes a plan of the whole ETL, which is too slow to follow every screen.
    if screen_of(review, last) is None and (next_lists := [*codes(following(review, steward))]):
        yield next_lists
    # Ranking the queue takes time, so it is done only if no blind card is due and free.
    if due := [
        *(blind(check=True) if checking else ()),
        *(blind(check=False) if seconding else ()),
    ]:
        yield due
    tables = table_order(review.live, review.queue)  # Now, and not while the claims are locked.
    tables = sorted(tables, key=_taken_by_cards(review, last, skipped).__contains__, reverse=True)
    unanswered = chain(_open(review, tables, skipped), codes(None))
    yield chain(unanswered, blind(check=False), _skipped(review, skipped))


def offer_of(review: Review, item: Item) -> Offer:
    """The card that shows a column, a table or a code."""
    check(review, item.scope, [item.position])
    return Offer(review.ledger.items.version.number, *_card(review, item))


def card_of(review: Review, steward: Steward, offer: Offer, page: str) -> AnyCard:
    """The card, table step or table screen to show for an offer, with `page` in its ticket."""
    if offer.scope is Scope.TABLE and has_screen(review, offer.position):
        return table_screen(review, offer.position, page=page)
    if offer.scope is Scope.TABLE:
        return table_step(review, offer.position, page=page)
    if offer.scope is Scope.CODE:
        listed = code_lists(review)[offer.position]
        shown = listed.card(offer.position)
        shown = _blind_codes(review, steward, listed, shown) if offer.blind else shown
        return CodeCard(listed, shown, ticket(review, blind=offer.blind, page=page), offer.blind)
    return column_card(review, _first(review, offer), steward, blind=offer.blind, page=page)


def _skipped_item(review: Review, skip: Decision) -> Item | None:
    """What a skip puts off. Skipping a table's step does not skip the screen of a later answer."""
    item = review.ledger.items.find(skip)
    answers = review.ledger.verdict(*item).answers if item and item.scope is Scope.TABLE else ()
    return None if any(answer.number > skip.number for answer in answers) else item


def _skipped(review: Review, skipped: dict[Item, int]) -> Iterator[Offer]:
    waiting = {_card(review, Item(Scope.COLUMN, i)) for i in review.queue}
    waiting |= {Item(Scope.CODE, at) for at in open_cards(review, code_lists(review).every)}
    for item in sorted(waiting.intersection(skipped), key=skipped.__getitem__):
        yield Offer(review.ledger.items.version.number, *item)


def _open(review: Review, tables: list[int], skipped: dict[Item, int]) -> Iterator[Offer]:
    """Yield each table's step or screen, or else its open columns' cards."""
    version, by_table = review.ledger.items.version.number, defaultdict(list)
    for i in review.queue:
        by_table[review.dictionary.table_of[i]].append(i)
    for table in tables:
        whole, columns = Item(Scope.TABLE, table), by_table[table]
        if whole not in skipped and _needs_table(review, table):
            yield Offer(version, *whole)
            if _needs_step(review, table):
                continue
            columns = [i for i in columns if not belongs_on_screen(review, i)]
        cards = (_card(review, Item(Scope.COLUMN, i)) for i in columns)
        yield from (Offer(version, *card) for card in cards if card not in skipped)


def _same_table(review: Review, last: list[Decision], skipped: dict[Item, int]) -> list[Offer]:
    """The screen of the table whose step or earlier screen was the steward's `last` action."""
    item = review.ledger.items.find(last[0]) if last else None
    table = item.position if item and item.scope is Scope.TABLE else screen_of(review, last)
    if table is None or Item(Scope.TABLE, table) in skipped or not has_screen(review, table):
        return []
    return [offer_of(review, Item(Scope.TABLE, table))]


def _taken_by_cards(review: Review, last: list[Decision], skipped: dict[Item, int]) -> set[int]:
    """The table of the steward's `last` action, if they chose cards over its step or screen."""
    item = review.ledger.items.find(last[0]) if last else None
    if item and item.scope is Scope.CODE:
        item = Item(Scope.COLUMN, review.ledger.items.codes[item.position].column)
    if item and item.scope is Scope.COLUMN:
        item = Item(Scope.TABLE, review.dictionary.table_of[item.position])
    return {item.position} if item and item in skipped else set()


def _open_codes(
    review: Review,
    skipped: dict[Item, int],
    answerable: Answerable,
    lists: Iterable[CodeList] | None,
) -> Iterator[Offer]:
    """Yield the cards of those lists, or of all, that have an open code."""
    lists = code_lists(review).every if lists is None else lists
    for first in open_cards(review, filter(answerable, lists)):
        if Item(Scope.CODE, first) not in skipped:
            yield Offer(review.ledger.items.version.number, Scope.CODE, first)


def _blind(
    review: Review,
    steward: Steward,
    skipped: dict[Item, int],
    share: float,
    answerable: Answerable,
    *,
    check: bool,
) -> Iterator[Offer]:
    """Answered cards for this steward to answer again, as check questions or second opinions."""
    picked = [
        (not verdict.doubted, draw, scope, position)
        for scope, position, verdict, draw in _answered(review, answerable)
        if (verdict.ruling if check else verdict.doubted or _sampled(verdict, draw, share))
    ]
    items = (Item(scope, position) for *_, scope, position in sorted(picked))
    suitable = (
        card
        for item in items
        if (card := _card(review, item)) not in skipped
        if (card == item or item.scope is Scope.CODE) and _can_answer(review, steward, item)
    )
    for card, _ in islice(groupby(suitable), _ENOUGH):  # The codes of one card come together.
        yield Offer(review.ledger.items.version.number, *card, blind=True)


def _answered(review: Review, answerable: Answerable) -> Iterator[tuple[Scope, int, Verdict, str]]:
    """Yield each column and code with a verdict, and the hash by which its card is sampled."""
    ledger = review.ledger
    draws = ledger.items.fingerprints
    yield from ((Scope.COLUMN, i, verdict, draws[i]) for i, verdict in ledger.columns.items())
    for listed in filter(answerable, code_lists(review).every if ledger.codes else ()):
        states = code_states(review, listed)
        for own in cards_of(listed):
            draw = fingerprint(str(own[0]))
            yield from (
                (Scope.CODE, at, ledger.codes[at], draw) for at in own if states[at] != "open"
            )


def _blind_codes(
    review: Review, steward: Steward, listed: CodeList, card: Sequence[int]
) -> list[int]:
    """The card's codes that the steward can answer again. Of a long list, any in doubt suffice."""
    states = code_states(review, listed)
    answered = (at for at in card if states[at] != "open")
    found = [at for at in answered if _can_answer(review, steward, Item(Scope.CODE, at))]
    return [at for at in found if review.ledger.codes[at].doubted and not listed.short] or found


def _sampled(verdict: Verdict, draw: str, share: float) -> bool:
    """Whether an item with one answer is in the `share` sampled for a second opinion.

    The hash `draw` serves as the random number, so every process picks the same items.
    """
    if int(draw, 16) >= share * 16 ** len(draw):
        return False
    return len(verdict.answers) == 1 and verdict.settled and not verdict.answers[0].steward.lead


def _can_answer(review: Review, steward: Steward, item: Item) -> bool:
    """Whether the steward can give a second opinion: others answered on a card, they did not."""
    verdict = review.ledger.verdict(*item)
    if verdict.contradicted or not verdict.standing:
        return False
    own = [
        decision
        for decision in review.ledger.in_force(item)
        if decision.steward.name == steward.name and (decision.seen or decision.verb is Verb.ANSWER)
    ]
    return not own and all(
        decision.scope is item.scope
        and decision.origin is Origin.REVIEW
        and decision.steward.name != steward.name
        and (item.scope is Scope.CODE or _chose_each_meaning(review, decision))
        for decision in verdict.answers
    )


def _chose_each_meaning(review: Review, decision: Decision) -> bool:
    """Whether a card could give the same answer. A wide table's rule adds meanings unscored."""
    lines = review.meanings.fold(decision.targets, decision.by_domain)
    scored = {line.meaning for line in lines if any(t.score is not None for t in line.arrows)}
    return all(line.meaning in scored for line in lines)


def wanted(review: Review, steward: Steward, offer: Offer) -> bool:
    """Whether the card still needs this steward's answer."""
    if offer.version != review.ledger.items.version.number:
        return False
    if offer.scope is Scope.TABLE:
        return _needs_table(review, offer.position)
    if offer.scope is Scope.CODE:
        if not (listed := code_lists(review).holding(offer.position)):
            return False
        card, states = listed.card(offer.position), code_states(review, listed)
        if offer.blind:
            return bool(_blind_codes(review, steward, listed, card))
        return any(states[at] == "open" for at in card)
    if offer.blind:
        return _can_answer(review, steward, Item(offer.scope, offer.position))
    return any(_is_open(review, i) for i in review.series.members(offer.position))


def overlaps(review: Review, offer: Offer, taken: Collection[str]) -> bool:
    """Whether a column is on both the offer and a card or screen whose key is in `taken`."""
    if not taken or offer.blind or offer.scope is Scope.CODE:
        return False
    if offer.scope is Scope.TABLE:
        table, columns = offer.position, review.ledger.items.spans[offer.position]
        shared = [i for i in columns if offer_of(review, Item(Scope.COLUMN, i)).card in taken]
    else:
        table = review.dictionary.table_of[offer.position]
        held = offer_of(review, Item(Scope.TABLE, table)).card in taken
        shared = [*review.series.members(offer.position)] * held
    return any(belongs_on_screen(review, i) for i in shared) and has_screen(review, table)


def _first(review: Review, offer: Offer) -> int:
    members = review.series.members(offer.position)
    return offer.position if offer.blind else next(i for i in members if _is_open(review, i))


def _is_open(review: Review, column: int) -> bool:
    verdict = review.ledger.verdict(Scope.COLUMN, column)
    return not verdict.answers and not verdict.disputed


def _needs_step(review: Review, table: int) -> bool:
    return not review.ledger.verdict(Scope.TABLE, table).answers


def _needs_table(review: Review, table: int) -> bool:
    """Whether the table is dealt as a whole: first its step, then its screen."""
    return _needs_step(review, table) or has_screen(review, table)


def _card(review: Review, item: Item) -> Item:
    """The item that stands for a card. That is the first column of a series, or the first code."""
    if item.scope is Scope.COLUMN:
        return Item(Scope.COLUMN, review.series.members(item.position)[0])
    if item.scope is Scope.CODE and (listed := code_lists(review).holding(item.position)):
        return Item(Scope.CODE, listed.card(item.position)[0])
    return item


def _due(turn: int, share: float) -> bool:
    return int((turn + 1) * share) > int(turn * share)
