"""The last build that `omop_build` made of each source."""

from dataclasses import dataclass

from omopmap.schema.source import Source
from omopmap.store import records
from omopmap.store.workspace import Workspace


@dataclass(frozen=True, slots=True)
class LastBuild:
    """Which release was built, and where the CDM and its report are."""

    release: int
    out: str
    """A file, or the name of a connection: never a URL."""
    report: str


def save_last_build(workspace: Workspace, source: Source, build: LastBuild) -> None:
    """Replace the source's record."""
    workspace.files.write({_path(source): records.to_json(build).encode()})


def load_last_build(workspace: Workspace, source: Source) -> LastBuild | None:
    """Load the source's last successful build, or None if it has had none."""
    if not workspace.files.exists(_path(source)):
        return None
    return records.from_json(LastBuild, workspace.files.read(_path(source)).decode())


def _path(source: Source) -> str:
    return f"{source.folder}/build.json"
