"""A source's past: its releases, and what changed between two of them or two dictionaries."""

from omopmap.review import changes
from omopmap.review.changes import ReleaseChange, VersionChange
from omopmap.schema.cdm import Cdm
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.release import Manifest, Release
from omopmap.schema.source import Version
from omopmap.store.ledgers import load_ledger, load_ledger_as_of
from omopmap.store.releases import list_releases, load_release
from omopmap.store.sources import get_source, load_version
from omopmap.store.workspace import Workspace


def manifests(workspace: Workspace, name: str) -> list[Manifest]:
    """The manifest of each of the source's releases, oldest first."""
    return list_releases(workspace, get_source(workspace, name))


def read_release(workspace: Workspace, name: str, number: int | None = None) -> Release:
    """Release `number`, or the newest."""
    return load_release(workspace, get_source(workspace, name), number)


def compare_versions(
    workspace: Workspace, name: str, old: int | None = None, new: int | None = None
) -> VersionChange:
    """Two versions of the dictionary and CDM: by default, the newest against the one before.

    The answers are those that there were when the later one came, so the result never changes.
    """
    source = get_source(workspace, name)
    new = source.version if new is None else new
    versions = [load_version(workspace, source, n) for n in (_before(new, old), new)]
    last = max(version.number for version in versions)
    ledgers = (load_ledger_as_of(workspace, source, version, last) for version in versions)
    return changes.between_versions(*ledgers)


def preview_version(
    workspace: Workspace, name: str, dictionary: Dictionary, cdm: Cdm
) -> VersionChange:
    """What it would change to add this dictionary and CDM as the next version. Nothing is saved."""
    source = get_source(workspace, name)
    ledger = load_ledger(workspace, source, load_version(workspace, source, source.version))
    return changes.preview(ledger, Version(source.version + 1, dictionary, cdm))


def compare_releases(
    workspace: Workspace, name: str, old: int | None = None, new: int | None = None
) -> ReleaseChange:
    """By default, the newest release against the one before."""
    source = get_source(workspace, name)
    after = load_release(workspace, source, new)
    before = load_release(workspace, source, _before(after.manifest.release, old))
    cdm = load_version(workspace, source, after.manifest.dictionary_version).cdm
    return changes.between_releases(before, after, cdm)


def _before(new: int, old: int | None) -> int:
    return max(new - 1, 1) if old is None else old
