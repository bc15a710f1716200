"""Polling a workspace for new work, so that Airflow can start the DAG that does it."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from omopmap.registry.champion import matcher_state
from omopmap.schema.source import ScoringStep
from omopmap.service.drafts import stale_drafts
from omopmap.service.inbox import list_code_lists, list_inbox, unread_folders
from omopmap.service.ingest import INGEST_STAGES
from omopmap.store.findings import list_findings
from omopmap.store.former_names import renamed_sources
from omopmap.store.ingested import labelled_paths
from omopmap.store.releases import list_releases
from omopmap.store.sources import list_sources
from omopmap.store.workspace import Workspace

_log = logging.getLogger(__name__)


@dataclass
class Watch:
    """Polls one subject of a workspace, such as its inbox, for new work."""

    workspace: Workspace
    subject: str
    _before: object = None
    _announced: object = None

    def look(self) -> bool:
        """Poll once. Return True if there is new work, unchanged since the last poll."""
        waiting = _WAITING[self.subject](self.workspace)
        settled, self._before = waiting == self._before, waiting
        if not settled or waiting == self._announced:
            return False
        self._announced = waiting
        if waiting:
            _log.info("New work waits on the %s", self.subject)
        return bool(waiting)


def _inbox(workspace: Workspace) -> object:
    """List the inbox's files with their sizes and times, which change while one is being copied."""
    inbox, files = workspace.settings.inbox, list[tuple[Path, int, int]]()
    for group in (*list_inbox(inbox).values(), *list_code_lists(inbox).values()):
        with suppress(FileNotFoundError):
            files += [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in group]
    if not (entries := [*files, *unread_folders(inbox)]):  # Emptying it leaves findings to clear.
        return any(found.stage in INGEST_STAGES for found in list_findings(workspace))
    # A rename or a restore can change which source a file is for.
    archived = [source.id for source in list_sources(workspace, archived=True)]
    return entries, renamed_sources(workspace), archived


def _dictionaries(workspace: Workspace) -> object:
    """List the sources with a dictionary to score, and those with added codes to shortlist."""
    return [
        (s.id, s.name, s.version, s.listed, s.queued_at)
        for s in list_sources(workspace)
        if s.scored_version < s.version or s.step is ScoringStep.QUEUED or s.listed
    ]


def _decisions(workspace: Workspace) -> object:
    stale = set(stale_drafts(workspace))
    return [(s.id, s.revision, s.listed) for s in list_sources(workspace) if s.name in stale]


def _labels(workspace: Workspace) -> object:
    training = (source for source in list_sources(workspace) if source.trains)
    releases = [(s.id, m.release) for s in training for m in list_releases(workspace, s)]
    return [*releases, *labelled_paths(workspace)]


def _releases(workspace: Workspace) -> object:
    sources = list_sources(workspace)
    return [(s.id, m.release) for s in sources for m in list_releases(workspace, s)[-1:]]


# Each function returns a value that describes the waiting work, and is empty if there is none.
_WAITING: dict[str, Callable[[Workspace], object]] = {
    "inbox": _inbox,
    "dictionaries": _dictionaries,
    "decisions": _decisions,
    "labels": _labels,
    "releases": _releases,
    "champion": matcher_state,
}
