"""`omopmap status`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from omopmap.cli.terminal import say, show
from omopmap.schema.consultation import PARTIAL
from omopmap.schema.release import Progress

if TYPE_CHECKING:
    from omopmap.service.overview import Findings
    from omopmap.service.status import SourceStatus
    from omopmap.service.workspaces import Workspace


def status(
    name: Annotated[str | None, typer.Argument(help="A source, for its details.")] = None,
) -> None:
    """Show each source's progress and releases, and what stopped any."""
    from omopmap.service.status import workspace_status
    from omopmap.service.workspaces import read_workspace

    workspace = read_workspace()
    report = workspace_status(workspace, name)
    if name is None and not (report.sources or report.archived):
        say("No sources yet. `omopmap add NAME FILE` registers one.")
    for each in report.sources:
        _summary(each)
        _findings(found for found in report.findings if found.is_of(each.source))
        if name is not None:
            _details(workspace, each)
    if report.archived:
        say(f"Archived: {', '.join(each.source.name for each in report.archived)}")
    if report.labelled:
        say(f"Labelled sources, for training: {', '.join(report.labelled)}")
    shown = [each.source for each in report.sources]
    _findings(found for found in report.findings if not any(map(found.is_of, shown)))


def _findings(findings: Iterable["Findings"]) -> None:
    for found in findings:
        say(f"{found.name} stopped at its {found.stage}, {found.found_at:%F %R} UTC:")
        say(*(f"  {message}" for message in found.messages))


def describe(progress: Progress) -> str:
    obstacles = progress.obstacles
    codes = (
        f" {progress.codes:,} codes: {progress.codes_reviewed:,} reviewed, "
        f"{progress.codes_disputed:,} disputed, {progress.codes_open:,} open."
    )
    return (
        f"{progress.columns:,} columns: {progress.reviewed:,} reviewed, {progress.auto:,} auto, "
        f"{progress.disputed:,} disputed, {progress.open:,} open."
        + (codes if progress.codes else "")
        + (f" Obstacles to a build: {obstacles:,}." if obstacles else "")
        + (" It will build." if obstacles == 0 else "")
    )


def show_draft_files(workspace: "Workspace", name: str) -> None:
    from omopmap.service.status import locate_files

    folder = locate_files(workspace, name)
    say(f"Mapping: {folder}/mapping.csv", f"Report:  {folder}/report.html")


def _summary(status: "SourceStatus") -> None:
    source, progress = status.source, status.progress
    say(f"{source.name}: {describe(progress) if progress else 'not run yet.'}")
    if source.archived:
        say("  It is archived. `omopmap restore` brings it back.")
    elif progress and source.scored_version < source.version:
        say(f"  Dictionary version {source.version} waits for `omopmap run`.")
    elif progress and source.drafted < 0:
        say("  This count is out of date. `omopmap run` renews it.")
    elif progress and (since := source.revision - source.drafted):
        say(f"  Decisions since this count: {since:,}. `omopmap run` takes them in.")
    if source.model.endswith(PARTIAL):
        say("  The language model has yet to answer it all. `omopmap status NAME` says why.")


def _details(workspace: "Workspace", status: "SourceStatus") -> None:
    from omopmap.service.status import draft_consultation, draft_obstacles, locate_files

    source = status.source
    say(f"  Dictionary: version {source.version}, from {', '.join(source.locations)}")
    training = f"may learn from it (family {source.family})" if source.trains else "never see it"
    say(f"  Training: models {training}")
    if source.scored_version:
        say(f"  Draft: model {source.model}, in {locate_files(workspace, source.name)}")
        if asked := draft_consultation(workspace, source.name):
            say(f"  {asked}")
        show(
            "Obstacles, with their remedies under “Will it run?” in the app",
            draft_obstacles(workspace, source.name),
            50,
        )
    for manifest in status.releases:
        folder = locate_files(workspace, source.name, manifest.release)
        signature = f"signed by {manifest.signed_by}, {manifest.signed_at:%F %R} UTC"
        say(f"  Release {manifest.release}: CDM {manifest.cdm}, {signature}, in {folder}")
