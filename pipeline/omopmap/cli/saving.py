"""What the commands that write files share."""

import os
from pathlib import Path
from typing import Annotated

import typer

from omopmap.cli.options import is_registered

ForceOption = Annotated[
    bool,
    typer.Option("--force", help="Replace files that were edited, or that omopmap did not write."),
]


def model_inputs(ref: str) -> list[Path]:
    """The files that scoring with `--model` reads: a model folder's, and the user's lexicon."""
    from omopmap.matching.model import BUNDLED, FILES

    folder = BUNDLED if ref == "bundled" else Path(ref)
    files = [] if is_registered(ref) else [folder / name for name in FILES]
    lexicon = os.environ.get("OMOPMAP_LEXICON")
    return [*files, Path(lexicon)] if lexicon else files


def data_inputs(data: Path | None) -> list[Path]:
    """The folders that `--data` is read from."""
    return [data / "corpus", data / "omap"] if data else []


def cdm_inputs(ref: str) -> list[Path]:
    """The files that `--cdm` may read: the one named, and OHDSI's files in its folder."""
    path = Path(ref)
    return [path, *(path if path.is_dir() else path.parent).glob("*_Level.csv")]
