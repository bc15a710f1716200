"""Options that the matcher's commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from omopmap.matching.matcher import Matcher

ModelOption = Annotated[str, typer.Option(metavar="REF", help="`bundled`, or a model's folder.")]
DataOption = Annotated[
    Path | None,
    typer.Option(
        envvar="OMOPMAP_DATA",
        exists=True,
        file_okay=False,
        help="A folder with real labelled sources, under corpus/ and omap/.",
    ),
]


def load_matcher(ref: str) -> "Matcher":
    from omopmap.matching.matcher import Matcher

    return Matcher() if ref == "bundled" else Matcher(Path(ref))
