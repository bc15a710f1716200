"""What Airflow's watchers look at, to notice changes that no task made.

Each function describes the work that waits, and gives an empty value where there is none.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from omopmap.service.drafts import stale_drafts
from omopmap.service.inbox import list_inbox
from omopmap.store.sources import list_sources
from omopmap.store.workspace import Workspace


def _inbox(workspace: Workspace) -> object:
    """Sizes and times, so that a file that is still being copied keeps changing."""
    files: list[tuple[Path, int, int]] = []
    for group in list_inbox(workspace.settings.inbox).values():
        with suppress(FileNotFoundError):
            files += [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in group]
    return files


def _dictionaries(workspace: Workspace) -> object:
    return [(s.id, s.version) for s in list_sources(workspace) if s.scored_version < s.version]


def _decisions(workspace: Workspace) -> object:
    stale = set(stale_drafts(workspace))
    return [(s.id, s.revision) for s in list_sources(workspace) if s.name in stale]


WATCHED: dict[str, Callable[[Workspace], object]] = {
    "inbox": _inbox,
    "dictionaries": _dictionaries,
    "decisions": _decisions,
}
