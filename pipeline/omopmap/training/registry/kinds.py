"""The two models that a workspace keeps versions of."""

from enum import StrEnum
from pathlib import Path

from omopmap.matching import model
from omopmap.matching.matcher import Matcher
from omopmap.review.calibration import SETTINGS, Calibrator
from omopmap_models.powarematch import runtime


class Kind(StrEnum):
    MATCHER = "matcher"
    CALIBRATOR = "calibrator"

    @property
    def bundled(self) -> Path:
        return model.BUNDLED if self is Kind.MATCHER else runtime.BUNDLED

    def digest(self, folder: Path) -> str:
        """The short hash that drafts and releases record. A damaged folder is an OmopmapError."""
        return (Matcher(folder) if self is Kind.MATCHER else Calibrator(folder)).version

    def copy(self, folder: Path, into: Path) -> dict[Path, bytes]:
        """The model's own files in `folder`, as they are to be written `into` another."""
        names = [model.WEIGHTS, model.RECORD]
        if self is Kind.CALIBRATOR:
            names = [runtime.WEIGHTS, runtime.GRAPH, SETTINGS]
        return {into / name: (folder / name).read_bytes() for name in names}
