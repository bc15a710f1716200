"""`omopmap vocabulary`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from omopmap.cli.terminal import say, show
from omopmap.errors import OmopmapError

_MOST_LINES = 25


def vocabulary(
    download: Annotated[
        Path | None,
        Argument(
            metavar="DIR", help="An Athena download, or its zip. Default: OMOPMAP_VOCABULARY."
        ),
    ] = None,
) -> None:
    """Index a vocabulary for search, and say what it holds. If stopped, it resumes."""
    from omopmap.settings import load_settings
    from omopmap.vocabulary import open_vocabulary

    if not (download := download or load_settings().vocabulary):
        raise OmopmapError("Give an Athena download, or set OMOPMAP_VOCABULARY to one.")
    opened = open_vocabulary(download, announce=lambda step: say(f"{step}...", err=True))
    concepts, standard = map(sum, zip(*opened.contents.values(), strict=True))
    say(
        f"Version: {opened.version}",
        f"{concepts:,} concepts, of which {standard:,} are standard, "
        f"with {len(opened.names):,} names to search.",
    )
    lines = [f"{name}: {n:,}, {own:,} standard" for name, (n, own) in opened.contents.items()]
    show("Vocabularies", lines, _MOST_LINES)
    show("Notes", opened.notes)
    say(f"Index: {opened.folder}")
