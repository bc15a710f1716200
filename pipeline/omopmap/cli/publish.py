"""`omopmap publish`."""

import getpass
from typing import Annotated

import typer
from typer import Option

from omopmap.cli.diff import arrow
from omopmap.cli.status import describe
from omopmap.cli.terminal import confirm, say, show
from omopmap.errors import OmopmapError
from omopmap.schema.decision import Steward
from omopmap.schema.mapping import Status


def publish(
    name: Annotated[str, typer.Argument(help="The source's name.")],
    by: Annotated[str | None, Option(help="The lead who signs. Default: your login.")] = None,
    yes: Annotated[bool, Option("--yes", help="Sign without being asked.")] = False,
) -> None:
    """Show the draft's auto pairs and open columns, then sign it as the next release."""
    from omopmap.exports.wording import percent
    from omopmap.service import drafts
    from omopmap.service.status import locate_files
    from omopmap.service.workspaces import open_workspace

    workspace = open_workspace(create=False)
    signing = drafts.prepare_signing(workspace, name)
    draft = signing.draft
    if signing.obstacle:
        raise OmopmapError(signing.obstacle)
    if manifest := signing.signed:
        say(f"Nothing has changed since release {manifest.release} of {draft.source}.")
    else:
        auto = [
            f"{arrow(p)} ({percent(p.probability or 0)})"
            for p in draft.pairs
            if p.status is Status.AUTO
        ]
        show("Settled by the matcher alone", auto)
        show("Still open", [".".join(column) for column in draft.open])
        show("Obstacles to a build", draft.obstacles)
        say(f"{draft.source}: {describe(draft.progress)}")
        for warning in signing.warnings:
            say(f"Warning: {warning}")
        lead = Steward(by or getpass.getuser(), lead=True)
        if not yes and not confirm(f"Sign this as {lead.name}?"):
            raise OmopmapError("Nothing was signed. Answer yes, or give --yes.")
        manifest = drafts.publish(workspace, name, lead, draft.digest)
        say(f"Release {manifest.release} of {draft.source}, signed by {manifest.signed_by}.")
    say(f"Mapping: {locate_files(workspace, name, manifest.release)}/mapping.csv")
