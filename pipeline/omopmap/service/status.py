"""The status of each source. It reads only the database, so it is fast."""

from dataclasses import dataclass

from omopmap.schema.consultation import Consultation
from omopmap.schema.release import Manifest, Progress
from omopmap.schema.source import Source
from omopmap.store.drafts import draft_folder, edited_mappings, load_draft, load_progress
from omopmap.store.findings import Findings, list_findings
from omopmap.store.ingested import labelled_names
from omopmap.store.releases import list_releases, release_folder
from omopmap.store.sources import find_source, get_source, list_sources
from omopmap.store.workspace import Workspace


@dataclass(frozen=True, slots=True)
class SourceStatus:
    source: Source
    progress: Progress | None
    """The counts of the saved draft; None before the first run."""
    releases: list[Manifest]
    """Oldest first."""


@dataclass(frozen=True, slots=True)
class WorkspaceStatus:
    sources: list[SourceStatus]
    labelled: list[str]
    """The names of the sources that are kept only as training data."""
    findings: list[Findings]
    """What stopped any source or task."""
    archived: list[SourceStatus]


def workspace_status(workspace: Workspace, name: str | None = None) -> WorkspaceStatus:
    """The status of every source, or only of `name`, which may have failed to become one."""
    findings = list_findings(workspace, name)
    if name is None:
        sources, labelled = list_sources(workspace), labelled_names(workspace)
    elif findings and not find_source(workspace, name):
        sources, labelled = [], []
    else:
        sources, labelled = [get_source(workspace, name)], []
    archived = list_sources(workspace, archived=True) if name is None else []

    def status_of(source: Source) -> SourceStatus:
        progress = load_progress(workspace, source)
        return SourceStatus(source, progress, list_releases(workspace, source))

    return WorkspaceStatus(
        [*map(status_of, sources)], labelled, findings, [*map(status_of, archived)]
    )


def draft_obstacles(workspace: Workspace, name: str) -> tuple[str, ...]:
    """What stops the saved draft's settled pairs from building."""
    draft = load_draft(workspace, get_source(workspace, name))
    return draft.obstacles if draft else ()


def draft_consultation(workspace: Workspace, name: str) -> Consultation | None:
    """What a language model contributed to the saved draft, if one was asked."""
    draft = load_draft(workspace, get_source(workspace, name))
    return draft.language_model if draft else None


def locate_files(workspace: Workspace, name: str, release: int | None = None) -> str:
    """The path or URL of the folder with the files of a source's draft, or of a release."""
    source = get_source(workspace, name)
    folder = draft_folder(source) if release is None else release_folder(source, release)
    return workspace.files.locate(folder)


def last_edited_draft(workspace: Workspace, name: str) -> str | None:
    """Return the location of the newest backup of a hand-edited `mapping.csv`, if any."""
    kept = edited_mappings(workspace, get_source(workspace, name))
    return kept[-1] if kept else None
