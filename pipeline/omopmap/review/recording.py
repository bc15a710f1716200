"""Actions ready to record, and the check that none replaces an answer its page did not show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from omopmap.etl.vocabularies import propose_vocabulary
from omopmap.review.ledger.items import Item
from omopmap.review.ledger.ledger import Ledger
from omopmap.review.ledger.verdicts import replaces
from omopmap.review.requests import Request, ReviewError, StaleError, read_ticket
from omopmap.review.state import Review
from omopmap.schema.decision import Decision, Origin, Scope, Verb
from omopmap.schema.mapping import sql_text
from omopmap.schema.names import key


def new_decision(
    review: Review, request: Request, verb: Verb, item: Item, **details: Any
) -> Decision:
    """A decision on `item`, with who made it, when, and what their page had shown."""
    page = read_ticket(review, request.ticket)
    ruling = review.ledger.verdict(*item).ruling
    is_check = page.blind and ruling is not None and ruling.number <= page.revision
    return review.ledger.items.decision(
        verb,
        item,
        request.steward,
        datetime.now(UTC),
        confidence=request.confidence,
        seconds=request.seconds,
        seen=0 if page.blind else page.revision,
        origin=Origin.CHECK if is_check else Origin.REVIEW,
        **details,
    )


@dataclass(frozen=True)
class Action:
    """The decisions that a steward makes in one go, on the page of `request`."""

    review: Review
    """The review that the decisions were worked out from."""
    request: Request
    decisions: Sequence[Decision]
    unchanged: Sequence[Item] = ()
    """Items that must not have been decided on since the page was shown."""

    def __post_init__(self) -> None:
        if not self.decisions:
            raise ReviewError("Pick at least one column.")

    @property
    def content(self) -> object:
        """What identifies the action: equal when one form is sent twice, and otherwise not."""
        said = [
            (d.verb, d.table, d.name, d.code, d.unit, d.targets, d.rejected, d.by_domain)
            for d in self.decisions
        ]
        return self.request.ticket, said

    @property
    def page_left(self) -> str:
        """The id of the page whose claim is released; "" for a rejection, which keeps it."""
        rejects = self.decisions[0].verb is Verb.REJECT
        return "" if rejects else read_ticket(self.review, self.request.ticket).id

    @property
    def goes_on(self) -> bool:
        """Whether the steward keeps the table: a step that names CDM tables leads to its screen."""
        first = self.decisions[0]
        return first.scope is Scope.TABLE and any(target.table for target in first.targets)

    def check(self, now: Review) -> None:
        """Raise StaleError if, in the review `now`, this changes what its page did not show."""
        revision, ledger = read_ticket(now, self.request.ticket).revision, now.ledger
        changed = any(ledger.changed_since(item, revision) for item in self.unchanged)
        if changed or any(_replaces_unseen(ledger, decision) for decision in self.decisions):
            raise StaleError(
                "An answer has changed since that page was shown, so nothing was recorded. "
                "Reload the page to see it."
            )


def check_notes_kept(review: Review, made: Iterable[Decision]) -> None:
    """Refuse decisions that would remove a note or a rule. Used by pages that cannot edit them."""
    noted = [f"{d.table}.{d.name}" for d in made if _texts_removed(review, d)]
    if noted:
        others = f" and {len(noted) - 1:,} more" if noted[1:] else ""
        raise ReviewError(
            f"That would remove a note or rule on {noted[0]}{others}, so nothing was recorded. "
            "Change such a column on its card, or reopen it first."
        )


def _texts_removed(review: Review, decision: Decision) -> set[str]:
    """Return the typed notes and rules that `decision` would remove.

    A column's proposed vocabulary and its name in a wide table do not count: no one typed them.
    """
    column = review.dictionary.columns[review.dictionary.index[key(decision.table, decision.name)]]
    before = {text for earlier in _replaced(review.ledger, decision) for text in earlier.texts}
    return before and before - decision.texts - {sql_text(column.name), propose_vocabulary(column)}


def _replaces_unseen(ledger: Ledger, decision: Decision) -> bool:
    """Whether it replaces an answer that came after its page, or that an undo brought back."""
    replaced, item = _replaced(ledger, decision), ledger.items.find(decision)
    if not replaced or not item:
        return False
    newer = any(earlier.number > decision.seen for earlier in replaced)
    return newer or ledger.undone_since(item, decision.seen)


def _replaced(ledger: Ledger, decision: Decision) -> list[Decision]:
    """The standing answers and imported proposals that `decision` would take the place of."""
    item = ledger.items.find(decision)
    standing = ledger.verdict(*item).standing if item else ()
    return [earlier for earlier in standing if earlier.targets and replaces(decision, earlier)]
