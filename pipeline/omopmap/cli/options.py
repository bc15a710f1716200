"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from omopmap.errors import OmopmapError
from omopmap.schema.hints import DICTIONARY_ROLES, Hints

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


def _hint(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel="If a sheet is misread")


_COLUMN = f"What a column, given by its header or letter, holds: {', '.join(DICTIONARY_ROLES)}."
_MAPPING_COLUMN = (
    "As --column, for the mapping: source_table, source_column, target_table, target_column, "
    "another header of mapping.csv, or ignore."
)
SheetOption = Annotated[
    list[str] | None, _hint("--sheet", "NAME", "Read only this sheet. Repeat it for more.")
]
HeaderRowOption = Annotated[
    int | None, _hint("--header-row", "N", "The header's row; 0 if there is none.")
]
ColumnOption = Annotated[list[str] | None, _hint("--column", "HEADER=ROLE", _COLUMN)]
MappingSheetOption = Annotated[
    list[str] | None, _hint("--mapping-sheet", "NAME", "As --sheet, for the mapping.")
]
MappingHeaderRowOption = Annotated[
    int | None, _hint("--mapping-header-row", "N", "As --header-row, for the mapping.")
]
MappingColumnOption = Annotated[
    list[str] | None, _hint("--mapping-column", "HEADER=ROLE", _MAPPING_COLUMN)
]
ExtractOption = Annotated[
    bool,
    typer.Option(
        "--extract", help="The files or folders hold patients' rows: read only their headers."
    ),
]


def parse_hints(
    sheets: list[str] | None,
    header_row: int | None,
    columns: list[str] | None,
    *,
    extract: bool = False,
) -> Hints:
    """Build hints from the values of --sheet, --header-row and --column, or of the mapping's.

    >>> parse_hints(None, 3, ["Taken from=Source column"]).columns
    (('Taken from', 'source_column'),)
    """
    named = []
    for given in columns or ():
        header, _, role = given.rpartition("=")
        if not header.strip():
            raise OmopmapError(f"{given!r} is not HEADER=ROLE, as in Measurand=description.")
        named.append((header.strip(), "_".join(role.lower().replace("-", " ").split())))
    return Hints(tuple(sheets or ()), header_row, tuple(named), extract)
