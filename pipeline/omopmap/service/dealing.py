"""Dealing cards to stewards, so that no two are given the same one at a time."""

from collections.abc import Collection, Iterable

from omopmap.review import assignment
from omopmap.review.assignment import AnyCard, Offer
from omopmap.review.codes.lists import CodeList
from omopmap.review.ledger.items import Item
from omopmap.review.requests import new_page_id, read_ticket
from omopmap.review.state import Review
from omopmap.schema.decision import Scope, Steward
from omopmap.schema.values import VALUE
from omopmap.service.concepts import has_concepts
from omopmap.service.reviews import load_review
from omopmap.store import claims
from omopmap.store.workspace import Workspace


def next_card(workspace: Workspace, review: Review, steward: Steward) -> AnyCard | None:
    """Deal the most useful free card; None when there is nothing left for this steward.

    The card stays theirs until they act on it, or its page sends nothing for ten minutes.
    """
    shares = workspace.settings.second_opinions, workspace.settings.check_questions
    offered = has_concepts(workspace)

    def answerable(listed: CodeList) -> bool:
        """A wide table's yes/no values only need marking."""
        return offered(listed) or (listed.marked and listed.purpose == VALUE)

    for offers in assignment.offers(review, steward, *shares, answerable):
        if card := _deal(workspace, review, steward, offers):
            return card
    return None


def hold_card(
    workspace: Workspace, review: Review, steward: Steward, item: Item, ticket: str | None = None
) -> list[str]:
    """Claim a card that the steward opened, and return the other stewards who have it open.

    A claimed card is not dealt to anyone else. With no ticket, the claim is for a page that is
    about to be shown, and is made only if no one else has the card.
    """
    page = "" if ticket is None else read_ticket(review, ticket).id
    card = assignment.offer_of(review, item).card
    return claims.hold(workspace, review.source, steward.name, page, card)


def leave_card(workspace: Workspace, review: Review, steward: Steward, ticket: str) -> None:
    """Release the claim of the page with that ticket, which was closed."""
    claims.leave(workspace, review.source, steward.name, read_ticket(review, ticket).id)


def _deal(
    workspace: Workspace, review: Review, steward: Steward, offers: Iterable[Offer]
) -> AnyCard | None:
    texts, now, page = ((offer.card, str(offer)) for offer in offers), review, new_page_id()

    def wanted(text: str, taken: Collection[str] = ()) -> bool:
        offer = Offer.parse(text)
        return assignment.wanted(now, steward, offer) and not assignment.overlaps(now, offer, taken)

    while text := claims.claim(workspace, review.source, steward.name, page, texts, wanted):
        now = load_review(workspace, review.source.name)
        if wanted(text):  # Its last holder may have answered it since `review` was loaded.
            offer = Offer.parse(text)
            # A step may have become a screen, and a screen must not show what is answered.
            same = offer.scope is not Scope.TABLE and assignment.wanted(review, steward, offer)
            shown = review if same else now
            return assignment.card_of(shown, steward, offer, page)
    renewed = now.ledger.items.version.number != review.ledger.items.version.number
    return next_card(workspace, now, steward) if renewed else None
