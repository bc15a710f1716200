"""The stored shortlists of a source's code lists. They are a cache, and can be made again."""

from collections.abc import Collection

from omopmap.schema.source import Source
from omopmap.store.workspace import Workspace


def shortlist_names(workspace: Workspace, source: Source) -> list[str]:
    """The name of each stored file."""
    found = workspace.files.matching(f"{_folder(source)}/[!.]*")
    return [path.rpartition("/")[2] for path in found]


def read_shortlists(workspace: Workspace, source: Source, name: str) -> bytes:
    return workspace.files.read(f"{_folder(source)}/{name}")


def save_shortlists(workspace: Workspace, source: Source, name: str, content: bytes) -> None:
    workspace.files.write({f"{_folder(source)}/{name}": content})


def prune_shortlists(workspace: Workspace, source: Source, kept: Collection[str]) -> None:
    """Delete every stored file whose name is not in `kept`."""
    for name in set(shortlist_names(workspace, source)).difference(kept):
        workspace.files.remove(f"{_folder(source)}/{name}")


def _folder(source: Source) -> str:
    return f"{source.folder}/shortlists"
