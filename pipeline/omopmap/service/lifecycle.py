"""Renaming, archiving, restoring and deleting a source, and asking for it to be scored again."""

from omopmap.review.requests import StaleError
from omopmap.schema.source import ScoringStep, Source
from omopmap.store import lifecycle
from omopmap.store.sources import get_source, set_step
from omopmap.store.workspace import Workspace


def rename_source(workspace: Workspace, name: str, new_name: str) -> Source:
    """Give a source another name. Its decisions, releases, builds and family stay with it."""
    return lifecycle.rename(workspace, get_source(workspace, name), new_name)


def archive_source(workspace: Workspace, name: str) -> None:
    """Set a source aside: it can be read, but is not changed, scored, built or learned from."""
    lifecycle.set_archived(workspace, get_source(workspace, name), True)


def restore_source(workspace: Workspace, name: str) -> None:
    """Bring an archived source back into use."""
    lifecycle.set_archived(workspace, get_source(workspace, name), False)


def delete_source(workspace: Workspace, name: str, id: str | None = None) -> None:
    """Delete a source for good. Refused once it has a decision or a release.

    `id` is that of the source that the user saw, which may since have passed its name to another.
    """
    source = get_source(workspace, name)
    if id not in (None, source.id):
        raise StaleError(f"{name} is now another source, so nothing was deleted. Look at it again.")
    lifecycle.remove(workspace, source)


def why_undeletable(workspace: Workspace, name: str) -> str:
    """Why a source cannot be deleted, and what to do instead; empty if it can be."""
    with workspace.database.read() as connection:
        return lifecycle.why_undeletable(connection, get_source(workspace, name))


def queue_scoring(workspace: Workspace, name: str) -> None:
    """Ask the `omop_map` DAG to score a source now, as after a failure."""
    set_step(workspace, get_source(workspace, name), ScoringStep.QUEUED)
