"""`omopmap prompts`."""

from pathlib import Path
from typing import Annotated

import typer

from omopmap.cli import options
from omopmap.cli.terminal import say
from omopmap.errors import OmopmapError


def prompts(
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder to write to.")],
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...", help="What `suggest` will be given.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="What `run` will be given, in their place.")
    ] = None,
    cdm: Annotated[str, typer.Option(help="5.4, 5.3, or OHDSI's CSVs.")] = "5.4",
    model: options.ModelOption = "bundled",
    force: options.ForceOption = False,
    sheet: options.SheetOption = None,
    header_row: options.HeaderRowOption = None,
    column: options.ColumnOption = None,
    extract: options.ExtractOption = False,
) -> None:
    """Write the requests that your language model would be sent, and send nothing."""
    from omopmap.readers.dictionary import read_dictionary
    from omopmap.service.previewing import preview_files, preview_source

    hints = options.parse_hints(sheet, header_row, column, extract=extract)
    if files and source is None:
        reading = read_dictionary(files, hints)
        say(*reading.notes, err=True)
        say(*preview_files(reading, files, out, cdm=cdm, model=model, force=force))
    elif source is not None and not (files or hints) and (cdm, model) == ("5.4", "bundled"):
        say(*preview_source(source, out, force=force))
    else:
        raise OmopmapError(
            "Give either a dictionary's files or --source NAME. --cdm and --model go with files, "
            "as do the options for sheets."
        )
