"""Which source each of the inbox's files, registered files and connections is to be read into."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from omopmap.schema.source import Source
from omopmap.service.inbox import list_inbox
from omopmap.service.reading import hash_files
from omopmap.store.former_names import deleted_sources, forget_deleted, renamed_sources
from omopmap.store.sources import file_hashes, find_source, list_sources
from omopmap.store.workspace import Workspace

_CONNECTION = "connection:"


@dataclass(frozen=True)
class Arrival:
    """The files and the Airflow connection that a source would be read from."""

    name: str
    files: tuple[Path, ...] = ()
    connection: str = ""

    @property
    def locations(self) -> tuple[str, ...]:
        database = [f"{_CONNECTION}{self.connection}"] if self.connection else []
        return (*database, *map(str, self.files))

    @cached_property
    def files_hash(self) -> str | None:
        return hash_files(self.files)

    def may_replace(self, source: Source, inbox: Path) -> bool:
        """Whether it may be the source's next version. Not if that was added from elsewhere."""
        return all(
            location in self.locations or Path(location).is_relative_to(inbox)
            for location in source.locations
        )


def find_arrivals(workspace: Workspace, connections: Sequence[str]) -> dict[str, Arrival]:
    """What there is to read, by the lower-case name that its source has now.

    Files and connections of an archived or deleted source are left out.
    """
    offered = {
        name.casefold(): Arrival(name, tuple(files))
        for name, files in list_inbox(workspace.settings.inbox).items()
    }
    for name in connections:
        same = offered.get(name.casefold(), Arrival(name))
        offered[name.casefold()] = replace(same, connection=name)
    _drop_deleted(workspace, offered)
    renamed, arrivals = renamed_sources(workspace), {}
    for key, arrival in offered.items():
        source = find_source(workspace, renamed.get(key, arrival.name))
        if source and _is_spent(workspace, arrival, source):
            continue
        if source and key in renamed and arrival.may_replace(source, workspace.settings.inbox):
            if source.name.casefold() not in offered:  # Files of its new name come first.
                arrivals[source.name.casefold()] = replace(arrival, name=source.name)
        else:
            arrivals[key] = arrival
    for source in list_sources(workspace):
        files = tuple(map(Path, source.locations))
        if files and all(file.is_absolute() and file.is_file() for file in files):
            arrivals.setdefault(source.name.casefold(), Arrival(source.name, files))
    return arrivals


def _drop_deleted(workspace: Workspace, offered: dict[str, Arrival]) -> None:
    """Pass over what a deleted source was read from, until its files are changed or removed."""
    for key, files_hash in deleted_sources(workspace).items():
        if not (arrival := offered.get(key)):
            forget_deleted(workspace, key)
        elif arrival.connection or arrival.files_hash == files_hash:
            del offered[key]


def _is_spent(workspace: Workspace, arrival: Arrival, source: Source) -> bool:
    """Whether the source is archived, or has moved on from these files, as by an upload."""
    if source.archived:
        return True
    moved_on = not arrival.may_replace(source, workspace.settings.inbox)
    return moved_on and arrival.files_hash in file_hashes(workspace, source)
