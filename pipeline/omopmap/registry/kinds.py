"""The two models that a workspace keeps versions of."""

from enum import StrEnum
from pathlib import Path

from omopmap.matching import model
from omopmap.matching.calibrator import SETTINGS, Calibrator
from omopmap_models.powarematch import runtime


class ModelKind(StrEnum):
    MATCHER = "matcher"
    CALIBRATOR = "calibrator"

    @property
    def bundled(self) -> Path:
        return model.BUNDLED if self is ModelKind.MATCHER else runtime.BUNDLED

    def digest(self, folder: Path) -> str:
        """A hash of the model, the same at every site. A damaged folder is an OmopmapError."""
        if self is ModelKind.MATCHER:
            return model.Model.load(folder).digest
        return Calibrator(folder).version

    def copy(self, folder: Path, into: Path) -> dict[Path, bytes]:
        """Read the model's files in `folder`, keyed by the paths that they would have in `into`."""
        if self is ModelKind.MATCHER:
            return {into / name: content for name, content in model.read_files(folder).items()}
        names = runtime.WEIGHTS, runtime.GRAPH, SETTINGS
        return {into / name: (folder / name).read_bytes() for name in names}
