"""Retraining a workspace's models, and choosing which version of each is the champion.

The gate is the comparison of a challenger with the champion. Its result is a `Ruling`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from omopmap.errors import OmopmapError
from omopmap.registry.kinds import ModelKind
from omopmap.registry.versions import CHALLENGER, CHAMPION, ModelVersion, Registry
from omopmap.service.models import is_registered
from omopmap.store.workspace import Workspace
from omopmap.training.promotion import challenger, rulings
from omopmap.training.promotion.rulings import Ruling

__all__ = [
    "ModelListing",
    "Ruling",
    "apply_ruling",
    "due_for_training",
    "gate_challengers",
    "list_models",
    "promote_version",
    "roll_back",
    "train_challenger",
]


@dataclass(frozen=True, slots=True)
class ModelListing:
    kind: str
    bundled: str
    """The digest of the bundled model, which is in use while there are no versions."""
    versions: list[ModelVersion]


def list_models(workspace: Workspace) -> list[ModelListing]:
    """The registered versions of the matcher and of the calibrator."""
    registries = [Registry(workspace, kind) for kind in ModelKind]
    return [
        ModelListing(r.kind, r.kind.digest(r.kind.bundled), r.versions() if r.started else [])
        for r in registries
    ]


def due_for_training(workspace: Workspace) -> list[str]:
    """The kinds of model that have new labels to learn from."""
    return challenger.due(workspace)


def train_challenger(workspace: Workspace, kind: str) -> int | None:
    """Retrain the champion. Returns the new version's number, or None if nothing was due."""
    return challenger.train(workspace, kind)


def gate_challengers(workspace: Workspace, on_promoted: Callable[[], None]) -> list[Ruling]:
    """Promote or refuse each challenger that the gate can decide; return those that it cannot."""
    ruled = [ruling for kind in ModelKind if (ruling := rulings.gate(workspace, kind))]
    for ruling in ruled:
        if ruling.outcome != "wait":
            apply_ruling(workspace, ruling, promote=ruling.outcome == "promote", by="gate")
        if ruling.outcome == "promote":
            on_promoted()
    return [ruling for ruling in ruled if ruling.outcome == "wait"]


def apply_ruling(workspace: Workspace, ruling: Ruling, *, promote: bool, by: str) -> None:
    """Promote the ruling's challenger, or refuse it."""
    (rulings.promote if promote else rulings.refuse)(workspace, ruling, by)


def promote_version(
    workspace: Workspace,
    kind: str,
    ref: str | None,
    by: str,
    *,
    force: bool,
    approve: Callable[[Ruling], bool],
) -> tuple[int, bool]:
    """Make `ref`, or the challenger, the champion. Returns its number, and whether that is new.

    Unless `force` skips the gate, `approve` is shown its ruling and answers where it says "wait".
    """
    registry, ref = Registry(workspace, ModelKind(kind)), ref or CHALLENGER
    folder = registry.kind.bundled if ref == "bundled" else Path(ref)
    version = registry.get(ref) if is_registered(ref) else challenger.register(registry, folder)
    if CHAMPION in version.aliases:
        return version.number, False
    if force:
        rulings.make_champion(registry, version.number, by, "Promoted without the gate.")
        return version.number, True
    ruling = rulings.rule(registry, version)
    approved = approve(ruling)
    if ruling.outcome == "refuse":
        raise OmopmapError("The gate refuses it, so nothing was promoted. --force overrules it.")
    if ruling.outcome == "wait" and not approved:
        raise OmopmapError("Nothing was promoted. Answer yes, or give --yes.")
    rulings.make_champion(registry, version.number, by, ruling.reason, over=ruling.champion)
    return version.number, True


def roll_back(workspace: Workspace, kind: str, by: str) -> int:
    """Make the previous champion the champion again, and return its number."""
    return rulings.roll_back(Registry(workspace, ModelKind(kind)), by).number
