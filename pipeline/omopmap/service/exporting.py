"""A source's draft or release, with the dictionary and CDM that it was made for."""

from functools import partial

from omopmap.errors import OmopmapError
from omopmap.exports.specification import Specification
from omopmap.schema.names import key
from omopmap.schema.release import Draft, Release
from omopmap.schema.source import Source
from omopmap.service.added_codes import add_found_codes
from omopmap.service.drafts import refresh_draft
from omopmap.service.export_files import Exportable
from omopmap.store.annotations import load_annotations
from omopmap.store.drafts import draft_folder
from omopmap.store.releases import list_releases, load_release, release_folder
from omopmap.store.sources import get_source, load_version
from omopmap.store.workspace import Workspace


def specification_of(
    workspace: Workspace, name: str, *, release: int | None = None, draft: bool = False
) -> tuple[Specification, str]:
    """The newest release, or the draft where there is none; and which it is, in words."""
    source = get_source(workspace, name)
    if draft or (release is None and not list_releases(workspace, source)):
        return _specification(workspace, source, _current_draft(workspace, source)), "the draft"
    signed = load_release(workspace, source, release)
    which = f"release {signed.manifest.release}"
    if release is None and signed.manifest.decisions < source.revision:
        which += " (the draft has later decisions)"
    return _specification(workspace, source, signed), which


def exportable_draft(workspace: Workspace, name: str) -> tuple[Exportable, str]:
    """The current draft, and the digest by which it can be signed."""
    source = get_source(workspace, name)
    draft = _current_draft(workspace, source)
    specification = _specification(workspace, source, draft)
    return _exportable(workspace, source, specification, "the draft"), draft.digest


def exportable_release(workspace: Workspace, name: str, number: int | None) -> Exportable:
    """Release `number`, or the newest."""
    source = get_source(workspace, name)
    signed = load_release(workspace, source, number)
    origin = f"release {signed.manifest.release}"
    return _exportable(workspace, source, _specification(workspace, source, signed), origin)


def kept_file(workspace: Workspace, name: str, file: str, release: int | None = None) -> bytes:
    """Read one of the output files of the current draft, or of a release."""
    source = get_source(workspace, name)
    if release is None:
        folder = draft_folder(source)
    else:
        folder = release_folder(source, load_release(workspace, source, release).manifest.release)
    refresh_draft(workspace, name)  # It also writes any release's files that are missing.
    return workspace.files.read(f"{folder}/{file}")


def _exportable(
    workspace: Workspace, source: Source, specification: Specification, origin: str
) -> Exportable:
    keep = partial(add_found_codes, workspace, source)
    return Exportable(specification, origin, source.locations, keep)


def _current_draft(workspace: Workspace, source: Source) -> Draft:
    if 0 < source.scored_version < source.version:
        raise OmopmapError(
            f"The draft of {source.name} is for an older dictionary or CDM. "
            f"Run `omopmap run {source.name}` first."
        )
    return refresh_draft(workspace, source.name)


def _specification(workspace: Workspace, source: Source, mapping: Draft | Release) -> Specification:
    if isinstance(mapping, Draft):
        number, manifest = mapping.version, None
    else:
        number, manifest = mapping.manifest.dictionary_version, mapping.manifest
    version = load_version(workspace, source, number)
    annotations = load_annotations(workspace, source)
    about = source.name, version.dictionary, version.cdm
    unsettled = [key(*column) for column in mapping.open]
    return Specification(*about, mapping.pairs, annotations, manifest, mapping.values, unsettled)
