"""How far the scoring of a source has got, and why it failed, for the page that waits on it."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from omopmap.schema.source import ScoringStep, Source
from omopmap.store.findings import Findings, list_findings
from omopmap.store.workspace import Workspace

_DAG = "omop_map"
_STAGES = "scores", "mapping"
_LONGEST_WAIT, _LONGEST_RUN = timedelta(minutes=2), timedelta(minutes=15)


@dataclass(frozen=True, slots=True)
class ScoringProgress:
    step: ScoringStep
    """`NONE` once the source is scored."""
    failures: list[Findings]
    """What stopped this attempt: the source's own findings, or those of the whole DAG."""
    is_late: bool
    """Whether it has taken so long that Airflow may not be working on it."""


def scoring_progress(workspace: Workspace, source: Source) -> ScoringProgress:
    """The state of the newest attempt to score `source`."""
    if not source.awaits_scores:
        return ScoringProgress(ScoringStep.NONE, [], False)
    step, since = source.step or ScoringStep.QUEUED, source.queued_at
    failures = [
        found
        for found in list_findings(workspace)
        if found.name == _DAG or (found.is_of(source) and found.stage in _STAGES)
        if not since or found.found_at >= since
    ]
    queued = step is ScoringStep.QUEUED
    late = not since or datetime.now(UTC) - since > (_LONGEST_WAIT if queued else _LONGEST_RUN)
    # Scoring by a new champion is not queued, so `since` does not say when that began.
    timed = queued or source.scored_version < source.version
    return ScoringProgress(step, failures, late and timed)
