"""`omopmap add`."""

import getpass
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from omopmap.cli import options
from omopmap.cli.diff import show_versions
from omopmap.cli.terminal import say
from omopmap.errors import OmopmapError
from omopmap.schema.hints import Hints

if TYPE_CHECKING:
    from omopmap.review.imports import Imported
    from omopmap.service.reading import Read
    from omopmap.service.sources import Registered
    from omopmap.service.workspaces import Workspace


def add(
    name: Annotated[str, Argument(help="The source's name.")],
    files: Annotated[
        list[str] | None,
        Argument(help="Its dictionary: files, or a database's URL. Default: the one that it has."),
    ] = None,
    cdm: Annotated[
        str | None,
        Option(help="A version, or OHDSI's CSV files. Default: as before, --mapping's, or 5.4."),
    ] = None,
    mapping: Annotated[
        Path | None, Option(help="An existing mapping, to import as decisions.")
    ] = None,
    codes: Annotated[
        list[str] | None,
        Option(
            help="A code list, or a values, Usagi or source_to_concept_map file. Write "
            "TABLE.COLUMN=FILE if it does not name its column. Repeat it for more files."
        ),
    ] = None,
    scan_values: Annotated[
        Path | None,
        Option(help="A scan report, to list its common values for the reviewed look-ups."),
    ] = None,
    trust: Annotated[
        bool, Option("--trust", help="Count arrows that are not marked complete as decided.")
    ] = False,
    labelled: Annotated[
        bool, Option("--labelled", help="Keep it and --mapping as training data, not for review.")
    ] = False,
    train: Annotated[
        bool | None,
        Option("--train/--no-train", help="Whether models may learn from it. Default: they may."),
    ] = None,
    family: Annotated[
        str | None, Option(help="Sources too alike to test each other share one. Default: NAME.")
    ] = None,
    by: Annotated[str | None, Option(help="Who imports. Default: your login.")] = None,
    extract: options.ExtractOption = False,
    sheet: options.SheetOption = None,
    header_row: options.HeaderRowOption = None,
    column: options.ColumnOption = None,
    guess: Annotated[
        bool,
        Option(
            "--guess", help="Forget the source's --sheet, --header-row, --column and --extract."
        ),
    ] = False,
    mapping_sheet: options.MappingSheetOption = None,
    mapping_header_row: options.MappingHeaderRowOption = None,
    mapping_column: options.MappingColumnOption = None,
) -> None:
    """Register a source, or a new version of its dictionary."""
    if Path(name).suffix and Path(name).is_file():
        raise OmopmapError(f"{name} is a file. Put a name first: `omopmap add NAME FILE...`.")
    hints = options.parse_hints(sheet, header_row, column, extract=extract)
    mapping_hints = options.parse_hints(mapping_sheet, mapping_header_row, mapping_column)
    if (labelled or trust or mapping_hints) and not mapping:
        raise OmopmapError(
            "--labelled, --trust and the --mapping- options are about a mapping. "
            "Give it with --mapping."
        )
    if labelled and train is False:
        raise OmopmapError("A labelled source is only for training. Drop --labelled or --no-train.")
    if labelled and (codes or scan_values):
        raise OmopmapError("A labelled source has no codes to review. Drop --labelled.")
    from omopmap.service import sources
    from omopmap.service.additions import CodeImport, Import
    from omopmap.service.labelled import add_labelled, allow_training
    from omopmap.service.workspaces import open_workspace

    if train is not None and not (files or cdm or mapping or family or codes or scan_values):
        allow_training(open_workspace(create=False), name, train)
        say(f"Models {'may' if train else 'will not'} learn from {name}.")
        return
    workspace, read = _read(name, files or [], hints if hints or guess else None)
    by = by or getpass.getuser()
    given = Import(mapping, by, trust, mapping_hints) if mapping else None
    columns = len(read.dictionary.columns)
    if given and labelled:
        kept = add_labelled(
            workspace, name, read.dictionary, given, cdm=cdm, family=family, opt_in=bool(train)
        )
        say(f"{name}: labelled, with answers for {len(kept.answers):,} of {columns:,} columns.")
        return
    lists = CodeImport(codes or (), by)
    done = sources.register_dictionary(
        workspace, name, read, cdm=cdm, mapping=given, codes=lists, trains=train, family=family
    )
    _report(workspace, done, columns)
    if scan_values:
        _add_scanned(workspace, name, scan_values)
    if done.needs_run or scan_values:
        say(f"Next: omopmap run {shlex.quote(done.source.name)}")


def _read(name: str, files: list[str], hints: Hints | None) -> tuple["Workspace", "Read"]:
    from omopmap.service.sources import prepare_source

    workspace, read = prepare_source(name, files, hints=hints)
    if workspace.is_new:
        say(
            f"Started a new workspace in {workspace.settings.home}. To add to one that you "
            "already have, set OMOPMAP_HOME to its folder."
        )
    say(*read.notes)
    return workspace, read


def _add_scanned(workspace: "Workspace", name: str, report: Path) -> None:
    from omopmap.service.added_codes import add_scanned_codes

    found = add_scanned_codes(workspace, name, report)
    say(f"Listed {sum(map(len, found.values())):,} scanned values of {len(found):,} look-ups.")


def _report(workspace: "Workspace", done: "Registered", columns: int) -> None:
    from omopmap.service.history import compare_versions

    source, news = done.source, "added" if done.changed else "unchanged"
    say(f"{source.name}: dictionary version {source.version} {news}, {columns:,} columns.")
    if done.changed and source.version > 1:
        show_versions(compare_versions(workspace, source.name), most=10)
    if done.imported:
        _report_import(done.imported)
    if done.codes:
        say(f"Read {done.listed:,} codes. Each is reviewed once its column is mapped as a look-up.")
        _report_import(done.codes)


def _report_import(counts: "Imported") -> None:
    say(f"Imported {counts.decided:,} as decided and {counts.proposed:,} as proposed.")
    if counts.unchanged or counts.kept:
        say(f"Passed over: {counts.unchanged:,} imported before, {counts.kept:,} answered.")
    if counts.reopened:
        say(
            f"Answers reopened, since the file renames their codes: {counts.reopened:,}. "
            "Add the earlier names again to bring them back."
        )
