"""Accepting the answers that renamed or changed items had before, many at once."""

from collections.abc import Sequence
from dataclasses import replace

from omopmap.review.actions import check, decide_table
from omopmap.review.ledger.items import Item
from omopmap.review.recording import Action, new_decision
from omopmap.review.requests import Request, StaleError, read_ticket
from omopmap.review.state import Review
from omopmap.schema.decision import Decision, Scope, Verb


def acceptable(review: Review, item: Item) -> Decision | None:
    """The answer that the item inherits, unless someone has since rejected a field for it."""
    verdict = review.ledger.verdict(*item)
    return None if verdict.rejected else verdict.inherited


def accept_inherited(review: Review, request: Request, items: Sequence[Item]) -> Action:
    """Make each item's inherited answer the steward's own. They are recorded as given in bulk."""
    read_ticket(review, request.ticket)
    made = []
    for item in dict.fromkeys(items):
        check(review, item.scope, [item.position])
        if not (answer := acceptable(review, item)):
            raise StaleError(
                f"Someone has decided on {review.ledger.items.title(item)} since that page was "
                "shown, so nothing was recorded. Reload the page."
            )
        targets = tuple(replace(target, score=None) for target in answer.targets)
        if item.scope is Scope.TABLE:
            feeds = [review.ledger.items.targets[t.key] for t in targets if t.table]
            step = decide_table(review, request, item.position, feeds, by_domain=answer.by_domain)
            made.append(replace(step.decisions[0], bulk=True))
        else:
            said = {"targets": targets, "by_domain": answer.by_domain, "bulk": True}
            made.append(new_decision(review, request, Verb.ANSWER, item, **said))
    # A table's "feeds none" goes first, so that its columns' own answers replace it.
    made.sort(key=lambda decision: decision.scope is not Scope.TABLE)
    return Action(review, request, made, unchanged=items)
