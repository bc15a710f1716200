"""How far each source has got, as of its last decision, and what stopped any."""

from dataclasses import dataclass
from functools import lru_cache

from omopmap.errors import OmopmapError
from omopmap.review.draft import build_draft
from omopmap.schema.release import Manifest, Progress
from omopmap.schema.source import Source
from omopmap.service.drafts import assess_decisions
from omopmap.service.scoring import ScoringProgress, scoring_progress
from omopmap.store.drafts import load_draft
from omopmap.store.findings import Findings, list_findings
from omopmap.store.former_names import renamed_sources
from omopmap.store.releases import list_releases
from omopmap.store.sources import get_source, list_sources, load_version
from omopmap.store.workspace import Workspace

__all__ = [
    "Findings",
    "get_source",
    "list_findings",
    "list_sources",
    "renamed_sources",
    "summarise",
]


@dataclass(frozen=True, slots=True)
class Overview:
    """The counts of a scored source, and its obstacles to a build."""

    cdm: str
    progress: Progress
    obstacles: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class SourceSummary:
    """All that the home page shows of a source."""

    source: Source
    overview: Overview | None
    """None until it is scored, or if it cannot be read."""
    unreadable: str
    """Why it cannot be read, if so."""
    scoring: ScoringProgress
    releases: list[Manifest]


def summarise(workspace: Workspace, source: Source) -> SourceSummary:
    """Sum up a source. One that cannot be read says so, and raises nothing."""
    try:
        overview, unreadable = _overview(workspace, source), ""
    except OmopmapError as error:
        overview, unreadable = None, str(error)
    scoring, releases = scoring_progress(workspace, source), list_releases(workspace, source)
    return SourceSummary(source, overview, unreadable, scoring, releases)


@lru_cache(maxsize=100)
def _overview(workspace: Workspace, source: Source) -> Overview | None:
    # `source` is part of the cache's key, and changes with every decision and run.
    if not source.scored_version:
        return None
    if source.drafted == source.revision and (draft := load_draft(workspace, source)):
        cdm = load_version(workspace, source, draft.version).cdm
    else:
        review = assess_decisions(workspace, source.name)
        draft, cdm = build_draft(review), review.cdm
    return Overview(cdm.version, draft.progress, draft.obstacles)
