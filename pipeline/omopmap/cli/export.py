"""`omopmap export`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from omopmap.cli import options
from omopmap.cli.terminal import say
from omopmap.errors import OmopmapError

_FORMATS = "csv, yaml, xlsx, html, riah, sssom, sql or dbt; for value maps, values, usagi or stcm."
_DIALECTS = "postgres, duckdb, tsql, mysql, oracle, snowflake, bigquery, redshift or databricks"


def export(
    format: Annotated[str, Option(help=_FORMATS)],
    out: Annotated[Path, Option(help="The file to write; for dbt, a folder or a .zip.")],
    name: Annotated[str | None, Argument(help="A source in the workspace.")] = None,
    release: Annotated[
        int | None, Option(help="Which release of NAME. Default: the newest, or else the draft.")
    ] = None,
    draft: Annotated[bool, Option("--draft", help="The draft of NAME, with its guesses.")] = False,
    dictionary: Annotated[
        list[str] | None, Option(help="Instead of NAME: a dictionary. Repeat it for more files.")
    ] = None,
    mapping: Annotated[Path | None, Option(help="The mapping of --dictionary.")] = None,
    cdm: Annotated[
        str | None,
        Option(help="The CDM of --mapping: a version or a path. Default: its own, or 5.4."),
    ] = None,
    trust: Annotated[
        bool, Option("--trust", help="Count arrows that are not marked complete as decided.")
    ] = False,
    dialect: Annotated[str, Option(help=f"For sql and dbt: {_DIALECTS}.")] = "postgres",
    values: Annotated[
        Path | None, Option(help="Value maps to add: FILE, a folder, or TABLE.COLUMN=FILE.")
    ] = None,
    force: options.ForceOption = False,
    sheet: options.SheetOption = None,
    header_row: options.HeaderRowOption = None,
    column: options.ColumnOption = None,
    extract: options.ExtractOption = False,
    mapping_sheet: options.MappingSheetOption = None,
    mapping_header_row: options.MappingHeaderRowOption = None,
    mapping_column: options.MappingColumnOption = None,
) -> None:
    """Write a mapping for Rabbit-in-a-Hat, Excel, an ETL document, SSSOM, SQL or dbt."""
    from omopmap.exports.formats import FORMATS
    from omopmap.readers.dictionary import read_dictionary
    from omopmap.service.export_files import Exportable, read_mapping_file

    hints = options.parse_hints(sheet, header_row, column, extract=extract)
    mapping_hints = options.parse_hints(mapping_sheet, mapping_header_row, mapping_column)
    for_files = dictionary or mapping or cdm or trust or hints or mapping_hints
    if name and not (for_files or (draft and release is not None)):
        from omopmap.service.exporting import specification_of
        from omopmap.service.workspaces import read_workspace

        workspace = read_workspace()
        chosen = Exportable(*specification_of(workspace, name, release=release, draft=draft))
    elif dictionary and mapping and not (name or draft or release is not None):
        reading = read_dictionary(dictionary, hints)
        say(*reading.notes, err=True)
        chosen = read_mapping_file(
            mapping, reading, dictionary, cdm=cdm, trust=trust, hints=mapping_hints
        )
    else:
        raise OmopmapError(
            "Give either NAME, with --release or --draft if you wish, "
            "or both --dictionary and --mapping, with --cdm and --trust if you wish."
        )
    chosen = chosen.with_values(values)
    chosen.save(out, format, dialect=dialect, force=force)
    written = chosen.specification
    counts = Counter(
        row.status for row in (written.values if FORMATS[format].values_only else written.pairs)
    )
    rows = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
    typer.echo(f"Wrote {out} from {chosen.origin}. Rows: {rows or 'none'}.")
