"""Storing a source's decisions, and the calibrator's assessments of them."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, delete, insert, select

from omopmap.schema.decision import Assessment, Decision
from omopmap.schema.source import Source
from omopmap.store import records
from omopmap.store.claims import finish, reserve
from omopmap.store.sources import amend, changing, check_active
from omopmap.store.tables import assessments, decisions
from omopmap.store.workspace import Workspace

_Assessments = dict[int, Assessment]


def append(
    workspace: Workspace,
    source: Source,
    made: Sequence[Decision],
    content: object,
    *,
    left: str = "",
    goes_on: bool = False,
    if_current: bool = False,
) -> bool:
    """Add one steward's decisions as one action: on return all are on disk, and on error none.

    Nothing is added where `content` is that of the steward's last action, so a retry is safe.
    `left` is the page that the steward leaves by this action, whose card is then free or, with
    `goes_on`, reserved for them. With `if_current`, nothing is added and the result is False where
    `source` has had decisions since.
    """
    steward, request = made[0].steward.name, _hash(content)
    with changing(workspace, source) as (connection, now):
        check_active(now)
        if _last_request(connection, source, steward) == request:
            return True
        if if_current and (now.revision, now.listed) != (source.revision, source.listed):
            return False
        action = now.revision + 1
        rows = [
            {"number": n, "content": records.dump(replace(decision, number=n, action=action))}
            for n, decision in enumerate(made, action)
        ]
        statement = insert(decisions).values(source=source.id, steward=steward, request=request)
        connection.execute(statement, rows)
        amend(connection, source, revision=now.revision + len(made))
        if left:
            (reserve if goes_on else finish)(connection, source, steward, left)
    return True


def is_last_action(workspace: Workspace, source: Source, steward: str, content: object) -> bool:
    """Whether `content` is that of the last action that the steward appended."""
    with workspace.database.read() as connection:
        return _last_request(connection, source, steward) == _hash(content)


def read_decisions(workspace: Workspace, source: Source, after: int = 0) -> list[Decision]:
    """The decisions after number `after`, in order, up to the revision of `source`."""
    query = select(decisions.c.content).where(
        decisions.c.source == source.id, decisions.c.number.between(after + 1, source.revision)
    )
    with workspace.database.read() as connection:
        texts = connection.scalars(query.order_by(decisions.c.number)).all()
    return [records.load(Decision, text) for text in texts]


def read_assessments(workspace: Workspace, source: Source) -> dict[int, Assessment]:
    """The calibrator's newest assessment of each decision, by the decision's number."""
    with workspace.database.read() as connection:
        text = connection.scalar(select(assessments.c.content).filter_by(source=source.id))
    return records.load(_Assessments, text or "{}")


def save_assessments(workspace: Workspace, source: Source, made: dict[int, Assessment]) -> None:
    """Keep the assessments of the decisions up to the revision of `source`, unless newer exist."""
    row = {"source": source.id, "content": records.dump(made, _Assessments)}
    with changing(workspace, source) as (connection, now):
        if source.revision > now.assessed:
            connection.execute(delete(assessments).filter_by(source=source.id))
            connection.execute(insert(assessments), row)
            amend(connection, source, assessed=source.revision)


def _last_request(connection: Connection, source: Source, steward: str) -> str | None:
    own = select(decisions.c.request).filter_by(source=source.id, steward=steward)
    request: str | None = connection.scalar(own.order_by(decisions.c.number.desc()).limit(1))
    return request


def _hash(content: object) -> str:
    return hashlib.sha256(ascii(content).encode()).hexdigest()
