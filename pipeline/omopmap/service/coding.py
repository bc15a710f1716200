"""The coding stage: index the vocabulary, reopen what it retired, and store the shortlists."""

from omopmap.errors import OmopmapError
from omopmap.review.codes.imports import answered_concepts, retirements
from omopmap.review.state import Review
from omopmap.schema.decision import Decision
from omopmap.schema.source import Source
from omopmap.service.concepts import own_vocabulary
from omopmap.service.reviews import load_review
from omopmap.service.shortlists import lacks_shortlists, store_shortlists
from omopmap.store.decisions import append
from omopmap.store.drafts import load_progress
from omopmap.store.findings import recording
from omopmap.store.workspace import Workspace
from omopmap.vocabulary import open_vocabulary


def prepare_codes(workspace: Workspace, name: str) -> None:
    """Make a scored source's codes ready for review. Safe to run twice."""
    with recording(workspace, name, "codes"):
        if workspace.settings.vocabulary:
            open_vocabulary(workspace.settings.vocabulary)
        store_shortlists(workspace, checked_review(workspace, name))


def needs_coding(workspace: Workspace, source: Source) -> bool:
    """Whether `prepare_codes` has anything to do for a scored source."""
    if workspace.settings.vocabulary and not own_vocabulary(workspace):
        return True
    progress = load_progress(workspace, source)
    if source.drafted == source.revision and progress and not progress.codes:
        return False
    try:
        review = load_review(workspace, source.name)
    except OmopmapError:  # Mapping it again mends its scores, or records why it cannot.
        return True
    return bool(_retired(workspace, review)) or lacks_shortlists(workspace, review)


def checked_review(workspace: Workspace, name: str) -> Review:
    """The review, once each answer with a concept that the vocabulary has retired is reopened."""
    review = load_review(workspace, name)
    while not review.source.archived and (made := _retired(workspace, review)):
        append(workspace, review.source, made, review.source.revision, if_current=True)
        review = load_review(workspace, name)
    return review


def _retired(workspace: Workspace, review: Review) -> list[Decision]:
    ids = answered_concepts(review.ledger)
    if not ids or not (vocabulary := own_vocabulary(workspace)):
        return []
    about = vocabulary.version, vocabulary.concepts(ids), vocabulary.replacements
    return retirements(review.ledger, *about)
