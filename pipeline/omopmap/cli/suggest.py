"""`omopmap suggest`."""

from pathlib import Path
from typing import Annotated

import typer

from omopmap.cli import options
from omopmap.cli.terminal import say
from omopmap.errors import OmopmapError


def suggest(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="A source's files, or a database URL.")
    ],
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder to write to.")],
    known: Annotated[
        Path | None, typer.Option(metavar="MAPPING", help="Answers to keep and to learn from.")
    ] = None,
    trust: Annotated[
        bool, typer.Option("--trust", help="Count Rabbit-in-a-Hat arrows not marked complete.")
    ] = False,
    cdm: Annotated[
        str | None,
        typer.Option(help="5.4, 5.3, or OHDSI's CSVs. Default: that of --known, or 5.4."),
    ] = None,
    model: options.ModelOption = "bundled",
    top: Annotated[int, typer.Option(min=1, help="Candidates for each column.")] = 10,
    force: options.ForceOption = False,
    sheet: options.SheetOption = None,
    header_row: options.HeaderRowOption = None,
    column: options.ColumnOption = None,
    extract: options.ExtractOption = False,
    mapping_sheet: options.MappingSheetOption = None,
    mapping_header_row: options.MappingHeaderRowOption = None,
    mapping_column: options.MappingColumnOption = None,
) -> None:
    """Rank the CDM's fields for every column, with no workspace and no services."""
    from omopmap.readers.dictionary import read_dictionary
    from omopmap.service.suggesting import suggest_mapping

    mapping_hints = options.parse_hints(mapping_sheet, mapping_header_row, mapping_column)
    if mapping_hints and not known:
        raise OmopmapError("The --mapping options are about --known. Give that file too.")
    hints = options.parse_hints(sheet, header_row, column, extract=extract)
    reading = read_dictionary(files, hints)
    result = suggest_mapping(
        reading, files, known=known, trust=trust, cdm=cdm, model=model, hints=mapping_hints
    )
    written, kept = result.save(out, top=top, force=force)
    say(*reading.notes, err=True)
    say(
        *result.notes,
        *result.summary,
        *(f"Kept the file that was there as {path}" for path in kept),
        *(f"Wrote {path}" for path in written),
    )
