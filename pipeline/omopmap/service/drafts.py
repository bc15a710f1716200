"""The publishing stages: calibrate, boost recall, validate, refresh the draft; and sign it."""

from dataclasses import dataclass

from omopmap.errors import StoreError
from omopmap.exports.delimited import mapping_csv, same_rows
from omopmap.exports.outputs import MAPPING, REPORT, render_outputs
from omopmap.matching.calibrator import Calibrator
from omopmap.matching.suggestion import Suggestion
from omopmap.registry.champion import load_calibrator
from omopmap.review.draft import build_draft
from omopmap.review.histories import assess
from omopmap.review.requests import StaleError
from omopmap.review.signing import check_signing, obstacle, warnings
from omopmap.review.state import Review
from omopmap.review.stewards import StewardRecord, steward_records
from omopmap.schema.decision import Steward
from omopmap.schema.release import Draft, Manifest
from omopmap.schema.source import Source
from omopmap.service.batches import Outcome, attempt_each
from omopmap.service.coding import checked_review
from omopmap.service.releases import releases_to_write, write_releases
from omopmap.service.reviews import load_review
from omopmap.service.validation import check_mapping
from omopmap.store.decisions import save_assessments
from omopmap.store.drafts import draft_folder, load_draft, save_draft
from omopmap.store.editable import EditableFolder
from omopmap.store.findings import recording
from omopmap.store.releases import add_release, list_releases, signed_as
from omopmap.store.sources import get_source, list_sources
from omopmap.store.workspace import Workspace
from omopmap.written import copy_name


def stale_drafts(workspace: Workspace) -> list[str]:
    """Name the sources whose draft lacks some decisions, or whose release files need writing."""
    return [
        source.name
        for source in list_sources(workspace)
        if source.scored_version
        if source.drafted < source.revision or releases_to_write(workspace, source)
    ]


def refresh_stale_drafts(workspace: Workspace) -> Outcome:
    """Refresh each draft that is out of date. One that fails stops no other."""
    return attempt_each(
        workspace, "mapping", stale_drafts(workspace), lambda name: refresh_draft(workspace, name)
    )


def refresh_draft(
    workspace: Workspace, name: str, calibrator: Calibrator | None = None, *, force: bool = False
) -> Draft:
    """The current draft, made, validated and written again if there are new decisions.

    `calibrator` is the champion unless given. `force` writes the output files in any case.
    """
    review = checked_review(workspace, name)
    source = review.source
    write_releases(workspace, source)
    current = source.drafted == source.revision and not force
    saved = load_draft(workspace, source) if current else None
    return saved or write_draft(workspace, review, calibrator, scored=False)


def write_draft(
    workspace: Workspace, review: Review, calibrator: Calibrator | None, *, scored: bool
) -> Draft:
    """Make and save the draft of `review`. `scored` says that it has just been scored anew."""
    name = review.source.name
    with recording(workspace, name, "mapping"):
        review = _assessed(workspace, review, calibrator)
        draft = build_draft(review)
        check_mapping(name, draft.pairs, review.dictionary, review.cdm)
    suggestion = Suggestion(review.live, review.ledger.known, draft.pairs, review.queue)
    _record_earlier_files(workspace, review.source)
    save_draft(workspace, review.source, draft, render_outputs(name, suggestion), scored=scored)
    if scored:  # Otherwise `refresh_draft` has just done so.
        write_releases(workspace, review.source)
    return draft


@dataclass(frozen=True, slots=True)
class Signing:
    """What a lead is shown before signing."""

    draft: Draft
    obstacle: str
    """Why it cannot be signed, and what to do; empty where it can."""
    warnings: tuple[str, ...]
    """What a lead should know first, though it does not stop them."""
    signed: Manifest | None
    """The newest release, if it already has exactly this draft's content."""


def prepare_signing(workspace: Workspace, name: str) -> Signing:
    """The draft as of the last decision, with the calibrator's doubts, for a lead to look at.

    It is not validated or written out, which takes seconds. `publish` does both, and signs only
    if the result has the digest of this draft.
    """
    review = checked_review(workspace, name)
    source = review.source
    write_releases(workspace, source)
    draft = load_draft(workspace, source) if source.drafted == source.revision else None
    draft = draft or build_draft(_assessed(workspace, review, None))
    return Signing(
        draft, obstacle(source, draft), warnings(draft), signed_as(workspace, source, draft)
    )


def publish(workspace: Workspace, name: str, lead: Steward, digest: str) -> Manifest:
    """Sign the draft whose `digest` the lead saw. Signing it again gives the same release."""
    draft = refresh_draft(workspace, name)
    source = get_source(workspace, name)
    manifest = sign(workspace, source, draft, lead, digest)
    try:
        write_releases(workspace, source)
    except StoreError as error:
        raise StoreError(
            f"Release {manifest.release} is signed and safe, but its files are not written yet. "
            f"Publishing again writes them. {error}"
        ) from error
    return manifest


def sign(workspace: Workspace, source: Source, draft: Draft, lead: Steward, seen: str) -> Manifest:
    """Release the current `draft`, if its digest is the one that the lead has `seen`."""
    check_signing(source, draft, lead)
    manifest = add_release(workspace, source, draft, lead.name) if draft.digest == seen else None
    if manifest is None:
        raise StaleError(
            "The draft has changed since you saw it, so nothing was signed. Look at it again."
        )
    return manifest


def assess_decisions(workspace: Workspace, name: str) -> Review:
    """Have the calibrator judge any new decisions, and return the review with its doubts.

    Call it before counting disputes, so that every page finds the same.
    """
    return _assessed(workspace, load_review(workspace, name), None)


def stewards_of(workspace: Workspace, name: str) -> list[StewardRecord]:
    """The record of each of the source's stewards, the least reliable first."""
    return steward_records(assess_decisions(workspace, name).ledger, load_calibrator(workspace))


def _assessed(workspace: Workspace, review: Review, calibrator: Calibrator | None) -> Review:
    """`review` with every decision judged by the calibrator. New judgements are saved."""
    source = review.source
    if source.assessed >= source.revision:
        return review
    signed = max((m.decisions for m in list_releases(workspace, source)), default=0)
    assessments = assess(review.ledger, calibrator or load_calibrator(workspace), signed)
    save_assessments(workspace, source, assessments)
    return review.later(review.source, review.ledger.extended((), assessments))


def _record_earlier_files(workspace: Workspace, source: Source) -> None:
    """Record the hashes of an old draft's files, so that they are not taken for edited ones.

    `mapping.csv` is compared with the draft that it was written from. The report cannot be
    compared with anything, so it is kept in a hidden folder.
    """
    folder = EditableFolder(workspace.files, draft_folder(source))
    if folder.written.hashes or not (saved := load_draft(workspace, source, as_stored=True)):
        return
    found = folder.read([MAPPING, REPORT])
    if MAPPING in found and not same_rows(found[MAPPING], mapping_csv(saved.pairs)):
        del found[MAPPING]
    if REPORT in found:
        workspace.files.write({f"{folder.path}/.earlier/{copy_name(REPORT)}": found[REPORT]})
    folder.write(found)
