"""Taking in new and changed dictionaries: from the inbox, registered files and live databases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from omopmap.errors import OmopmapError
from omopmap.schema.source import Source
from omopmap.service.batches import Outcome, attempt_each
from omopmap.service.inbox import list_inbox
from omopmap.service.sources import may_have_changed, register
from omopmap.store.findings import list_findings, recording, set_findings
from omopmap.store.sources import check_name, find_source, list_sources
from omopmap.store.workspace import Workspace

_STAGE = "ingest"
_CONNECTION = "connection:"


@dataclass(frozen=True, slots=True)
class _SourceInputs:
    """The files and the Airflow connection that a source would be read from."""

    name: str
    files: tuple[Path, ...] = ()
    connection: str = ""

    @property
    def locations(self) -> tuple[str, ...]:
        database = [f"{_CONNECTION}{self.connection}"] if self.connection else []
        return (*database, *map(str, self.files))


def ingest_dictionaries(
    workspace: Workspace, connections: Sequence[str], url_of: Callable[[str], str]
) -> Outcome:
    """Register whatever is new or changed.

    Each of `connections` is a source of that name, whose URL `url_of` gives. The URL is not kept.
    """
    by_name = _find_inputs(workspace, connections)
    stopped = set()
    for found in list_findings(workspace):
        if found.stage in (_STAGE, "dictionary") and found.name.casefold() in by_name:
            stopped.add(found.name.casefold())
        elif found.stage in (_STAGE, "dictionary"):  # The faulty input was removed.
            set_findings(workspace, found.name, found.stage, [])

    def take(name: str) -> bool:
        inputs, source = by_name[name.casefold()], find_source(workspace, name)
        if source and name.casefold() not in stopped and _unchanged(source, inputs):
            return False
        with recording(workspace, name, _STAGE):
            check_name(name)
            if source and not _may_replace(source, inputs, workspace.settings.inbox):
                raise OmopmapError(
                    f"A source named {source.name} was added from elsewhere. Give this one another "
                    "name, or use `omopmap add` to make it that source's next version."
                )
            database = [url_of(inputs.connection)] if inputs.connection else []
        paths: list[Path | str] = [*database, *inputs.files]
        return register(workspace, name, paths, locations=inputs.locations).changed

    return attempt_each(workspace, _STAGE, [inputs.name for inputs in by_name.values()], take)


def _find_inputs(workspace: Workspace, connections: Sequence[str]) -> dict[str, _SourceInputs]:
    """Find every source's inputs, by lower-case name. One whose files are gone is left out."""
    inbox = workspace.settings.inbox
    by_name = {
        name.casefold(): _SourceInputs(name, tuple(files))
        for name, files in list_inbox(inbox).items()
    }
    for name in connections:
        inputs = by_name.get(name.casefold(), _SourceInputs(name))
        by_name[name.casefold()] = replace(inputs, connection=name)
    for source in list_sources(workspace):
        files = tuple(map(Path, source.locations))
        if files and all(file.is_absolute() and file.is_file() for file in files):
            by_name.setdefault(source.name.casefold(), _SourceInputs(source.name, files))
    return by_name


def _unchanged(source: Source, inputs: _SourceInputs) -> bool:
    same_files = not inputs.connection and set(inputs.locations) == set(source.locations)
    return same_files and not may_have_changed(source)


def _may_replace(source: Source, inputs: _SourceInputs, inbox: Path) -> bool:
    """Whether these inputs may replace the source's. Not if it was added from elsewhere."""
    return all(
        location in inputs.locations or Path(location).is_relative_to(inbox)
        for location in source.locations
    )
