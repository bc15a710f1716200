"""`omopmap build`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from omopmap.cli import options
from omopmap.cli.terminal import say, show
from omopmap.errors import OmopmapError

if TYPE_CHECKING:
    from omopmap.service.building import BuildResult

_MOST_LINES = 15


def build(
    data: Annotated[
        str, Option(help="A folder with a CSV or Parquet file for each table, or a database's URL.")
    ],
    out: Annotated[str, Option(help="A DuckDB file, or a PostgreSQL URL.")],
    name: Annotated[str | None, Argument(help="A source in the workspace.")] = None,
    release: Annotated[
        int | None, Option(help="Which release of NAME. Default: the newest.")
    ] = None,
    draft: Annotated[bool, Option("--draft", help="Build on guesses too.")] = False,
    dictionary: Annotated[
        list[str] | None, Option(help="Instead of NAME: a dictionary. Repeat it for more files.")
    ] = None,
    mapping: Annotated[Path | None, Option(help="The mapping of --dictionary.")] = None,
    values: Annotated[
        Path | None, Option(help="Value maps: FILE, a folder, or TABLE.COLUMN=FILE.")
    ] = None,
    cdm: Annotated[
        str | None, Option(help="The CDM of --mapping. Default: its own, or 5.4.")
    ] = None,
    vocabulary: options.VocabularyOption = None,
    report: Annotated[
        Path | None,
        Option(help="The report's file. Default: beside --out, or cdm.report.html for a URL."),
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
    """Build the CDM from the source's rows, and check it. No other command reads them."""
    from omopmap.readers.dictionary import read_dictionary
    from omopmap.service.building import build_cdm
    from omopmap.service.export_files import read_mapping_file

    hints = options.parse_hints(sheet, header_row, column, extract=extract)
    mapping_hints = options.parse_hints(mapping_sheet, mapping_header_row, mapping_column)
    for_files = dictionary or mapping or cdm or hints or mapping_hints
    if name and not (for_files or (draft and release is not None)):
        from omopmap.service.exporting import exportable_draft, exportable_release
        from omopmap.service.workspaces import read_workspace

        workspace = read_workspace()
        chosen = (
            exportable_draft(workspace, name)[0]
            if draft
            else exportable_release(workspace, name, release)
        )
    elif (
        mapping
        and (dictionary or mapping.suffix in (".yaml", ".yml"))
        and not name
        and release is None
    ):
        files = dictionary or [str(mapping)]
        reading = read_dictionary(files, hints)
        say(*reading.notes, err=True)
        chosen = read_mapping_file(
            mapping, reading, files, cdm=cdm, trust=False, hints=mapping_hints
        )
    else:
        raise OmopmapError(
            "Give either NAME, with --release or --draft if you wish, "
            "or both --dictionary and --mapping."
        )
    chosen = chosen.with_values(values)
    report = report or (Path("cdm.report.html") if "://" in out else None)
    result = build_cdm(
        chosen, data, out, vocabulary=vocabulary, report=report, guesses=draft, force=force
    )
    say(f"Built {'the schema cdm' if '://' in out else out} from {chosen.origin}.")
    _show_counts(result)


def _show_counts(result: "BuildResult") -> None:
    written = {table for count in result.rows for table in count.written}
    made = (t for t in result.tables if t in written or t.endswith(("_era", "_period")))
    say("Rows: " + ", ".join(f"{result.tables[t]:,} {t}" for t in made if result.tables[t]) + ".")
    show("Reasons for rejected rows", result.rejections, _MOST_LINES)
    show("Notes", result.notes, _MOST_LINES)
    say("Every fatal check passed.")
    show("Other checks that failed", [str(failure) for failure in result.warnings], _MOST_LINES)
    say(f"Report: {result.report}")
