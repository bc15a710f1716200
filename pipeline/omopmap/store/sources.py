"""Sources and the versions of their dictionaries."""

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from omopmap.errors import OmopmapError, UnknownSourceError
from omopmap.schema.cdm import Cdm
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.source import Source, Version
from omopmap.store import records
from omopmap.store.ingested import forget_labelled, read_cdm, write_cdm
from omopmap.store.tables import sources, versions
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


def list_sources(workspace: Workspace) -> list[Source]:
    with workspace.database.read() as connection:
        found = map(_source, connection.execute(select(sources)))
        return sorted(found, key=lambda source: source.name.casefold())


def find_source(workspace: Workspace, name: str) -> Source | None:
    """The source of that name, whatever its case, or None."""
    if not _NAME.fullmatch(name):
        return None
    with workspace.database.read() as connection:
        return _find(connection, name)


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
        yield connection, _current(connection, source)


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
    trains: bool | None = None,
    family: str | None = None,
) -> tuple[Source, bool]:
    """Register a source. Return it, and whether a changed dictionary or CDM made a new version.

    `trains` and `family` stay as they were where they are None. Opting out drops labels of that
    name, as `set_trains` does.
    """
    check_name(name)
    content = {"dictionary_hash": dictionary.digest, "cdm_path": write_cdm(workspace, cdm)}
    if trains is False:
        forget_labelled(workspace, name)
    with workspace.database.write(name.casefold()) as connection:
        source = _find(connection, name) or _create(connection, name)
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
        amend(
            connection,
            source,
            version=source.version + changed,
            locations=json.dumps(list(locations)),
            files_hash=files_hash,
            trains=source.trains if trains is None else trains,
            family=(family or source.family).casefold(),
        )
        return _current(connection, source), changed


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


def _create(connection: Connection, name: str) -> Source:
    row = insert(sources).values(
        id=uuid.uuid4().hex,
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


def _current(connection: Connection, source: Source) -> Source:
    return _source(connection.execute(select(sources).filter_by(id=source.id)).one())


def _find(connection: Connection, name: str) -> Source | None:
    row = connection.execute(select(sources).filter_by(key=name.casefold())).first()
    return _source(row) if row else None


def _source(row: Row[Any]) -> Source:
    values = row._asdict()
    values["locations"] = tuple(json.loads(row.locations))
    del values["key"]
    return Source(**values)
