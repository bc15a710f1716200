"""Which cards are on whose screens. A steward may have several, one in each tab."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select

from omopmap.store.sources import Source, changing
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


def hold(
    workspace: Workspace, source: Source, steward: str, page: str, card: str, *, share: bool
) -> list[str]:
    """Hold a card that the steward chose, or renew the hold; return the others who hold it.

    Where there are others, the steward holds it too only if `share`.
    """
    with changing(workspace, source) as (connection, _):
        offers = {row.steward: row.offer for row in _held(connection, source) if row.card == card}
        offer = offers.pop(steward, "")
        if share or not offers:
            _write(connection, source, steward=steward, card=card, page=page, offer=offer)
    return sorted(offers)


def release(workspace: Workspace, source: Source, steward: str, page: str) -> None:
    """Let go of a card that the steward chose and has left. A dealt one waits for their return."""
    with changing(workspace, source) as (connection, _):
        left = {"source": source.id, "steward": steward, "page": page, "offer": ""}
        connection.execute(delete(claims).filter_by(**left))


def _held(connection: Connection, source: Source) -> Sequence[Row[Any]]:
    """The claims that have not expired, the newest first."""
    own = claims.c.source == source.id
    connection.execute(delete(claims).where(own, claims.c.expires_at <= datetime.now(UTC)))
    return connection.execute(select(claims).where(own).order_by(claims.c.expires_at.desc())).all()


def _write(connection: Connection, source: Source, steward: str, card: str, **rest: str) -> None:
    this = {"source": source.id, "steward": steward, "card": card}
    connection.execute(delete(claims).filter_by(**this))
    connection.execute(insert(claims), this | rest | {"expires_at": datetime.now(UTC) + CLAIM})
