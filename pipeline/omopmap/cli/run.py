"""`omopmap run`."""

from typing import Annotated

import typer

from omopmap.cli.status import describe, show_draft_files
from omopmap.cli.terminal import say
from omopmap_expectations.running import validating_in_parallel


def run(name: Annotated[str, typer.Argument(help="The source's name.")]) -> None:
    """Score a source with the champion model, take in its decisions, and write its draft."""
    with validating_in_parallel():
        from omopmap.service.mapping import run_source
        from omopmap.service.status import last_edited_draft
        from omopmap.service.workspaces import open_workspace

        workspace = open_workspace(create=False)
        draft = run_source(workspace, name)
    say(f"{draft.source}: {describe(draft.progress)}")
    if draft.language_model:
        say(str(draft.language_model))
    show_draft_files(workspace, name)
    if kept := last_edited_draft(workspace, name):
        say(
            f"An edited draft is kept as {kept}",
            "Edits count once they are imported with `omopmap add NAME --mapping FILE`.",
        )
