"""Each source's current draft."""

from collections.abc import Mapping

from sqlalchemy import delete, insert, select

from omopmap.schema.release import Draft, Progress
from omopmap.store import records
from omopmap.store.sources import Source, amend, changing
from omopmap.store.tables import drafts
from omopmap.store.workspace import Workspace


def draft_folder(source: Source) -> str:
    """Where the draft's output files are, among the workspace's files."""
    return f"{source.folder}/draft"


def save_draft(
    workspace: Workspace,
    source: Source,
    draft: Draft,
    outputs: Mapping[str, bytes],
    *,
    scored: bool,
) -> None:
    """Make `draft` current, with its files and, where it was newly `scored`, its grid.

    `source` is as the draft saw it. Nothing is written where another run has overtaken this one.
    """
    with changing(workspace, source) as (connection, now):
        if scored:
            overtaken = draft.version != now.version
        else:
            regridded = (draft.version, draft.model) != (now.scored_version, now.model)
            overtaken = regridded or draft.revision < now.drafted
        if overtaken:
            return
        connection.execute(delete(drafts).filter_by(source=source.id))
        row = {"progress": records.dump(draft.progress), "content": records.dump(draft)}
        connection.execute(insert(drafts).values(source=source.id), row)
        amend(
            connection,
            source,
            scored_version=draft.version,
            model=draft.model,
            scored_at=source.scored_at,
            drafted=draft.revision,
        )
        folder = draft_folder(source)
        workspace.files.write({f"{folder}/{name}": data for name, data in outputs.items()})


def load_draft(workspace: Workspace, source: Source) -> Draft | None:
    """The draft as last saved; None before the first run."""
    text = _read(workspace, source, "content")
    return records.load(Draft, text) if text else None


def load_progress(workspace: Workspace, source: Source) -> Progress | None:
    """The counts of `load_draft`, at a fraction of the cost."""
    text = _read(workspace, source, "progress")
    return records.load(Progress, text) if text else None


def _read(workspace: Workspace, source: Source, column: str) -> str | None:
    with workspace.database.read() as connection:
        text: str | None = connection.scalar(select(drafts.c[column]).filter_by(source=source.id))
    return text
