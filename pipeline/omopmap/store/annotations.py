"""The comments and table arrows of the last specification that was imported into a source."""

from omopmap.schema.annotations import Annotations
from omopmap.schema.source import Source
from omopmap.store import records
from omopmap.store.workspace import Workspace


def save_annotations(workspace: Workspace, source: Source, annotations: Annotations) -> None:
    """Save a mapping's annotations. If it has none, as with a CSV file, the earlier ones stay."""
    if annotations != Annotations():
        workspace.files.write({_path(source): records.dump(annotations).encode()})


def load_annotations(workspace: Workspace, source: Source) -> Annotations:
    if not workspace.files.exists(_path(source)):
        return Annotations()
    return records.load(Annotations, workspace.files.read(_path(source)).decode())


def _path(source: Source) -> str:
    return f"{source.folder}/annotations.json"
