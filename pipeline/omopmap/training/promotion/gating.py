"""Running the promotion gate, acting on its result, and rolling back."""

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
class GateResult:
    """The gate's decision on a challenger, in plain values that one task can pass to the next."""

    kind: str
    challenger: int
    champion: int
    outcome: GateOutcome
    reason: str
    table: str
    """Both models' measures, in Markdown."""


def gate(workspace: Workspace, kind: str) -> GateResult | None:
    """Run the gate on the challenger; None if there is no challenger.

    This promotes nothing. It only removes the `challenger` alias from a version that is already the
    champion.
    """
    registry = Registry(workspace, ModelKind(kind))
    if not (registry.started and (challenger := registry.find(CHALLENGER))):
        return None
    if CHAMPION in challenger.aliases:  # It was promoted by hand, in MLflow's UI.
        registry.withdraw(challenger)
        return None
    result = run_gate(registry, challenger)
    with registry.locked():
        if result.outcome == "wait" and registry.get(challenger.number).aliases == (CHALLENGER,):
            registry.record(challenger, VersionState.WAITING, "gate", result.reason)
    return result


def run_gate(registry: Registry, challenger: ModelVersion) -> GateResult:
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
    return GateResult(
        registry.kind.value, challenger.number, champion.number, outcome, reason, table
    )


def decide(comparison: Comparison, *, always_ask: bool) -> tuple[GateOutcome, str]:
    if comparison.objections:
        return "refuse", " ".join(comparison.objections)
    if not comparison.real:
        return "wait", "There is too little real data that neither model saw, so a person decides."
    if always_ask:
        return "wait", "It passes the gate, and OMOPMAP_APPROVAL asks for a person."
    return "promote", "It passes the gate."


def promote(workspace: Workspace, result: GateResult, by: str) -> None:
    """Make the gated challenger the champion, unless an alias has moved since the gate ran."""
    if result.outcome == "refuse":
        raise OmopmapError(f"The gate refused version {result.challenger}. {result.reason}")
    registry = Registry(workspace, ModelKind(result.kind))
    make_champion(
        registry, result.challenger, by, result.reason, over=result.champion, as_challenger=True
    )


def refuse(workspace: Workspace, result: GateResult, by: str) -> None:
    """Mark the challenger as refused, unless it has been replaced. It stays in the registry."""
    registry = Registry(workspace, ModelKind(result.kind))
    with registry.locked():
        version = registry.get(result.challenger)
        if CHALLENGER in version.aliases and CHAMPION not in version.aliases:
            registry.record(version, VersionState.REFUSED, by, result.reason)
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
            # Raises if the model is damaged, before it can become champion.
            registry.folder(version)
            # The champion was set in MLflow's UI, so the history lacks it.
            if champion and history[-1:] != [champion.number]:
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
