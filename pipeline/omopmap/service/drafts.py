"""The publishing stages: calibrate, boost recall, validate, refresh the draft; and sign it."""

from dataclasses import replace

from omopmap.exports.delimited import PAIR_COLUMNS, delimited, mapping_csv
from omopmap.exports.outputs import render_outputs
from omopmap.exports.specification import Specification
from omopmap.matching.suggestion import Suggestion
from omopmap.review.calibration import Calibrator
from omopmap.review.draft import build_draft
from omopmap.review.histories import assess
from omopmap.review.signing import sign
from omopmap.review.state import Review, load_review
from omopmap.schema.decision import Steward
from omopmap.schema.release import Draft, Manifest
from omopmap.service.gates import check_mapping
from omopmap.store import records
from omopmap.store.database import StoreError
from omopmap.store.decisions import save_assessments
from omopmap.store.drafts import load_draft, save_draft
from omopmap.store.findings import recording
from omopmap.store.releases import list_releases, load_release, release_folder
from omopmap.store.sources import Source, get_source, list_sources, load_version
from omopmap.store.workspace import Workspace
from omopmap.training.registry.champion import load_calibrator


def stale_drafts(workspace: Workspace) -> list[str]:
    """The sources with decisions that their draft does not take in, or release files to write."""
    return [
        source.name
        for source in list_sources(workspace)
        if source.scored_version
        if source.drafted < source.revision or _unwritten(workspace, source)
    ]


def refresh_draft(
    workspace: Workspace, name: str, calibrator: Calibrator | None = None, *, force: bool = False
) -> Draft:
    """The current draft, made again if there are new decisions. It is what a lead is shown.

    `calibrator` is the champion unless given. `force` writes the output files in any case.
    """
    review = load_review(workspace, name)
    source = review.source
    _write_releases(workspace, source)
    current = source.drafted == source.revision and not force
    saved = load_draft(workspace, source) if current else None
    return saved or write_draft(review, calibrator, scored=False)


def write_draft(review: Review, calibrator: Calibrator | None, *, scored: bool) -> Draft:
    """Make and save the draft of `review`. `scored` says that its grid is a new one."""
    workspace, name = review.workspace, review.source.name
    with recording(workspace, name, "mapping"):
        review = _assessed(review, calibrator)
        draft = build_draft(review)
        check_mapping(name, draft.pairs, review.dictionary, review.cdm)
    suggestion = Suggestion(review.live, review.ledger.known, draft.pairs, review.queue)
    save_draft(workspace, review.source, draft, render_outputs(name, suggestion), scored=scored)
    return draft


def publish(workspace: Workspace, name: str, lead: Steward, digest: str) -> Manifest:
    """Sign the draft whose `digest` the lead saw. Signing it again gives the same release."""
    draft = refresh_draft(workspace, name)
    source = get_source(workspace, name)
    manifest = sign(workspace, source, draft, lead, digest)
    try:
        _write_releases(workspace, source)
    except StoreError as error:
        raise StoreError(
            f"Release {manifest.release} is signed and safe, but its files are not written yet. "
            f"Publishing again writes them. {error}"
        ) from error
    return manifest


def _assessed(review: Review, calibrator: Calibrator | None) -> Review:
    workspace, source = review.workspace, review.source
    if source.assessed >= source.revision:
        return review
    signed = max((m.decisions for m in list_releases(workspace, source)), default=0)
    assessments = assess(review.ledger, calibrator or load_calibrator(workspace), signed)
    save_assessments(workspace, source, assessments)
    return replace(review, ledger=review.ledger.extended((), assessments))


def _unwritten(workspace: Workspace, source: Source) -> list[int]:
    return [
        manifest.release
        for manifest in list_releases(workspace, source)
        if not workspace.files.exists(f"{release_folder(source, manifest.release)}/manifest.json")
    ]


def _write_releases(workspace: Workspace, source: Source) -> None:
    """The manifest goes last, so a folder that has one is whole."""
    for number in _unwritten(workspace, source):
        release, folder = load_release(workspace, source, number), release_folder(source, number)
        version = load_version(workspace, source, release.manifest.dictionary_version)
        specification = Specification(source.name, version.dictionary, version.cdm, release.pairs)
        workspace.files.write(
            {
                f"{folder}/mapping.csv": mapping_csv(specification),
                f"{folder}/open.csv": delimited(PAIR_COLUMNS[:2], release.open),
            }
        )
        manifest = records.dump(release.manifest, indent=2) + "\n"
        workspace.files.write({f"{folder}/manifest.json": manifest.encode()})
