"""The codes that were added to a source's columns, beside those of its dictionary."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, insert, select

from omopmap.review.ledger.codebook import AddedCodes, merged
from omopmap.schema.codes import Code
from omopmap.schema.names import Key
from omopmap.schema.source import Source
from omopmap.store import records
from omopmap.store.sources import amend, changing, check_active
from omopmap.store.tables import code_lists
from omopmap.store.workspace import Workspace

_INBOX_HASH = ".inbox-codes"


@dataclass(frozen=True, slots=True)
class _Addition:
    column: Key
    codes: tuple[Code, ...]


def add_codes(workspace: Workspace, source: Source, codes: AddedCodes) -> None:
    """Keep the codes that are new, or have a new name, context or frequency. None is removed."""
    with changing(workspace, source) as (connection, now):
        check_active(now)
        kept, additions = _read(connection, now), []
        for column, new in codes.items():
            old = set(kept.get(column, ()))
            if changed := [c for c in merged([*kept.get(column, ()), *new]) if c not in old]:
                additions.append(_Addition(column, tuple(changed)))
        if additions:
            content = records.dump(additions, list[_Addition])
            row = {"number": now.listed + 1, "added_at": datetime.now(UTC), "content": content}
            connection.execute(insert(code_lists).values(source=source.id), row)
            amend(
                connection, source, listed=now.listed + 1, drafted=-1 if now.scored_version else 0
            )


def load_codes(workspace: Workspace, source: Source) -> AddedCodes:
    """The codes that had been added when `source` was read."""
    if not source.listed:
        return {}
    with workspace.database.read() as connection:
        return _read(connection, source)


def inbox_codes_hash(workspace: Workspace, source: Source) -> str:
    """What `save_inbox_codes_hash` last saved for the source, if anything."""
    path = f"{source.folder}/{_INBOX_HASH}"
    return workspace.files.read(path).decode() if workspace.files.exists(path) else ""


def save_inbox_codes_hash(workspace: Workspace, source: Source, files_hash: str) -> None:
    """Remember which of the inbox's code lists were added, so that they are added only once."""
    workspace.files.write({f"{source.folder}/{_INBOX_HASH}": files_hash.encode()})


def _read(connection: Connection, source: Source) -> AddedCodes:
    own = code_lists.c.source == source.id, code_lists.c.number <= source.listed
    found = defaultdict[Key, list[Code]](list)
    query = select(code_lists.c.content).where(*own).order_by(code_lists.c.number)
    for text in connection.scalars(query):
        for addition in records.load(list[_Addition], text):
            found[addition.column] += addition.codes
    return {column: tuple(merged(codes)) for column, codes in found.items()}
