"""`omopmap promote`."""

import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from omopmap.cli.options import is_registered
from omopmap.cli.terminal import confirm, say
from omopmap.errors import OmopmapError

if TYPE_CHECKING:
    from omopmap.registry.versions import ModelVersion, Registry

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
    from omopmap.registry.kinds import Kind
    from omopmap.registry.versions import CHALLENGER, CHAMPION, Registry
    from omopmap.store.workspace import open_workspace
    from omopmap.training.promotion import rulings

    workspace = open_workspace(create=False)
    if listing:
        for each in Kind:
            _list(Registry(workspace, each))
        return
    registry, by = Registry(workspace, Kind(kind)), by or getpass.getuser()
    if rollback:
        version = rulings.roll_back(registry, by)
    elif CHAMPION in (version := _version(registry, ref or CHALLENGER)).aliases:
        say(f"Version {version.number} of the {kind} is the champion already.")
        return
    elif force:
        rulings.make_champion(registry, version.number, by, "Promoted without the gate.")
    else:
        _through_gate(registry, version, by, approved=yes)
    say(f"Version {version.number} of the {kind} is the champion. The next runs use it.")


def _version(registry: "Registry", ref: str) -> "ModelVersion":
    from omopmap.training.promotion.challenger import register

    if not is_registered(ref):
        return register(registry, registry.kind.bundled if ref == "bundled" else Path(ref))
    return registry.get(ref)


def _through_gate(
    registry: "Registry", version: "ModelVersion", by: str, *, approved: bool
) -> None:
    from omopmap.training.promotion import rulings

    ruling = rulings.rule(registry, version)
    say(f"From version {ruling.champion}, the champion, to version {version.number}:", "")
    say(*ruling.table.splitlines(), "", ruling.reason)
    if ruling.outcome == "refuse":
        raise OmopmapError("The gate refuses it, so nothing was promoted. --force overrules it.")
    if ruling.outcome == "wait" and not approved and not confirm(f"Promote it as {by}?"):
        raise OmopmapError("Nothing was promoted. Answer yes, or give --yes.")
    rulings.make_champion(registry, version.number, by, ruling.reason, over=ruling.champion)


def _list(registry: "Registry") -> None:
    from tabulate import tabulate

    if not registry.started:
        digest = registry.kind.digest(registry.kind.bundled)
        say(f"The {registry.kind} is the bundled one ({digest}); none is registered.")
        return
    tags = "digest", "state", "by", "reason"
    rows = [
        [version.number, " ".join(version.aliases), *(version.tags.get(tag) for tag in tags)]
        for version in registry.versions()
    ]
    say(*tabulate(rows, [registry.kind, "alias", *tags], disable_numparse=True).splitlines(), "")
