"""The promotion stages: the gate's ruling, acting on it, and rolling back."""

from dataclasses import dataclass
from typing import Literal

from omopmap.errors import OmopmapError
from omopmap.store.workspace import Workspace
from omopmap.training.registry.gates.calibrator import compare_calibrators
from omopmap.training.registry.gates.comparison import Comparison
from omopmap.training.registry.gates.matcher import compare_matchers
from omopmap.training.registry.kinds import Kind
from omopmap.training.registry.runs import run_of
from omopmap.training.registry.versions import CHALLENGER, CHAMPION, Registry, State, Version

Outcome = Literal["promote", "refuse", "wait"]

_GATES = {Kind.MATCHER: compare_matchers, Kind.CALIBRATOR: compare_calibrators}


@dataclass(frozen=True, slots=True)
class Ruling:
    """Plain values, which one task can pass to the next."""

    kind: str
    challenger: int
    champion: int
    outcome: Outcome
    reason: str
    table: str
    """Both models' measures, in Markdown."""


def gate(workspace: Workspace, kind: str) -> Ruling | None:
    """Rule on the challenger, if there is one. No alias but a stale `challenger` is changed."""
    registry = Registry(workspace, Kind(kind))
    if not (registry.started and (challenger := registry.find(CHALLENGER))):
        return None
    if CHAMPION in challenger.aliases:  # As a promotion in MLflow's UI leaves it.
        registry.withdraw(challenger)
        return None
    ruling = rule(registry, challenger)
    with registry.alone():
        if ruling.outcome == "wait" and registry.get(challenger.number).aliases == (CHALLENGER,):
            registry.record(challenger, State.WAITING, "gate", ruling.reason)
    return ruling


def rule(registry: Registry, challenger: Version) -> Ruling:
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


def decide(comparison: Comparison, *, always_ask: bool) -> tuple[Outcome, str]:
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
    registry = Registry(workspace, Kind(ruling.kind))
    crown(registry, ruling.challenger, by, ruling.reason, over=ruling.champion, as_challenger=True)


def refuse(workspace: Workspace, ruling: Ruling, by: str) -> None:
    """The version stays in the registry. One that is no longer the challenger is left as it is."""
    registry = Registry(workspace, Kind(ruling.kind))
    with registry.alone():
        version = registry.get(ruling.challenger)
        if CHALLENGER in version.aliases and CHAMPION not in version.aliases:
            registry.record(version, State.REFUSED, by, ruling.reason)
        registry.withdraw(version)


def crown(
    registry: Registry,
    number: int,
    by: str,
    reason: str,
    *,
    over: int | None = None,
    as_challenger: bool = False,
) -> None:
    """Make a version the champion: only `over` that one, and only `as_challenger`, if given.

    Done again, it finishes what an interruption left.
    """
    with registry.alone():
        version, champion = registry.get(number), registry.find(CHAMPION)
        line = registry.champions()
        if CHAMPION not in version.aliases:
            moved = over is not None and (not champion or champion.number != over)
            if moved or (as_challenger and CHALLENGER not in version.aliases):
                raise OmopmapError(
                    f"Version {number} was not promoted: the champion or the challenger changed "
                    f"after it was measured. `omopmap promote {number}` measures it again."
                )
            registry.folder(version)  # A damaged model never becomes the champion.
            if champion and line[-1:] != [champion.number]:  # It was made so in MLflow's UI.
                registry.set_champions(line := [*line, champion.number])
            registry.point(CHAMPION, version)
        if line[-1:] != [number]:
            registry.record(version, State.PROMOTED, by, reason)
            registry.set_champions([*line, number])
        registry.withdraw(version)


def roll_back(registry: Registry, by: str) -> Version:
    """Go back to the champion before this one. Each further call goes one further back."""
    nothing = OmopmapError(f"The {registry.kind} has no earlier champion to go back to.")
    if not registry.started:
        raise nothing
    with registry.alone():
        champion, kept = registry.find(CHAMPION), {v.number: v for v in registry.versions()}
        line = [number for number in registry.champions() if number in kept]
        while line and champion and line[-1] == champion.number:
            line.pop()
        if not line:
            raise nothing
        earlier = kept[line[-1]]
        registry.folder(earlier)
        if champion:
            registry.withdraw(champion)
            reason = f"Version {earlier.number} is the champion again."
            registry.record(champion, State.ROLLED_BACK, by, reason)
        registry.point(CHAMPION, earlier)
        registry.set_champions(line)
    return earlier
