"""Renaming, archiving and deleting a source."""

from sqlalchemy import Connection, delete, insert, select

from omopmap.errors import OmopmapError
from omopmap.schema.source import Source
from omopmap.store import tables
from omopmap.store.sources import amend, changing, check_name, locked
from omopmap.store.tables import findings, former_names, releases, sources
from omopmap.store.workspace import Workspace


def rename(workspace: Workspace, source: Source, name: str) -> Source:
    """Give the source another name. Its id, folder, family and releases stay as they are."""
    check_name(name)
    key = name.casefold()
    with workspace.database.write(key) as connection:
        now = locked(connection, source)
        if (old := now.name.casefold()) != key:
            if taken := connection.scalar(select(sources.c.name).filter_by(key=key)):
                raise OmopmapError(f"There is already a source named {taken}. Choose another name.")
            connection.execute(delete(former_names).filter_by(key=key))
            connection.execute(insert(former_names).values(key=old, source=now.id, files_hash=""))
            connection.execute(delete(findings).filter_by(key=key))
        connection.execute(findings.update().filter_by(key=old).values(key=key, name=name))
        # The draft's files show the name, so they must be written again.
        amend(connection, now, key=key, name=name, drafted=-1 if now.scored_version else 0)
        return locked(connection, source)


def set_archived(workspace: Workspace, source: Source, archived: bool) -> None:
    """Archive a source, which also clears its findings, or restore it."""
    with changing(workspace, source) as (connection, now):
        amend(connection, now, archived=archived)
        if archived:
            connection.execute(delete(findings).filter_by(key=now.name.casefold()))


def remove(workspace: Workspace, source: Source) -> None:
    """Delete a source and its files. Refused once it has a decision or a release.

    Only its names and the hash of its dictionary's files are kept, for the inbox to pass them over.
    """
    with changing(workspace, source) as (connection, now):
        if reason := why_undeletable(connection, now):
            raise OmopmapError(reason)
        _keep_names(connection, now)
        for table in tables.metadata.tables.values():
            if "source" in table.c and table not in (tables.decisions, releases):
                connection.execute(delete(table).filter_by(source=now.id))
        connection.execute(delete(findings).filter_by(key=now.name.casefold()))
        connection.execute(delete(sources).filter_by(id=now.id))
        workspace.files.remove_folder(now.folder)


def why_undeletable(connection: Connection, source: Source) -> str:
    """Why a source cannot be deleted, and what to do instead; empty if it can be."""
    signed = connection.scalar(select(releases.c.number).filter_by(source=source.id))
    if not (source.revision or signed):
        return ""
    kept = "decisions" if source.revision else "a release"
    return f"{source.name} has {kept}, so it cannot be deleted. Archive it instead."


def _keep_names(connection: Connection, source: Source) -> None:
    deleted = {"source": None, "files_hash": source.files_hash}
    connection.execute(former_names.update().filter_by(source=source.id).values(deleted))
    connection.execute(insert(former_names).values(key=source.name.casefold(), **deleted))
