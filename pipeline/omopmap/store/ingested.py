"""CDM definitions and labelled sources, kept as Parquet and listed by name."""

from dataclasses import asdict, fields, replace
from itertools import groupby
from typing import Any

from sqlalchemy import delete, insert, select

from omopmap.schema.cdm import Cdm, CdmTable, Field
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.labelled import LabelledSource
from omopmap.store import parquet
from omopmap.store.former_names import renamed_sources
from omopmap.store.tables import former_names, ingested, sources
from omopmap.store.workspace import Workspace


def write_cdm(workspace: Workspace, cdm: Cdm) -> str:
    """Keep the definitions, so that no worker needs the files they came from; returns the path."""
    tables = {table.name: table.description for table in cdm.tables}
    about = {"version": cdm.version, "tables": tables}
    return parquet.keep(workspace.files, "cdm", _columns(Field, cdm.fields), about)


def read_cdm(workspace: Workspace, path: str) -> Cdm:
    rows, about = parquet.read(workspace.files, path)
    tables = groupby((Field(**row) for row in rows.to_pylist()), lambda field: field.table)
    return Cdm(
        about["version"],
        tuple(CdmTable(name, tuple(members), about["tables"][name]) for name, members in tables),
    )


def save_cdm(workspace: Workspace, cdm: Cdm) -> bool:
    """Store `cdm` under its version. Returns whether that changed anything."""
    return _register(workspace, "cdm", cdm.version, write_cdm(workspace, cdm))


def cdm_versions(workspace: Workspace) -> list[str]:
    """The versions of the stored CDM definitions, in lower case."""
    return list(_paths(workspace, "cdm"))


def find_cdm(workspace: Workspace, version: str) -> Cdm | None:
    path = _paths(workspace, "cdm").get(version.casefold())
    return read_cdm(workspace, path) if path else None


def save_labelled(workspace: Workspace, source: LabelledSource) -> bool:
    """Store `source` in place of any of its name. Returns whether that changed anything."""
    columns = _columns(Column, source.dictionary.columns)
    del columns["codes"]  # The matcher does not learn from them.
    answers = (source.answers.get(column.key) for column in source.dictionary.columns)
    columns["maps_to"] = [None if answer is None else sorted(answer) for answer in answers]
    considered = source.labelled_fields
    about = {
        "record": {
            name: getattr(source, name) for name in ("name", "family", "complete", "invented")
        },
        "tables": {table.name: table.description for table in source.dictionary.tables},
        "labelled_fields": None if considered is None else sorted(considered),
    }
    path = parquet.keep(workspace.files, "labelled", columns, about)
    return _register(workspace, "labelled", source.name, path)


def list_labelled(workspace: Workspace) -> list[LabelledSource]:
    """The labelled sources. One that has a source's former name takes its present one."""
    renamed = renamed_sources(workspace)
    kept = (_read_labelled(workspace, path) for path in labelled_paths(workspace))
    return [replace(each, name=renamed.get(each.name.casefold(), each.name)) for each in kept]


def labelled_paths(workspace: Workspace) -> list[str]:
    """Where the labelled sources are stored. A path changes when its labels do."""
    return list(_trainable(workspace).values())


def labelled_names(workspace: Workspace) -> list[str]:
    return list(_trainable(workspace))


def opted_out(workspace: Workspace) -> set[str]:
    """Return the case-folded names of the sources that may not train or judge a model.

    These are the sources whose `trains` is false. A labelled source of the same name is covered
    too, whichever of the two was added first, and so is one of a former name.
    """
    present = select(sources.c.key).filter_by(trains=False)
    former = select(former_names.c.key).join(sources).filter_by(trains=False)
    with workspace.database.read() as connection:
        return set(connection.scalars(present.union(former)))


def forget_labelled(workspace: Workspace, name: str) -> bool:
    """Remove a labelled source. Returns whether there was one of that name.

    Those under the former names of a source of that name go too.
    """
    former = select(former_names.c.key).join(sources).where(sources.c.key == name.casefold())
    named = (ingested.c.key == name.casefold()) | ingested.c.key.in_(former)
    with workspace.database.write("labelled") as connection:
        gone = connection.execute(delete(ingested).filter_by(kind="labelled").where(named))
    return bool(gone.rowcount)


def _trainable(workspace: Workspace) -> dict[str, str]:
    """Return each labelled source's path by name, leaving out those that opted out."""
    paths, barred = _paths(workspace, "labelled"), opted_out(workspace)
    return {name: path for name, path in paths.items() if name not in barred}


def _read_labelled(workspace: Workspace, path: str) -> LabelledSource:
    rows, about = parquet.read(workspace.files, path)
    columns = [Column(**row) for row in rows.drop_columns("maps_to").to_pylist()]
    tables = tuple(
        Table(name, tuple(members), about["tables"][name])
        for name, members in groupby(columns, lambda column: column.table)
    )
    answers = {
        column.key: frozenset(map(tuple, answer))
        for column, answer in zip(columns, rows["maps_to"].to_pylist(), strict=True)
        if answer is not None
    }
    considered = about["labelled_fields"]
    return LabelledSource(
        dictionary=Dictionary(tables),
        answers=answers,
        labelled_fields=None if considered is None else frozenset(map(tuple, considered)),
        **about["record"],
    )


def _columns(kind: type[Any], records: tuple[Any, ...]) -> dict[str, list[Any]]:
    rows = [asdict(record) for record in records]
    return {field.name: [row[field.name] for row in rows] for field in fields(kind)}


def _paths(workspace: Workspace, kind: str) -> dict[str, str]:
    query = select(ingested).where(ingested.c.kind == kind)
    with workspace.database.read() as connection:
        return dict(sorted((row.key, row.path) for row in connection.execute(query)))


def _register(workspace: Workspace, kind: str, name: str, path: str) -> bool:
    this = ingested.c.kind == kind, ingested.c.key == name.casefold()
    with workspace.database.write(kind) as connection:
        if connection.scalar(select(ingested.c.path).where(*this)) == path:
            return False
        connection.execute(delete(ingested).where(*this))
        connection.execute(insert(ingested).values(kind=kind, key=name.casefold(), path=path))
    return True
