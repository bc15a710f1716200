"""`omopmap status`. It reads only the database, so that it answers at once."""

from typing import TYPE_CHECKING, Annotated

import typer

from omopmap.cli.terminal import say
from omopmap.schema.release import Progress

if TYPE_CHECKING:
    from omopmap.schema.source import Source
    from omopmap.store.workspace import Workspace


def status(
    name: Annotated[str | None, typer.Argument(help="A source, for its details.")] = None,
) -> None:
    """Show each source's progress and releases, and what stopped any."""
    from omopmap.store.findings import list_findings
    from omopmap.store.ingested import labelled_names
    from omopmap.store.sources import find_source, get_source, list_sources
    from omopmap.store.workspace import open_workspace

    workspace = open_workspace(create=False)
    findings = list_findings(workspace, name)
    if name is None:
        sources = list_sources(workspace)
        if not sources:
            say("No sources yet. `omopmap add NAME FILE` registers one.")
        for source in sources:
            _summary(workspace, source)
        if labelled := labelled_names(workspace):
            say(f"Labelled sources, for training: {', '.join(labelled)}")
    elif find_source(workspace, name) or not findings:
        source = get_source(workspace, name)
        _summary(workspace, source)
        _details(workspace, source)
    for found in findings:
        say(f"{found.name} stopped at its {found.stage}, {found.found_at:%F %R} UTC:")
        say(*(f"  {message}" for message in found.messages))


def describe(progress: Progress) -> str:
    return (
        f"{progress.columns:,} columns: {progress.reviewed:,} reviewed, {progress.auto:,} auto, "
        f"{progress.disputed:,} disputed, {progress.open:,} open. "
        f"Required fields unfed: {progress.unfed:,}."
    )


def show_draft_files(workspace: "Workspace", source: "Source") -> None:
    from omopmap.store.drafts import draft_folder

    folder = workspace.files.locate(draft_folder(source))
    say(f"Mapping: {folder}/mapping.csv", f"Report:  {folder}/report.html")


def _summary(workspace: "Workspace", source: "Source") -> None:
    from omopmap.store.drafts import load_progress

    progress = load_progress(workspace, source)
    say(f"{source.name}: {describe(progress) if progress else 'not run yet.'}")
    if progress and source.scored_version < source.version:
        say(f"  Dictionary version {source.version} waits for `omopmap run`.")
    elif progress and source.drafted < 0:
        say("  An earlier omopmap made this count. `omopmap run` renews it.")
    elif progress and (since := source.revision - source.drafted):
        say(f"  Decisions since this count: {since:,}. `omopmap run` takes them in.")


def _details(workspace: "Workspace", source: "Source") -> None:
    from omopmap.store.drafts import draft_folder
    from omopmap.store.releases import list_releases, release_folder

    say(f"  Dictionary: version {source.version}, from {', '.join(source.locations)}")
    training = f"may learn from it (family {source.family})" if source.trains else "never see it"
    say(f"  Training: models {training}")
    if source.scored_version:
        folder = workspace.files.locate(draft_folder(source))
        say(f"  Draft: model {source.model}, in {folder}")
    for manifest in list_releases(workspace, source):
        folder = workspace.files.locate(release_folder(source, manifest.release))
        signature = f"signed by {manifest.signed_by}, {manifest.signed_at:%F %R} UTC"
        say(f"  Release {manifest.release}: CDM {manifest.cdm}, {signature}, in {folder}")
