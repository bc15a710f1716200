"""`omopmap evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from omopmap.cli import options
from omopmap.errors import OmopmapError


def evaluate(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]...",
            help="Labelled sources, or whole splits: test, validation, reserved (the default).",
        ),
    ] = None,
    dictionary: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="A source of your own, with --mapping.")
    ] = None,
    mapping: Annotated[
        Path | None, typer.Option(help="Its mapping; unnamed columns are left out.")
    ] = None,
    family: Annotated[
        str, typer.Option(help="That source's family; without it, it is not called unseen.")
    ] = "",
    model: options.ModelOption = "bundled",
    data: options.DataOption = None,
    sheet: options.SheetOption = None,
    header_row: options.HeaderRowOption = None,
    column: options.ColumnOption = None,
    extract: options.ExtractOption = False,
    mapping_sheet: options.MappingSheetOption = None,
    mapping_header_row: options.MappingHeaderRowOption = None,
    mapping_column: options.MappingColumnOption = None,
) -> None:
    """Measure a model on labelled sources, beside two baselines."""
    hints = options.parse_hints(sheet, header_row, column, extract=extract)
    mapping_hints = options.parse_hints(mapping_sheet, mapping_header_row, mapping_column)
    if bool(dictionary) != bool(mapping) or ((hints or mapping_hints) and not mapping):
        raise OmopmapError("Give --dictionary and --mapping together.")
    from omopmap.service.training import evaluate_matcher, read_labelled

    own = (
        read_labelled(dictionary, mapping, family, hints, mapping_hints)
        if dictionary and mapping
        else None
    )
    typer.echo(evaluate_matcher(model, names or (), own=own, data=data))
