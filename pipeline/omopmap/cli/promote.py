"""`omopmap promote`."""

import getpass
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from omopmap.cli.terminal import confirm, say
from omopmap.errors import OmopmapError

if TYPE_CHECKING:
    from omopmap.service.promotion import GateResult, ModelListing

_REF = "A version's number, `bundled`, or a model's folder. Default: the challenger."


def promote(
    ref: Annotated[str | None, typer.Argument(help=_REF)] = None,
    kind: Annotated[Literal["matcher", "calibrator"], Option(help="Which model.")] = "matcher",
    rollback: Annotated[bool, Option("--rollback", help="Go back to the last champion.")] = False,
    listing: Annotated[bool, Option("--list", help="Only show both models' versions.")] = False,
    force: Annotated[bool, Option("--force", help="Pass over the gate.")] = False,
    yes: Annotated[bool, Option("--yes", help="Approve, if the gate asks for a person.")] = False,
    by: Annotated[str | None, Option(help="Who decides. Default: your login.")] = None,
) -> None:
    """Measure a model against the champion and promote it if it is better; or roll back."""
    if sum([ref is not None or force, rollback, listing]) > 1:
        raise OmopmapError("Choose one: a model to promote, --rollback or --list.")
    from omopmap.service import promotion
    from omopmap.service.workspaces import open_workspace

    workspace = open_workspace(create=False)
    if listing:
        for each in promotion.list_models(workspace):
            _list(each)
        return
    by = by or getpass.getuser()

    def approve(result: "GateResult") -> bool:
        say(f"From version {result.champion}, the champion, to version {result.challenger}:", "")
        say(*result.table.splitlines(), "", result.reason)
        return result.outcome == "wait" and (yes or confirm(f"Promote it as {by}?"))

    if rollback:
        number, changed = promotion.roll_back(workspace, kind, by), True
    else:
        number, changed = promotion.promote_version(
            workspace, kind, ref, by, force=force, approve=approve
        )
    ending = ". The next runs use it." if changed else " already."
    say(f"Version {number} of the {kind} is the champion{ending}")


def _list(models: "ModelListing") -> None:
    from tabulate import tabulate

    if not models.versions:
        say(f"The {models.kind} is the bundled one ({models.bundled}); none is registered.")
        return
    tags = "digest", "state", "by", "reason"
    rows = [
        [version.number, " ".join(version.aliases), *(version.tags.get(tag) for tag in tags)]
        for version in models.versions
    ]
    say(*tabulate(rows, [models.kind, "alias", *tags], disable_numparse=True).splitlines(), "")
