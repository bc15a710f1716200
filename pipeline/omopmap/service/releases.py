"""Writing a release's files, and repairing them from the database, which holds the release."""

from contextlib import suppress

from omopmap.exports.delimited import PAIR_COLUMNS, delimited, mapping_csv, same_rows
from omopmap.exports.mapping_yaml import mapping_yaml
from omopmap.exports.specification import Specification
from omopmap.schema.release import Manifest
from omopmap.schema.source import Source
from omopmap.store import records
from omopmap.store.editable import EditableFolder
from omopmap.store.releases import list_releases, load_release, release_folder
from omopmap.store.sources import load_version
from omopmap.store.workspace import Workspace

_MAPPING, _OPEN, _MANIFEST = "mapping.csv", "open.csv", "manifest.json"
_YAML = "mapping.yaml"


def releases_to_write(workspace: Workspace, source: Source) -> list[int]:
    """The releases with a file that is missing, or is not known to match the database."""
    return [
        manifest.release
        for manifest in list_releases(workspace, source)
        if not _intact(_folder(workspace, source, manifest.release), manifest)
    ]


def write_releases(workspace: Workspace, source: Source) -> None:
    """Write the files that are missing or wrong. A wrong one is kept under another name."""
    for number in releases_to_write(workspace, source):
        release = load_release(workspace, source, number, as_signed=True)
        folder = _folder(workspace, source, number)
        new = {
            _MAPPING: mapping_csv(release.pairs),
            _OPEN: delimited(PAIR_COLUMNS[:2], release.open),
        }
        # Keep a file with the same content as it is, whichever version of omopmap wrote it.
        right = {name: old for name, old in folder.read(new).items() if same_rows(old, new[name])}
        new[_YAML] = mapping_yaml(_specification(workspace, source, number))
        folder.write(new | right, keep_all=True)
        # The manifest goes last, so a folder that has one is whole.
        manifest = folder.read([_MANIFEST]).get(_MANIFEST, b"")
        if not _is_manifest(manifest, release.manifest):
            manifest = (records.to_json(release.manifest, indent=2) + "\n").encode()
        folder.write({_MANIFEST: manifest}, keep_all=True)


def _specification(workspace: Workspace, source: Source, number: int) -> Specification:
    """The release in today's format, with the dictionary and CDM that it was signed for."""
    release = load_release(workspace, source, number)
    version = load_version(workspace, source, release.manifest.dictionary_version)
    about = source.name, version.dictionary, version.cdm
    return Specification(*about, release.pairs, release=release.manifest, values=release.values)


def _folder(workspace: Workspace, source: Source, number: int) -> EditableFolder:
    return EditableFolder(workspace.files, release_folder(source, number))


def _intact(folder: EditableFolder, manifest: Manifest) -> bool:
    """Whether a release's files all exist with their recorded hashes. This is fast to check."""
    names = _MAPPING, _YAML, _OPEN, _MANIFEST
    found, written = folder.read(names), folder.written
    unchanged = all(name in found and written.newest(name, found[name]) for name in names)
    return unchanged and _is_manifest(found[_MANIFEST], manifest)


def _is_manifest(content: bytes, manifest: Manifest) -> bool:
    with suppress(ValueError):
        return records.from_json(Manifest, content.decode()) == manifest
    return False
