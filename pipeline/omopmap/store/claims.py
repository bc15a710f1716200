"""Which cards are on whose screens. Each page that shows a card has a claim on it."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from omopmap.schema.source import Source
from omopmap.store.sources import changing
from omopmap.store.tables import claims
from omopmap.store.workspace import Workspace

CLAIM = timedelta(minutes=10)
"""How long a card stays held after its page was last heard from."""


def claim(
    workspace: Workspace,
    source: Source,
    steward: str,
    page: str,
    offers: Iterable[tuple[str, str]],
    wanted: Callable[[str], bool],
) -> str | None:
    """Hold a card for the steward's page, and return the offer that it came from.

    `offers` are pairs of a card and how it is offered. The card that the steward was dealt before
    comes first, and then those that no one else holds. An offer must also be `wanted`.
    """
    with changing(workspace, source) as (connection, _):
        held = _held(connection, source)
        own = ((row.card, row.offer) for row in held if row.steward == steward and row.offer)
        taken = {row.card for row in held if row.steward != steward}
        free = ((card, offer) for card, offer in offers if card not in taken)
        for card, offer in chain(own, free):
            if wanted(offer):
                _write(connection, source, steward=steward, card=card, page=page, offer=offer)
                return offer
    return None


def hold(workspace: Workspace, source: Source, steward: str, page: str, card: str) -> list[str]:
    """Hold a card that the steward chose, or renew the hold; return the others who hold it.

    With no `page`, it is kept for one that is still to come, unless there are others.
    """
    with changing(workspace, source) as (connection, _):
        rows = [row for row in _held(connection, source) if row.card == card]
        others = sorted({row.steward for row in rows} - {steward})
        offer = max((row.offer for row in rows if row.steward == steward), default="")
        if page or not others:
            _write(connection, source, steward=steward, card=card, page=page, offer=offer)
    return others


def leave(workspace: Workspace, source: Source, steward: str, page: str) -> None:
    """The page was closed. A card that was dealt still waits for the steward's return."""
    own = {"source": source.id, "steward": steward}
    with changing(workspace, source) as (connection, _):
        row = connection.execute(select(claims).filter_by(**own, page=page)).first()
        connection.execute(delete(claims).filter_by(**own, page=page))
        if row and row.offer:
            _write(connection, source, steward=steward, card=row.card, page="", offer=row.offer)


def finish(connection: Connection, source: Source, steward: str, page: str) -> None:
    """The steward acted on the page and left it. Their other tabs still hold what they show."""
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
    """`page` is empty for a card that is kept for the steward while no page shows it."""
    same = {"source": source.id, "steward": steward, "card": card}
    connection.execute(delete(claims).filter_by(**same).where(claims.c.page.in_([page, ""])))
    row = {"page": page, "offer": offer, "expires_at": datetime.now(UTC) + CLAIM}
    connection.execute(insert(claims), same | row)
