"""Refusing files in the inbox that would make a false source: renamed files, and mappings."""

import shlex
from contextlib import suppress
from pathlib import Path

from omopmap.errors import OmopmapError
from omopmap.readers.mappings.recognising import is_mapping
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.source import Source
from omopmap.service.arrivals import Arrival
from omopmap.service.reading import hash_files, read_source, read_stored
from omopmap.store.sources import file_hashes, list_sources
from omopmap.store.workspace import Workspace


def refuse_misfiled(workspace: Workspace, arrival: Arrival) -> None:
    """Raise OmopmapError if files that would make a new source belong to another one."""
    sources = [*list_sources(workspace), *list_sources(workspace, archived=True)]
    for source in sources:
        if _is_renamed(workspace, arrival, source):
            command = shlex.join(["omopmap", "rename", source.name, arrival.name])
            raise OmopmapError(
                f"This is a file that {source.name} was read from, under another name. Remove it, "
                f"give it its name back, or rename the source to match: `{command}`."
            )
    if not all(map(is_mapping, arrival.files)):
        return
    dictionary = None
    with suppress(OmopmapError):
        dictionary = read_source(arrival.files).dictionary
    # A mapping that also describes its columns can serve as the dictionary of a new source.
    if not (dictionary and _describes(dictionary)) or any(
        _has_all(workspace, source, dictionary) for source in sources
    ):
        raise OmopmapError(
            "This is a mapping, and the inbox takes dictionaries. Remove it, and import it into "
            "its source: under Manage in the app, or with `omopmap add NAME --mapping FILE`."
        )


def _is_renamed(workspace: Workspace, arrival: Arrival, source: Source) -> bool:
    """Whether the source had these files in the inbox, and they are no longer where they were."""
    dropped = all(Path(at).is_relative_to(workspace.settings.inbox) for at in source.locations)
    if not dropped or arrival.files_hash not in file_hashes(workspace, source):
        return False
    return hash_files(source.locations) != arrival.files_hash


def _describes(dictionary: Dictionary) -> bool:
    described = sum(bool(column.type or column.description) for column in dictionary.columns)
    return 2 * described > len(dictionary.columns)


def _has_all(workspace: Workspace, source: Source, dictionary: Dictionary) -> bool:
    return dictionary.index.keys() <= read_stored(workspace, source).dictionary.index.keys()
