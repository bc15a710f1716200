"""Who is looking at which card."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from itertools import chain

from sqlalchemy import delete, insert, select

from omopmap.store.sources import Source, changing
from omopmap.store.tables import claims
from omopmap.store.workspace import Workspace

CLAIM = timedelta(minutes=10)


def claim(
    workspace: Workspace,
    source: Source,
    steward: str,
    items: Iterable[str],
    wanted: Callable[[str], bool],
) -> str | None:
    """Keep the steward's item while it is `wanted`, or take the first that no one else holds."""
    now = datetime.now(UTC)
    current = select(claims).where(claims.c.source == source.id, claims.c.expires_at > now)
    with changing(workspace, source) as (connection, _):
        holders = {row.item: row.steward for row in connection.execute(current)}
        own = (item for item, holder in holders.items() if holder == steward)
        free = (item for item in items if item not in holders)
        item = next(filter(wanted, chain(own, free)), None)
        connection.execute(delete(claims).filter_by(source=source.id, steward=steward))
        if item:
            row = {"source": source.id, "steward": steward, "item": item, "expires_at": now + CLAIM}
            connection.execute(insert(claims), row)
    return item
