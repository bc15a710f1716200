"""`omopmap add`."""

import getpass
import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from omopmap.cli.diff import show_versions
from omopmap.errors import OmopmapError


def add(
    name: Annotated[str, Argument(help="The source's name.")],
    files: Annotated[
        list[str] | None, Argument(help="Its dictionary: files, or a database's URL.")
    ] = None,
    cdm: Annotated[
        str | None,
        Option(help="A version, or the path of OHDSI's CSV files. Default: as before, or 5.4."),
    ] = None,
    mapping: Annotated[
        Path | None, Option(help="An existing mapping, to import as decisions.")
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
) -> None:
    """Register a source, or a new version of its dictionary."""
    if (labelled or trust) and not mapping:
        raise OmopmapError("--labelled and --trust are about a mapping. Give it with --mapping.")
    if labelled and train is False:
        raise OmopmapError("A labelled source is only for training. Drop --labelled or --no-train.")
    from omopmap.store.sources import get_source, set_trains
    from omopmap.store.workspace import open_workspace

    if not files and train is not None and not (cdm or mapping or family):
        set_trains(open_workspace(create=False), name, train)
        typer.echo(f"Models {'may' if train else 'will not'} learn from {name}.")
        return
    from omopmap.review.changes import compare_versions
    from omopmap.service.sources import Import, add_labelled, register

    workspace = open_workspace(create=bool(files))
    inputs = files or get_source(workspace, name).locations
    if labelled and mapping:
        kept = add_labelled(workspace, name, inputs, mapping, cdm=cdm, family=family, trust=trust)
        known, columns = len(kept.answers), len(kept.dictionary.columns)
        typer.echo(f"{name}: labelled source, with answers for {known:,} of {columns:,} columns.")
        return
    importing = Import(mapping, by or getpass.getuser(), trust) if mapping else None
    done = register(
        workspace, name, inputs, cdm=cdm, mapping=importing, trains=train, family=family
    )
    source = done.source
    for note in done.notes:
        typer.echo(note, err=True)
    news = "added" if done.changed else "unchanged"
    typer.echo(
        f"{source.name}: dictionary version {source.version} {news}, {done.columns:,} columns."
    )
    if done.changed and source.version > 1:
        show_versions(compare_versions(workspace, name), most=10)
    if counts := done.imported:
        typer.echo(
            f"Imported {counts.decided:,} as decided and {counts.proposed:,} as proposed. Passed "
            f"over {counts.unchanged:,} imported before and {counts.kept:,} that stewards answered."
        )
    if done.changed or source.drafted < source.revision:
        typer.echo(f"Next: omopmap run {shlex.quote(source.name)}")
