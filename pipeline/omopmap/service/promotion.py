"""Retraining a workspace's models, and choosing which version of each is the champion.

The gate is the comparison of a challenger with the champion. It returns a `GateResult`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from omopmap.errors import OmopmapError
from omopmap.registry.kinds import ModelKind
from omopmap.registry.versions import CHALLENGER, CHAMPION, ModelVersion, Registry
from omopmap.service.models import is_registered
from omopmap.store.workspace import Workspace
from omopmap.training.promotion import challenger, gating
from omopmap.training.promotion.gating import GateResult

__all__ = [
    "GateResult",
    "ModelListing",
    "apply_gate_result",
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


def gate_challengers(workspace: Workspace, on_promoted: Callable[[], None]) -> list[GateResult]:
    """Promote or refuse each challenger that the gate can decide; return those that it cannot."""
    results = [result for kind in ModelKind if (result := gating.gate(workspace, kind))]
    for result in results:
        if result.outcome != "wait":
            apply_gate_result(workspace, result, promote=result.outcome == "promote", by="gate")
        if result.outcome == "promote":
            on_promoted()
    return [result for result in results if result.outcome == "wait"]


def apply_gate_result(workspace: Workspace, result: GateResult, *, promote: bool, by: str) -> None:
    """Promote the gated challenger, or refuse it."""
    (gating.promote if promote else gating.refuse)(workspace, result, by)


def promote_version(
    workspace: Workspace,
    kind: str,
    ref: str | None,
    by: str,
    *,
    force: bool,
    approve: Callable[[GateResult], bool],
) -> tuple[int, bool]:
    """Make `ref`, or the challenger, the champion. Returns its number, and whether that is new.

    Unless `force` skips the gate, `approve` is shown its result and answers where it says "wait".
    """
    registry, ref = Registry(workspace, ModelKind(kind)), ref or CHALLENGER
    folder = registry.kind.bundled if ref == "bundled" else Path(ref)
    version = registry.get(ref) if is_registered(ref) else challenger.register(registry, folder)
    if CHAMPION in version.aliases:
        return version.number, False
    if force:
        gating.make_champion(registry, version.number, by, "Promoted without the gate.")
        return version.number, True
    result = gating.run_gate(registry, version)
    approved = approve(result)
    if result.outcome == "refuse":
        raise OmopmapError("The gate refuses it, so nothing was promoted. --force overrules it.")
    if result.outcome == "wait" and not approved:
        raise OmopmapError("Nothing was promoted. Answer yes, or give --yes.")
    gating.make_champion(registry, version.number, by, result.reason, over=result.champion)
    return version.number, True


def roll_back(workspace: Workspace, kind: str, by: str) -> int:
    """Make the previous champion the champion again, and return its number."""
    return gating.roll_back(Registry(workspace, ModelKind(kind)), by).number
