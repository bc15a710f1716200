"""`omopmap dag`."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from omopmap.cli.promote import promote
from omopmap.cli.status import show_draft_files, status
from omopmap.cli.terminal import say
from omopmap.errors import OmopmapError
from omopmap.settings import load_settings


class Dag(StrEnum):
    INGEST = "omop_ingest"
    TRAIN = "omop_train"
    MAP = "omop_map"
    PUBLISH = "omop_publish"
    BUILD = "omop_build"


def dag(
    dags: Annotated[list[Dag], typer.Argument(help="They run in this order.")],
    inbox: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="A folder to ingest in the inbox's place."),
    ] = None,
) -> None:
    """Run Airflow DAGs once, with no service to start, and show where the drafts are."""
    from rich.console import Console

    from omopmap.launcher.once import run_dags
    from omopmap.launcher.processes import interruptible
    from omopmap.service.release_builds import last_builds
    from omopmap.service.status import workspace_status
    from omopmap.service.workspaces import open_workspace

    settings = load_settings()
    settings = replace(settings, inbox=inbox.resolve()) if inbox else settings
    workspace = open_workspace(settings)
    with interruptible(), Console(stderr=True).status("Preparing Airflow") as spinner:
        failed = run_dags(settings, dags, lambda name: spinner.update(f"Running {name}"))
    if Dag.TRAIN in dags:
        promote(listing=True)
    status()
    for each in workspace_status(workspace).sources:
        if each.progress:
            show_draft_files(workspace, each.source.name)
    for name, last in last_builds(workspace).items() if Dag.BUILD in dags else ():
        say(f"{name}: release {last.release} is built in {last.out}", f"Report:  {last.report}")
    if failed:
        raise OmopmapError("\n".join(f"{run.name} failed. Its log is {run.log}" for run in failed))
