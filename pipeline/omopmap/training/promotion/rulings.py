"""The promotion stages: the gate's ruling, acting on it, and rolling back."""

from dataclasses import dataclass
from typing import Literal

from omopmap.errors import OmopmapError
from omopmap.registry.kinds import ModelKind
from omopmap.registry.versions import (
    CHALLENGER,
    CHAMPION,
    ModelVersion,
    Registry,
    VersionState,
)
from omopmap.store.workspace import Workspace
from omopmap.training.promotion.gates.calibrator import compare_calibrators
from omopmap.training.promotion.gates.comparison import Comparison
from omopmap.training.promotion.gates.matcher import compare_matchers
from omopmap.training.promotion.runs import run_of

GateOutcome = Literal["promote", "refuse", "wait"]

_GATES = {ModelKind.MATCHER: compare_matchers, ModelKind.CALIBRATOR: compare_calibrators}


@dataclass(frozen=True, slots=True)
class Ruling:
    """The gate's decision on a challenger, in plain values that one task can pass to the next."""

    kind: str
    challenger: int
    champion: int
    outcome: GateOutcome
    reason: str
    table: str
    """Both models' measures, in Markdown."""


def gate(workspace: Workspace, kind: str) -> Ruling | None:
    """Rule on the challenger, if there is one. No alias but a stale `challenger` is changed."""
    registry = Registry(workspace, ModelKind(kind))
    if not (registry.started and (challenger := registry.find(CHALLENGER))):
        return None
    if CHAMPION in challenger.aliases:  # As a promotion in MLflow's UI leaves it.
        registry.withdraw(challenger)
        return None
    ruling = rule(registry, challenger)
    with registry.locked():
        if ruling.outcome == "wait" and registry.get(challenger.number).aliases == (CHALLENGER,):
            registry.record(challenger, VersionState.WAITING, "gate", ruling.reason)
    return ruling


def rule(registry: Registry, challenger: ModelVersion) -> Ruling:
    """Measure any version against the champion, and log the evidence to the run that made it."""
    workspace, champion = registry.workspace, registry.get(CHAMPION)
    folders = registry.folder(champion), registry.folder(challenger)
    comparison = _GATES[registry.kind](workspace, *folders)
    outcome, why = decide(comparison, always_ask=workspace.settings.always_approve)
    reason, table = f"{comparison.summary} {why}", comparison.table()
    if run := run_of(registry, challenger):
        run.log_measures(comparison.metrics(), step=champion.number)
        run.log_text(f"gate/against-{champion.number}.md", f"{reason}\n\n{table}\n")
        run.log_figure(f"gate/against-{champion.number}.png", comparison.figure())
    return Ruling(registry.kind.value, challenger.number, champion.number, outcome, reason, table)


def decide(comparison: Comparison, *, always_ask: bool) -> tuple[GateOutcome, str]:
    if comparison.objections:
        return "refuse", " ".join(comparison.objections)
    if not comparison.real:
        return "wait", "There is too little real data that neither model saw, so a person decides."
    if always_ask:
        return "wait", "It passes the gate, and OMOPMAP_APPROVAL asks for a person."
    return "promote", "It passes the gate."


def promote(workspace: Workspace, ruling: Ruling, by: str) -> None:
    """Make the ruling's challenger the champion, unless an alias has moved since."""
    if ruling.outcome == "refuse":
        raise OmopmapError(f"The gate refused version {ruling.challenger}. {ruling.reason}")
    registry = Registry(workspace, ModelKind(ruling.kind))
    make_champion(
        registry, ruling.challenger, by, ruling.reason, over=ruling.champion, as_challenger=True
    )


def refuse(workspace: Workspace, ruling: Ruling, by: str) -> None:
    """Mark the challenger as refused, unless it has been replaced. It stays in the registry."""
    registry = Registry(workspace, ModelKind(ruling.kind))
    with registry.locked():
        version = registry.get(ruling.challenger)
        if CHALLENGER in version.aliases and CHAMPION not in version.aliases:
            registry.record(version, VersionState.REFUSED, by, ruling.reason)
        registry.withdraw(version)


def make_champion(
    registry: Registry,
    number: int,
    by: str,
    reason: str,
    *,
    over: int | None = None,
    as_challenger: bool = False,
) -> None:
    """Make a version the champion. Calling it again finishes an interrupted promotion.

    It is refused if `over` is given and is no longer the champion, or if `as_challenger` is set
    and the version is no longer the challenger.
    """
    with registry.locked():
        version, champion = registry.get(number), registry.find(CHAMPION)
        history = registry.champions()
        if CHAMPION not in version.aliases:
            moved = over is not None and (not champion or champion.number != over)
            if moved or (as_challenger and CHALLENGER not in version.aliases):
                raise OmopmapError(
                    f"Version {number} was not promoted: the champion or the challenger changed "
                    f"after it was measured. `omopmap promote {number}` measures it again."
                )
            registry.folder(version)  # A damaged model never becomes the champion.
            if champion and history[-1:] != [champion.number]:  # It was made so in MLflow's UI.
                registry.set_champions(history := [*history, champion.number])
            registry.point(CHAMPION, version)
        if history[-1:] != [number]:
            registry.record(version, VersionState.PROMOTED, by, reason)
            registry.set_champions([*history, number])
        registry.withdraw(version)


def roll_back(registry: Registry, by: str) -> ModelVersion:
    """Go back to the champion before this one. Each further call goes one further back."""
    nothing = OmopmapError(f"The {registry.kind} has no earlier champion to go back to.")
    if not registry.started:
        raise nothing
    with registry.locked():
        champion, kept = registry.find(CHAMPION), {v.number: v for v in registry.versions()}
        history = [number for number in registry.champions() if number in kept]
        while history and champion and history[-1] == champion.number:
            history.pop()
        if not history:
            raise nothing
        earlier = kept[history[-1]]
        registry.folder(earlier)
        if champion:
            registry.withdraw(champion)
            reason = f"Version {earlier.number} is the champion again."
            registry.record(champion, VersionState.ROLLED_BACK, by, reason)
        registry.point(CHAMPION, earlier)
        registry.set_champions(history)
    return earlier
