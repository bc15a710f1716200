"""Which cards of codes wait for an answer, in the order that they are dealt."""

from collections.abc import Callable, Iterable, Iterator

from omopmap.etl.branches import RESULTS
from omopmap.review.codes.lists import CARD, CodeList, code_lists
from omopmap.review.codes.states import code_states
from omopmap.review.state import Review
from omopmap.schema.decision import Decision, Scope, Steward, Verb
from omopmap.schema.names import key

Answerable = Callable[[CodeList], bool]
"""Says whether a list can be answered with the vocabulary at hand. No other is dealt."""


def cards_of(listed: CodeList) -> Iterator[list[int]]:
    """Yield the positions on each of a list's cards."""
    return (listed.positions[at : at + CARD] for at in range(0, len(listed.codes), CARD))


def open_cards(review: Review, lists: Iterable[CodeList]) -> Iterator[int]:
    """Yield the first code of each card that has an open one. Short lists come first."""
    for listed in sorted(lists, key=lambda listed: not listed.short):
        states = code_states(review, listed)
        yield from (own[0] for own in cards_of(listed) if any(states[at] == "open" for at in own))


def _may_have_list(review: Review, column: int, answer: Decision) -> bool:
    """A quick test, so that most answers need no ETL plan."""
    fed = {target.name for target in answer.targets if target.table}
    return bool(fed and (review.ledger.items.codes.values(column) or fed.intersection(RESULTS)))


def following(review: Review, steward: Steward) -> list[CodeList]:
    """The short lists of the columns that the steward has just answered, which come next."""
    ledger, index = review.ledger, review.dictionary.index
    last = [d for d in ledger.last_action(steward.name) if d.verb is Verb.ANSWER and not d.blind]
    columns = [
        i
        for decision in last
        if (i := index.get(key(decision.table, decision.name))) is not None
        if decision.scope is Scope.CODE or _may_have_list(review, i, decision)
    ]
    own = dict.fromkeys(each for i in columns for each in code_lists(review).of_column(i))
    left = ledger.items.find(last[0]) if last and last[0].scope is Scope.CODE else None
    return [each for each in own if each.short and not (left and left.position in each.codes)]
