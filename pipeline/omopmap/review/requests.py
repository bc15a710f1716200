"""A steward's request: who is deciding, and a ticket that tells what their page showed."""

import math
import re
import secrets
from dataclasses import dataclass
from typing import NamedTuple

from omopmap.errors import OmopmapError
from omopmap.review.state import Review
from omopmap.schema.decision import Steward


class ReviewError(OmopmapError):
    """A decision that cannot be taken as it was given. Nothing was recorded."""


class StaleError(ReviewError):
    """The page that it came from is out of date."""


class NotAllowedError(ReviewError):
    """Only a lead may do this."""


@dataclass(frozen=True, slots=True)
class Request:
    """Who acts, from which page, and how sure and how quick they were."""

    steward: Steward
    ticket: str
    """The ticket of the page that the steward acted on."""
    confidence: float | None = None
    """From 0 to 1, where the steward stated one."""
    seconds: float | None = None
    """The time spent on the card, without idle time."""

    def __post_init__(self) -> None:
        if not self.steward.name.strip() or not self.steward.name.isprintable():
            raise ReviewError("A decision needs the name of the steward who makes it.")
        if self.confidence is not None and not 0 <= self.confidence <= 1:
            raise ReviewError("A confidence must be from 0 to 1.")
        if self.seconds is not None and not 0 <= self.seconds < math.inf:
            raise ReviewError("The time on a card must be 0 seconds or more.")


class Ticket(NamedTuple):
    """A parsed ticket: the state of the review when a page was shown."""

    revision: int
    """How many decisions the source had when the page was made."""
    blind: bool
    """Whether the page hid the earlier answers."""
    id: str


def new_page_id() -> str:
    return secrets.token_hex(8)


def ticket(review: Review, *, blind: bool = False, page: str = "") -> str:
    """Make the token that a page posts with a decision, so that it overrules only what was shown.

    A `blind` page shows no earlier answer. A decision sent twice with one ticket is recorded once.
    """
    version, revision = review.ledger.items.version.number, len(review.ledger.decisions)
    return f"{review.source.id}:{version}.{revision}.{blind:d}.{page or new_page_id()}"


def read_ticket(review: Review, text: str) -> Ticket:
    """What a ticket says. Raises StaleError if it is of another source or dictionary version."""
    source, _, rest = text.rpartition(":")
    parts = re.fullmatch(r"([0-9]{1,9})\.([0-9]{1,12})\.([01])\.(\w{1,32})", rest)
    if parts and source and source != review.source.id:
        raise StaleError(
            "That page was of an earlier source of this name, so nothing was recorded. Reload it."
        )
    if not parts or not source or int(parts[2]) > len(review.ledger.decisions):
        raise StaleError("That page is out of date, so nothing was recorded. Reload it.")
    if int(parts[1]) != review.ledger.items.version.number:
        raise StaleError(
            "The dictionary has changed since that page was shown, so nothing was recorded. "
            "Reload it."
        )
    return Ticket(int(parts[2]), parts[3] == "1", parts[4])
