"""Taking in new and changed dictionaries and code lists, with no one at hand."""

from collections.abc import Callable, Sequence
from pathlib import Path

from omopmap.errors import OmopmapError
from omopmap.schema.source import Source
from omopmap.service.additions import CodeImport
from omopmap.service.arrivals import Arrival, find_arrivals
from omopmap.service.batches import Outcome, attempt_each
from omopmap.service.inbox import list_code_lists, unread_folders
from omopmap.service.misfiled import refuse_misfiled
from omopmap.service.reading import hash_files, read_stored
from omopmap.service.sources import register, register_dictionary
from omopmap.store.codes import inbox_codes_hash, save_inbox_codes_hash
from omopmap.store.findings import list_findings, recording, set_findings
from omopmap.store.former_names import renamed_sources
from omopmap.store.sources import check_name, find_source
from omopmap.store.workspace import Workspace

_INGEST, _DICTIONARY, _CODE_LISTS, _FOLDER = "ingest", "dictionary", "code lists", "folder"
INGEST_STAGES = _INGEST, _DICTIONARY, _CODE_LISTS, _FOLDER
"""The stages whose findings go when the faulty input is removed."""


def ingest_dictionaries(
    workspace: Workspace, connections: Sequence[str], url_of: Callable[[str], str]
) -> Outcome:
    """Register whatever is new or changed: in the inbox, in registered files and in databases.

    Each of `connections` is a source of that name, whose URL `url_of` gives. The URL is not kept.
    """
    arrivals = find_arrivals(workspace, connections)
    stopped = _prune_findings(workspace, (_INGEST, _DICTIONARY), list(arrivals))

    def take(name: str) -> bool:
        arrival, source = arrivals[name.casefold()], find_source(workspace, name)
        if source and name.casefold() not in stopped and _unchanged(source, arrival):
            return False
        with recording(workspace, name, _INGEST):
            check_name(name)
            if source and not arrival.may_replace(source, workspace.settings.inbox):
                raise OmopmapError(
                    f"A source named {source.name} was added from elsewhere. Give this one another "
                    "name, or use `omopmap add` to make it that source's next version."
                )
            if not (source or arrival.connection):
                refuse_misfiled(workspace, arrival)
            database = [url_of(arrival.connection)] if arrival.connection else []
        paths: list[Path | str] = [*database, *arrival.files]
        return register(workspace, name, paths, locations=arrival.locations).changed

    read = attempt_each(workspace, _INGEST, [each.name for each in arrivals.values()], take)
    listed = _ingest_code_lists(workspace)
    _report_unread_folders(workspace)
    changed = dict.fromkeys(read.changed + listed.changed)
    return Outcome(tuple(changed), read.stopped + listed.stopped)


def _ingest_code_lists(workspace: Workspace) -> Outcome:
    """Add each source's code lists from the inbox, if they have changed since they were added."""
    renamed = renamed_sources(workspace)
    lists = {
        renamed.get(name.casefold(), name): files
        for name, files in list_code_lists(workspace.settings.inbox).items()
    }
    _prune_findings(workspace, [_CODE_LISTS], list(lists))

    def take(name: str) -> bool:
        source, files = find_source(workspace, name), lists[name]
        files_hash = f"{[file.name for file in files]} {hash_files(files)}"  # A name is a column's.
        if source and (source.archived or files_hash == inbox_codes_hash(workspace, source)):
            return False
        with recording(workspace, name, _CODE_LISTS):
            if not source:
                raise OmopmapError(f"There is no source {name}. Add it, or remove its code lists.")
            read = read_stored(workspace, source)
            register_dictionary(workspace, name, read, codes=CodeImport(files, "inbox"))
        save_inbox_codes_hash(workspace, source, files_hash)
        return True

    return attempt_each(workspace, _CODE_LISTS, lists, take)


def _report_unread_folders(workspace: Workspace) -> None:
    inbox = workspace.settings.inbox
    names = [folder.relative_to(inbox).as_posix() for folder in unread_folders(inbox)]
    reported = _prune_findings(workspace, [_FOLDER], names)
    message = (
        "This folder of the inbox lies too deep to be read. Move its files up to their source's "
        "own folder, or remove it."
    )
    for name in (name for name in names if name.casefold() not in reported):
        set_findings(workspace, name, _FOLDER, [message])


def _prune_findings(workspace: Workspace, stages: Sequence[str], names: list[str]) -> set[str]:
    """Clear these stages' findings except for `names`. Return the lower-case names still found."""
    present, left = {name.casefold() for name in names}, set()
    for found in (found for found in list_findings(workspace) if found.stage in stages):
        if found.name.casefold() in present:
            left.add(found.name.casefold())
        else:
            set_findings(workspace, found.name, found.stage, [])
    return left


def _unchanged(source: Source, arrival: Arrival) -> bool:
    # To hash extracts would be to read their rows, so their headers are read again instead.
    hashed = not (arrival.connection or source.hints.extract)
    same_files = hashed and set(arrival.locations) == set(source.locations)
    return same_files and hash_files(source.locations) == source.files_hash
