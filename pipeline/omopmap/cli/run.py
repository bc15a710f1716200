"""`omopmap run`."""

from typing import Annotated

import typer

from omopmap.cli.status import describe, show_draft_files
from omopmap.cli.terminal import say


def run(name: Annotated[str, typer.Argument(help="The source's name.")]) -> None:
    """Score a source with the champion model, take in its decisions, and write its draft."""
    from omopmap.store.drafts import edited_mappings
    from omopmap.store.sources import get_source
    from omopmap.store.workspace import open_workspace

    workspace = open_workspace(create=False)
    source = get_source(workspace, name)
    from omopmap.registry.champion import load_matcher
    from omopmap.service.mapping import map_source

    draft = map_source(workspace, name, load_matcher(workspace))
    say(f"{source.name}: {describe(draft.progress)}")
    show_draft_files(workspace, source)
    if kept := edited_mappings(workspace, source):
        say(
            f"An edited draft is kept as {kept[-1]}",
            "Edits count once they are imported with `omopmap add NAME --mapping FILE`.",
        )
