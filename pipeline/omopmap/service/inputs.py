"""The files that a command reads, which its output must therefore never replace."""

from pathlib import Path

from omopmap.environment import read_environment
from omopmap.matching.model import BUNDLED, FILES
from omopmap.service.models import is_registered


def model_inputs(ref: str) -> list[Path]:
    """The files that scoring with `--model` reads: a model folder's, and the user's lexicon."""
    folder = BUNDLED if ref == "bundled" else Path(ref)
    files = [] if is_registered(ref) else [folder / name for name in FILES]
    lexicon = read_environment().lexicon
    return [*files, lexicon] if lexicon else files


def data_inputs(data: Path | None) -> list[Path]:
    """The folders that `--data` is read from."""
    return [data / name for name in ("corpus", "model_labelled", "omap")] if data else []


def cdm_inputs(ref: str) -> list[Path]:
    """The files that `--cdm` may read: the one named, and OHDSI's files in its folder."""
    path = Path(ref)
    return [path, *(path if path.is_dir() else path.parent).glob("*_Level.csv")]
