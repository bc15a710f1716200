"""Sources and the versions of their dictionaries."""

import json
import re
import shlex
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from omopmap.errors import ArchivedError, OmopmapError, UnknownSourceError
from omopmap.schema.cdm import Cdm
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.hints import NO_HINTS, Hints
from omopmap.schema.source import ScoringStep, Source, Version
from omopmap.store import records
from omopmap.store.ingested import forget_labelled, read_cdm, write_cdm
from omopmap.store.tables import former_names, sources, versions
from omopmap.store.workspace import Workspace

_NAME = re.compile(r"\w(?:[\w .-]{0,62}\w)?")


def check_name(name: str) -> None:
    """Refuse a name that cannot be a source's.

    The error does not quote it, since a URL with a password may have been given in its place.
    """
    if not _NAME.fullmatch(name):
        raise OmopmapError(
            "That cannot be a source's name. Use up to 64 letters, digits and underscores, "
            "with dots, hyphens or spaces between them."
        )


def check_active(source: Source) -> None:
    """Refuse to change an archived source."""
    if source.archived:
        raise ArchivedError(
            f"{source.name} is archived, so it cannot be changed. A lead can restore it under "
            f"Manage, or with `omopmap restore {shlex.quote(source.name)}`."
        )


def list_sources(workspace: Workspace, *, archived: bool = False) -> list[Source]:
    """The sources that are in use, or else the archived ones, by name."""
    with workspace.database.read() as connection:
        found = map(_source, connection.execute(select(sources).filter_by(archived=archived)))
        return sorted(found, key=lambda source: source.name.casefold())


def find_source(workspace: Workspace, name: str) -> Source | None:
    """The source of that name, whatever its case, or None."""
    if not _NAME.fullmatch(name):
        return None
    with workspace.database.read() as connection:
        row = connection.execute(select(sources).filter_by(key=name.casefold())).first()
    return _source(row) if row else None


def get_source(workspace: Workspace, name: str) -> Source:
    """The source of that name. Raises UnknownSourceError if there is none."""
    if source := find_source(workspace, name):
        return source
    raise UnknownSourceError(
        f"There is no source named {name!r}. `omopmap status` lists them, and "
        "`omopmap add NAME FILE` registers one."
    )


@contextmanager
def changing(workspace: Workspace, source: Source) -> Iterator[tuple[Connection, Source]]:
    """Lock the source for a transaction, and give the connection and the source as it is now."""
    with workspace.database.write(source.name.casefold()) as connection:
        yield connection, locked(connection, source)


def locked(connection: Connection, source: Source) -> Source:
    """The source as it is now, whatever its name. Its row is locked until the transaction ends."""
    if now := _lock(connection, id=source.id):
        return now
    raise UnknownSourceError(f"{source.name} has been deleted.")


def set_step(workspace: Workspace, source: Source, step: ScoringStep) -> Source:
    """Record how far scoring has got, and return the source as it is now.

    Raises an error if it has been archived or deleted, so that scoring stops.
    """
    with changing(workspace, source) as (connection, now):
        check_active(now)
        amend(connection, now, **_queued() if step is ScoringStep.QUEUED else {"step": step})
        return locked(connection, now)


def amend(connection: Connection, source: Source, **values: object) -> None:
    """Set attributes of the source's row."""
    connection.execute(update(sources).where(sources.c.id == source.id).values(**values))


def set_trains(workspace: Workspace, name: str, trains: bool) -> None:
    """Let models learn from a source, or opt it out, which also drops labels of that name."""
    dropped = not trains and forget_labelled(workspace, name)
    if find_source(workspace, name) or not dropped:
        with changing(workspace, get_source(workspace, name)) as (connection, source):
            amend(connection, source, trains=trains)


def add_version(
    workspace: Workspace,
    name: str,
    dictionary: Dictionary,
    cdm: Cdm,
    *,
    locations: Sequence[str] = (),
    files_hash: str = "",
    hints: Hints = NO_HINTS,
    trains: bool | None = None,
    family: str | None = None,
    after: int | None = None,
) -> tuple[Source, bool]:
    """Register a source. Return it, and whether a changed dictionary or CDM made a new version.

    `trains` and `family` stay as they were where they are None. Opting out drops labels of that
    name, as `set_trains` does. `after` is the version that must be the newest; 0 for a new source.
    """
    check_name(name)
    content = {"dictionary_hash": dictionary.digest, "cdm_path": write_cdm(workspace, cdm)}
    if trains is False:
        forget_labelled(workspace, name)
    with workspace.database.write(name.casefold()) as connection:
        source = _lock(connection, key=name.casefold()) or _create(connection, name)
        check_active(source)
        if after not in (None, source.version):
            raise OmopmapError(f"Someone else has just changed {name}. Nothing was added.")
        newest = select(versions.c.dictionary).filter_by(
            source=source.id, number=source.version, **content
        )
        # The hash leaves out the columns' codes, so the dictionaries themselves are compared too.
        kept = connection.scalar(newest)
        changed = kept is None or records.load(Dictionary, kept) != dictionary
        if changed:
            row = insert(versions).values(
                source=source.id,
                number=source.version + 1,
                files_hash=files_hash,
                cdm=cdm.version,
                added_at=datetime.now(UTC),
                dictionary=records.dump(dictionary),
                **content,
            )
            connection.execute(row)
            amend(connection, source, **_queued())
        amend(
            connection,
            source,
            version=source.version + changed,
            locations=json.dumps(list(locations)),
            files_hash=files_hash,
            hints=json.dumps(hints.to_json()),
            trains=source.trains if trains is None else trains,
            family=(family or source.family).casefold(),
        )
        return locked(connection, source), changed


def load_version(workspace: Workspace, source: Source, number: int) -> Version:
    """One version of the source's dictionary, with its CDM."""
    if not 1 <= number <= source.version:
        raise OmopmapError(
            f"{source.name} has no dictionary version {number}. Its newest is {source.version}."
        )
    with workspace.database.read() as connection:
        row = connection.execute(select(versions).filter_by(source=source.id, number=number)).one()
    return Version(
        number, records.load(Dictionary, row.dictionary), read_cdm(workspace, row.cdm_path)
    )


def file_hashes(workspace: Workspace, source: Source) -> set[str]:
    """The hash of the files of each version of the source's dictionary."""
    query = select(versions.c.files_hash).filter_by(source=source.id)
    with workspace.database.read() as connection:
        return {source.files_hash, *connection.scalars(query)}


def _queued() -> dict[str, object]:
    return {"step": ScoringStep.QUEUED, "queued_at": datetime.now(UTC)}


def _create(connection: Connection, name: str) -> Source:
    id, folder = uuid.uuid4().hex, f"sources/{name}"
    # A renamed source keeps the folder of its first name.
    if folder.casefold() in map(str.casefold, connection.scalars(select(sources.c.folder))):
        folder += f"~{id[:8]}"
    connection.execute(delete(former_names).filter_by(key=name.casefold()))
    row = insert(sources).values(
        id=id,
        folder=folder,
        key=name.casefold(),
        name=name,
        family=name.casefold(),
        trains=True,
        locations="[]",
        files_hash="",
        model="",
        **dict.fromkeys(("version", "scored_version", "revision", "assessed", "drafted"), 0),
    )
    return _source(connection.execute(row.returning(sources)).one())


def _lock(connection: Connection, **which: str) -> Source | None:
    row = connection.execute(select(sources).filter_by(**which).with_for_update()).first()
    return _source(row) if row else None


def _source(row: Row[Any]) -> Source:
    values = row._asdict()
    values["locations"] = tuple(json.loads(row.locations))
    values["step"] = ScoringStep(row.step)
    values["hints"] = Hints.from_json(json.loads(row.hints or "{}"))
    del values["key"]
    return Source(**values)
