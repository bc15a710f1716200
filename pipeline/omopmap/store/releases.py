"""Releases. The database holds each whole and refuses to change it; its files are copies."""

from datetime import UTC, datetime

from sqlalchemy import Connection, insert, select

from omopmap.errors import OmopmapError
from omopmap.schema.release import FORMAT, Draft, Manifest, Release
from omopmap.schema.source import Source
from omopmap.store import records
from omopmap.store.sources import changing, check_active
from omopmap.store.tables import releases
from omopmap.store.workspace import Workspace


def release_folder(source: Source, number: int) -> str:
    """Where a release's files are, among the workspace's files."""
    return f"{source.folder}/releases/{number}"


def add_release(workspace: Workspace, source: Source, draft: Draft, lead: str) -> Manifest | None:
    """Store `draft` as the next release, unless the last release is already of this draft.

    Returns its manifest, or None if the source has changed since `draft` was made.
    """
    with changing(workspace, source) as (connection, now):
        check_active(now)
        made_from = draft.version, draft.model, draft.revision, source.listed
        if made_from != (now.version, now.model, now.revision, now.listed):
            return None
        earlier = _manifests(connection, source)
        if earlier and _holds(connection, source, earlier[-1], draft):
            return earlier[-1]
        manifest = Manifest(
            source=source.name,
            release=len(earlier) + 1,
            signed_by=lead,
            signed_at=datetime.now(UTC),
            dictionary_version=draft.version,
            dictionary_hash=draft.dictionary_hash,
            cdm=draft.cdm,
            model=draft.model,
            decisions=draft.revision,
            draft_hash=draft.digest,
            progress=draft.progress,
            format=FORMAT,
            language_model=draft.language_model,
        )
        release = Release(manifest, draft.settled, draft.open, draft.values)
        row = {"manifest": records.dump(manifest), "content": records.dump(release)}
        connection.execute(insert(releases).values(source=source.id, number=manifest.release), row)
    return manifest


def signed_as(workspace: Workspace, source: Source, draft: Draft) -> Manifest | None:
    """The newest release, if it holds just what `draft` does."""
    with workspace.database.read() as connection:
        newest = _manifests(connection, source)[-1:]
        return newest[0] if newest and _holds(connection, source, newest[0], draft) else None


def list_releases(workspace: Workspace, source: Source) -> list[Manifest]:
    """The manifest of each release, oldest first."""
    with workspace.database.read() as connection:
        return _manifests(connection, source)


def load_release(
    workspace: Workspace, source: Source, number: int | None = None, *, as_signed: bool = False
) -> Release:
    """Release `number`, or the newest: in today's format, or in the one that it was signed in."""
    count = len(list_releases(workspace, source))
    if not count:
        raise OmopmapError(f"{source.name} has no release yet. `omopmap publish` signs one.")
    if number is not None and not 1 <= number <= count:
        raise OmopmapError(f"{source.name} has no release {number}. Its newest is {count}.")
    with workspace.database.read() as connection:
        return _release(connection, source, number or count, as_signed)


def _release(connection: Connection, source: Source, number: int, as_signed: bool) -> Release:
    """Read a release, and raise if it does not match the hash that was signed."""
    query = select(releases.c.content).filter_by(source=source.id, number=number)
    text = connection.execute(query).scalar_one()
    release = records.load(Release, text)
    signed = release if release.manifest.format == FORMAT else records.load_as_stored(Release, text)
    if signed.digest != release.manifest.draft_hash:
        raise OmopmapError(
            f"Release {number} of {source.name} is not as it was signed. "
            "Restore the workspace's database from a backup."
        )
    return signed if as_signed else release


def _holds(connection: Connection, source: Source, manifest: Manifest, draft: Draft) -> bool:
    if manifest.format == FORMAT:
        return manifest.draft_hash == draft.digest
    return _release(connection, source, manifest.release, False).digest == draft.digest


def _manifests(connection: Connection, source: Source) -> list[Manifest]:
    query = select(releases.c.manifest).filter_by(source=source.id).order_by(releases.c.number)
    return [records.load(Manifest, text) for text in connection.scalars(query)]
