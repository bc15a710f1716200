"""A source's decisions, what the calibrator made of them, and who is looking at which card."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import chain

from sqlalchemy import delete, insert, select

from omopmap.schema.decision import Assessment, Decision, Verb
from omopmap.store import records
from omopmap.store.sources import Source, amend, changing
from omopmap.store.tables import assessments, claims, decisions
from omopmap.store.workspace import Workspace

CLAIM = timedelta(minutes=10)

_Assessments = dict[int, Assessment]


def append(workspace: Workspace, source: Source, made: Sequence[Decision], request: str) -> None:
    """Add one steward's decisions as one action: on return all are on disk, and on error none.

    Nothing is added where `request` is that of the steward's last action, so a retry is safe.
    """
    steward = made[0].steward.name
    last = select(decisions.c.request).filter_by(source=source.id, steward=steward)
    with changing(workspace, source) as (connection, now):
        if connection.scalar(last.order_by(decisions.c.number.desc()).limit(1)) == request:
            return
        action = now.revision + 1
        rows = [
            {"number": n, "content": records.dump(replace(decision, number=n, action=action))}
            for n, decision in enumerate(made, action)
        ]
        statement = insert(decisions).values(source=source.id, steward=steward, request=request)
        connection.execute(statement, rows)
        amend(connection, source, revision=now.revision + len(made))
        if made[0].verb is not Verb.REJECT:  # After a rejection the card is still to be answered.
            connection.execute(delete(claims).filter_by(source=source.id, steward=steward))


def read_decisions(workspace: Workspace, source: Source, after: int = 0) -> list[Decision]:
    """Those that `source` had when it was read, in order, from number `after` + 1."""
    query = select(decisions.c.content).where(
        decisions.c.source == source.id, decisions.c.number.between(after + 1, source.revision)
    )
    with workspace.database.read() as connection:
        texts = connection.scalars(query.order_by(decisions.c.number)).all()
    return [records.load(Decision, text) for text in texts]


def read_assessments(workspace: Workspace, source: Source) -> dict[int, Assessment]:
    """The newest, by decision number."""
    with workspace.database.read() as connection:
        text = connection.scalar(select(assessments.c.content).filter_by(source=source.id))
    return records.load(_Assessments, text or "{}")


def save_assessments(workspace: Workspace, source: Source, made: dict[int, Assessment]) -> None:
    """Keep what was made of all the decisions that `source` had, unless another run did first."""
    row = {"source": source.id, "content": records.dump(made, _Assessments)}
    with changing(workspace, source) as (connection, now):
        if source.revision > now.assessed:
            connection.execute(delete(assessments).filter_by(source=source.id))
            connection.execute(insert(assessments), row)
            amend(connection, source, assessed=source.revision)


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
