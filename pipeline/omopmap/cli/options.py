"""Options that the matcher's commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from omopmap.matching.matcher import Matcher

_MODEL = "`bundled`, a model's folder, or the workspace's `champion`, `challenger` or version N."
ModelOption = Annotated[str, typer.Option(metavar="REF", help=_MODEL)]
DataOption = Annotated[
    Path | None,
    typer.Option(
        envvar="OMOPMAP_DATA",
        exists=True,
        file_okay=False,
        help="A folder with real labelled sources, under corpus/ and omap/.",
    ),
]


def is_registered(ref: str) -> bool:
    """Whether it names an alias or a version. A folder of such a name is written `./3`."""
    return ref in ("champion", "challenger") or ref.isdecimal()


def load_matcher(ref: str) -> "Matcher":
    from omopmap.matching.matcher import Matcher

    if is_registered(ref):
        from omopmap.registry import champion
        from omopmap.store.workspace import open_workspace

        return champion.load_matcher(open_workspace(create=False), ref)
    return Matcher() if ref == "bundled" else Matcher(Path(ref))
