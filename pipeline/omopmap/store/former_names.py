"""The names of sources that have since been renamed or deleted."""

from sqlalchemy import delete, select

from omopmap.store.tables import former_names, sources
from omopmap.store.workspace import Workspace


def renamed_sources(workspace: Workspace) -> dict[str, str]:
    """The present name of each renamed source, by each former name in lower case."""
    query = select(former_names.c.key, sources.c.name).join_from(former_names, sources)
    with workspace.database.read() as connection:
        return {row.key: row.name for row in connection.execute(query)}


def deleted_sources(workspace: Workspace) -> dict[str, str]:
    """The hash of each deleted source's files, by each of its names in lower case."""
    query = select(former_names).filter_by(source=None)
    with workspace.database.read() as connection:
        return {row.key: row.files_hash for row in connection.execute(query)}


def forget_deleted(workspace: Workspace, key: str) -> None:
    """Forget that a source of this name was deleted."""
    with workspace.database.write(key) as connection:
        connection.execute(delete(former_names).filter_by(key=key, source=None))
