"""How far each source has got, as of its last decision, and what stopped any."""

from dataclasses import dataclass
from functools import lru_cache

from omopmap.review.draft import build_draft
from omopmap.schema.release import Progress
from omopmap.schema.source import Source
from omopmap.service.reviews import load_review
from omopmap.store.drafts import load_draft
from omopmap.store.findings import list_findings
from omopmap.store.sources import list_sources, load_version
from omopmap.store.workspace import Workspace

__all__ = ["Overview", "list_findings", "list_sources", "overview_of"]


@dataclass(frozen=True, slots=True)
class Overview:
    cdm: str
    progress: Progress
    obstacles: tuple[str, ...]


@lru_cache(maxsize=100)
def overview_of(workspace: Workspace, source: Source) -> Overview | None:
    """The source's counts and obstacles; None until it is scored.

    `source` is part of the cache's key, and changes with every decision and run.
    """
    if not source.scored_version:
        return None
    if source.drafted == source.revision and (draft := load_draft(workspace, source)):
        cdm = load_version(workspace, source, draft.version).cdm
    else:
        review = load_review(workspace, source.name)
        draft, cdm = build_draft(review), review.cdm
    return Overview(cdm.version, draft.progress, draft.obstacles)
