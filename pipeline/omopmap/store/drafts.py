"""Each source's current draft."""

from collections.abc import Mapping
from dataclasses import replace

from sqlalchemy import delete, insert, select

from omopmap.schema.release import Draft, Progress
from omopmap.schema.source import ScoringStep, Source
from omopmap.store import records
from omopmap.store.editable import EditableFolder
from omopmap.store.sources import amend, changing
from omopmap.store.tables import drafts
from omopmap.store.workspace import Workspace


def draft_folder(source: Source) -> str:
    """Where the draft's output files are, among the workspace's files."""
    return f"{source.folder}/draft"


def edited_mappings(workspace: Workspace, source: Source) -> list[str]:
    """The kept copies of a hand-edited `mapping.csv`, oldest first."""
    return workspace.files.matching(f"{draft_folder(source)}/mapping-*.csv")


def save_draft(
    workspace: Workspace,
    source: Source,
    draft: Draft,
    outputs: Mapping[str, bytes],
    *,
    scored: bool,
) -> None:
    """Save `draft` and its files as the current ones. If `scored`, its new scores come into use.

    `source` is the state that the draft was made from. Nothing is saved if it is out of date.
    """
    with changing(workspace, source) as (connection, now):
        if scored:
            overtaken = draft.version != now.version
        else:
            rescored = (draft.version, draft.model) != (now.scored_version, now.model)
            overtaken = rescored or draft.revision < now.drafted
        if overtaken:
            return
        connection.execute(delete(drafts).filter_by(source=source.id))
        row = {"progress": records.dump(draft.progress), "content": records.dump(draft)}
        connection.execute(insert(drafts).values(source=source.id), row)
        current = (now.listed, now.name) == (source.listed, source.name)
        amend(
            connection,
            source,
            scored_version=draft.version,
            model=draft.model,
            scored_at=source.scored_at,
            drafted=draft.revision if current else -1,
            step=ScoringStep.NONE if scored else now.step,
        )
        EditableFolder(workspace.files, draft_folder(source)).write(outputs)


def load_draft(workspace: Workspace, source: Source, *, as_stored: bool = False) -> Draft | None:
    """The draft as last saved; None before the first run."""
    text = _read(workspace, source, "content")
    load = records.load_as_stored if as_stored else records.load
    return replace(load(Draft, text), source=source.name) if text else None


def load_progress(workspace: Workspace, source: Source) -> Progress | None:
    """Load only the draft's progress counts, which is much faster than `load_draft`."""
    text = _read(workspace, source, "progress")
    return records.load(Progress, text) if text else None


def _read(workspace: Workspace, source: Source, column: str) -> str | None:
    with workspace.database.read() as connection:
        text: str | None = connection.scalar(select(drafts.c[column]).filter_by(source=source.id))
    return text
