"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

_MODEL = "`bundled`, a model's folder, or the workspace's `champion`, `challenger` or version N."
_DATA = "A folder with real labelled sources, under corpus/ and omap/. Default: OMOPMAP_DATA."

ModelOption = Annotated[str, typer.Option(metavar="REF", help=_MODEL)]
DataOption = Annotated[Path | None, typer.Option(exists=True, file_okay=False, help=_DATA)]
VocabularyOption = Annotated[
    Path | None, typer.Option(help="An Athena download, or its zip. Default: OMOPMAP_VOCABULARY.")
]
ForceOption = Annotated[
    bool,
    typer.Option("--force", help="Replace files that were edited, or that omopmap did not write."),
]
