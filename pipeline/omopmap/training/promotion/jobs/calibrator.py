"""PoWareMatch's training: the histories that adjudications and check questions have labelled."""

import json
import logging
from collections.abc import Callable, Collection, Sequence
from math import floor, log
from pathlib import Path

from omopmap.files import write_atomically
from omopmap.hashing import digest
from omopmap.matching.calibrator import SETTINGS
from omopmap.store.workspace import Workspace
from omopmap.training.promotion.jobs.job import Job
from omopmap.training.reviews import adjudicated_histories
from omopmap.training.stewards.histories import LabelledHistory

GROWTH = 1.25
"""Training is due again each time the number of known outcomes grows by this factor."""
_HELD_SHARE = 0.25
_SEED = 0

_log = logging.getLogger(__name__)


def identity(history: LabelledHistory) -> str:
    """Return an id for a history that stays the same as it grows, and names no steward."""
    first = history.decisions[0]
    return digest(first.verdict.value, first.score, first.seconds)


def outcomes(*histories: LabelledHistory) -> int:
    return sum(right is not None for history in histories for right in history.right)


def seen_by(calibrator: Path) -> set[str]:
    """The ids of the histories that a calibrator, or any that it was trained from, has seen."""
    return set(json.loads((calibrator / SETTINGS).read_bytes()).get("histories", ()))


def hold_out(histories: Sequence[LabelledHistory], seen: Collection[str]) -> list[LabelledHistory]:
    """Choose unseen histories for the gate: about a quarter of the outcomes, at most half."""
    total = outcomes(*histories)
    held: list[LabelledHistory] = []
    for history in sorted(histories, key=identity):
        wanted = outcomes(*held) < _HELD_SHARE * total and identity(history) not in seen
        if wanted and outcomes(history) and outcomes(*held, history) <= total / 2:
            held.append(history)
    return held


def calibrator_job(workspace: Workspace, champion: Path) -> Job | None:
    """Prepare the calibrator's training; None while too few outcomes are known."""
    histories = adjudicated_histories(workspace)
    if not outcomes(*histories):
        return None
    from omopmap.training.stewards import retraining

    if not retraining.enough(histories):
        return None
    seen = seen_by(champion)
    held = set(map(identity, hold_out(histories, seen)))
    taught = [history for history in histories if identity(history) not in held]

    def fit(out: Path, checkpoint: Path, report: Callable[[int, float], None]) -> None:
        """Retrain. It takes only seconds, so no checkpoint is kept."""
        _log.info(
            "Training the calibrator on %d histories; %d are held out", len(taught), len(held)
        )
        retraining.retrain(taught, out, start=champion, seed=_SEED, report=report)
        settings = json.loads((out / SETTINGS).read_bytes())
        settings["histories"] = sorted(seen | set(map(identity, taught)))
        write_atomically({out / SETTINGS: json.dumps(settings, indent=2).encode()})

    level = floor(log(outcomes(*histories) / retraining.LEAST_OUTCOMES, GROWTH))
    return Job(
        f"outcomes-{retraining.LEAST_OUTCOMES * GROWTH**level:.0f}",
        {"steps": retraining.STEPS, "rate": retraining.RATE, "seed": _SEED},
        [_entry(h, "gate" if identity(h) in held else "train") for h in histories],
        fit,
    )


def _entry(history: LabelledHistory, use: str) -> dict[str, object]:
    size = outcomes(history)
    return {"history": identity(history), "use": use, "labels": size, "hash": digest(history)}
