"""The mapping stage: score every pair, validate, write the draft, and prepare the codes."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

from omopmap.errors import ArchivedError, UnknownSourceError
from omopmap.matching.calibrator import Calibrator
from omopmap.matching.language_model.consulting import consult, is_current, scores_version
from omopmap.matching.language_model.server import configured_model
from omopmap.matching.matcher import Matcher
from omopmap.matching.scores import Scores
from omopmap.registry import champion
from omopmap.review.patterns.series import Series
from omopmap.review.state import Review
from omopmap.schema.release import Draft
from omopmap.schema.source import ScoringStep, Source, Version
from omopmap.service.batches import Outcome, attempt_each
from omopmap.service.coding import needs_coding, prepare_codes
from omopmap.service.drafts import refresh_draft, write_draft
from omopmap.service.validation import check_dictionary, check_scores
from omopmap.store.findings import recording, set_findings
from omopmap.store.ledgers import load_ledger
from omopmap.store.scores import has_scores, save_scores
from omopmap.store.sources import check_active, get_source, list_sources, load_version, set_step
from omopmap.store.workspace import Workspace

_log = logging.getLogger(__name__)


def run_source(workspace: Workspace, name: str) -> Draft:
    """Map one source with the champion model."""
    check_active(get_source(workspace, name))  # Before the model is loaded, which is slow.
    return map_source(workspace, name, champion.load_matcher(workspace))


def plan_mapping(workspace: Workspace) -> tuple[str, list[str]]:
    """The champion's version in the registry, and the sources that it has yet to score."""
    version = champion.resolve(workspace)
    return version, stale_sources(workspace, champion.load_matcher(workspace, version).version)


def map_sources(workspace: Workspace, names: Iterable[str], version: str) -> Outcome:
    """Map each source with that version of the matcher. One that fails stops no other."""
    matcher = champion.load_matcher(workspace, version)

    def map_one(name: str) -> Draft | None:
        try:
            draft = map_source(workspace, name, matcher, unattended=True)
        except (UnknownSourceError, ArchivedError):
            return None  # It has gone meanwhile. If it was renamed, the next run takes it.
        if asked := draft.language_model:
            _log.log(logging.WARNING if asked.problems else logging.INFO, "%s: %s", name, asked)
        return draft

    return attempt_each(workspace, "scores", names, map_one)


def stale_sources(workspace: Workspace, model: str) -> list[str]:
    """The sources whose newest dictionary has not been scored by that `Matcher.version`.

    So are those that the language model has yet to answer, or that an earlier one answered, and
    those whose codes need preparing.
    """
    model = scores_version(model, configured_model())
    sources = list_sources(workspace)
    return [s.name for s in sources if s.step or _stale(s, model) or needs_coding(workspace, s)]


def map_source(
    workspace: Workspace,
    name: str,
    matcher: Matcher,
    calibrator: Calibrator | None = None,
    *,
    unattended: bool = False,
) -> Draft:
    """Bring the source's scores, draft, output files and shortlists up to date.

    Failed validation raises InvalidDataError, is kept as findings, and changes no earlier result.
    """
    draft = _score(workspace, name, matcher, calibrator, unattended)
    prepare_codes(workspace, draft.source)
    reopened = get_source(workspace, draft.source).revision > draft.revision
    return refresh_draft(workspace, draft.source, calibrator) if reopened else draft


def is_scored(workspace: Workspace, source: Source, matcher: Matcher) -> bool:
    """Whether the source's stored scores are up to date, so that a run scores and asks nothing."""
    wanted = scores_version(matcher.version, configured_model())
    return not _stale(source, wanted) and has_scores(workspace, source)


def _score(
    workspace: Workspace,
    name: str,
    matcher: Matcher,
    calibrator: Calibrator | None,
    unattended: bool,
) -> Draft:
    source = get_source(workspace, name)
    set_findings(workspace, name, "scores", [])
    if not is_scored(workspace, source, matcher):
        version = load_version(workspace, source, source.version)
        scores = _checked_scores(workspace, source, version, matcher, unattended)
        source = set_step(workspace, source, ScoringStep.DRAFTING)
        # They are the same if the language model added nothing this time.
        same = (source.scored_version, source.model) == (version.number, scores.model)
        if not (same and has_scores(workspace, source)):
            save_scores(workspace, source, version, scores)
            source = replace(source, scored_at=datetime.now(UTC))
            ledger = load_ledger(workspace, source, version)
            review = Review(source, ledger, scores, Series(version.dictionary))
            return write_draft(workspace, review, calibrator, scored=True)
    source = set_step(workspace, source, ScoringStep.NONE)
    return refresh_draft(workspace, source.name, calibrator, force=True)


def _checked_scores(
    workspace: Workspace, source: Source, version: Version, matcher: Matcher, unattended: bool
) -> Scores:
    """Score a version and validate the result, recording each step for the progress page."""
    source = set_step(workspace, source, ScoringStep.SCORING)
    with recording(workspace, source.name, "scores"):
        scores = matcher.score(version.dictionary, version.cdm)
    source = set_step(workspace, source, ScoringStep.CHECKING)
    with recording(workspace, source.name, "scores"):
        check_dictionary(source.name, version.dictionary)
        check_scores(source.name, scores)
    if not (language_model := configured_model()):
        return scores
    source = set_step(workspace, source, ScoringStep.CONSULTING)
    return consult(scores, language_model, unattended=unattended)


def _stale(source: Source, model: str) -> bool:
    return source.scored_version != source.version or not is_current(source.model, model)
