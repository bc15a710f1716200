"""Claims: which steward has which card open, so that no card is dealt to two at once."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from omopmap.schema.source import Source
from omopmap.store.sources import changing
from omopmap.store.tables import claims
from omopmap.store.workspace import Workspace

CLAIM = timedelta(minutes=10)
"""How long a claim lasts after the last message from its page."""


def claim(
    workspace: Workspace,
    source: Source,
    steward: str,
    page: str,
    offers: Iterable[tuple[str, str]],
    wanted: Callable[[str, Collection[str]], bool],
) -> str | None:
    """Claim the first free and `wanted` card for the steward's page, and return its offer.

    `offers` are pairs of a card's key and its offer as text. A card that the steward was dealt
    earlier is tried first. `wanted` gets an offer, and the keys of the cards that others hold.
    Returns None if no card is left. Cards that were reserved for the steward are then released,
    or two stewards could each wait for the other.
    """
    with changing(workspace, source) as (connection, _):
        held = _held(connection, source)
        own = ((row.card, row.offer) for row in held if row.steward == steward and row.offer)
        taken = {row.card for row in held if row.steward != steward}
        free = ((card, offer) for card, offer in offers if card not in taken)
        for card, offer in chain(own, free):
            if wanted(offer, taken):
                _write(connection, source, steward=steward, card=card, page=page, offer=offer)
                return offer
        connection.execute(delete(claims).filter_by(source=source.id, steward=steward, page=""))
    return None


def hold(workspace: Workspace, source: Source, steward: str, page: str, card: str) -> list[str]:
    """Claim a card that the steward chose, or renew the claim. Return its other holders.

    With no `page`, the claim is for a page that is about to be shown, and is made only if no one
    else holds the card.
    """
    with changing(workspace, source) as (connection, _):
        rows = [row for row in _held(connection, source) if row.card == card]
        others = sorted({row.steward for row in rows} - {steward})
        offer = max((row.offer for row in rows if row.steward == steward), default="")
        if page or not others:
            _write(connection, source, steward=steward, card=card, page=page, offer=offer)
    return others


def leave(workspace: Workspace, source: Source, steward: str, page: str) -> None:
    """Release a closed page's claim. A dealt card stays reserved for the steward's return."""
    with changing(workspace, source) as (connection, _):
        reserve(connection, source, steward, page)


def reserve(connection: Connection, source: Source, steward: str, page: str) -> None:
    """End a page's claim. If its card was dealt, keep that for the steward's next page."""
    own = {"source": source.id, "steward": steward}
    row = connection.execute(select(claims).filter_by(**own, page=page)).first()
    connection.execute(delete(claims).filter_by(**own, page=page))
    if row and row.offer:
        _write(connection, source, steward=steward, card=row.card, page="", offer=row.offer)


def finish(connection: Connection, source: Source, steward: str, page: str) -> None:
    """Release the claim of a page that the steward acted on. Their other tabs keep their claims."""
    own = {"source": source.id, "steward": steward}
    if card := connection.scalar(select(claims.c.card).filter_by(**own, page=page)):
        same = own | {"card": card}
        connection.execute(delete(claims).filter_by(**same).where(claims.c.page.in_([page, ""])))
        connection.execute(update(claims).filter_by(**same).values(offer=""))


def _held(connection: Connection, source: Source) -> Sequence[Row[Any]]:
    """The claims that have not expired, the newest first."""
    own = claims.c.source == source.id
    connection.execute(delete(claims).where(own, claims.c.expires_at <= datetime.now(UTC)))
    return connection.execute(select(claims).where(own).order_by(claims.c.expires_at.desc())).all()


def _write(
    connection: Connection, source: Source, *, steward: str, card: str, page: str, offer: str
) -> None:
    """Save or renew a claim. `page` is empty for a reserved card that no page shows."""
    same = {"source": source.id, "steward": steward, "card": card}
    connection.execute(delete(claims).filter_by(**same).where(claims.c.page.in_([page, ""])))
    row = {"page": page, "offer": offer, "expires_at": datetime.now(UTC) + CLAIM}
    connection.execute(insert(claims), same | row)
