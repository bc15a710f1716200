"""Teaching a calibrator a site's own stewards, from adjudications and check questions."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from omopmap.errors import OmopmapError
from omopmap.matching.calibrator import BUNDLED, Calibrator
from omopmap.training.stewards.histories import LabelledHistory
from omopmap_models.powarematch.features import encode
from omopmap_models.powarematch.runtime import WEIGHTS

LEAST_OUTCOMES = 200
LEAST_OF_EACH = 20
"""Retraining needs this many right decisions, and this many wrong ones."""
STEPS = 120
RATE = 2e-3
SIMULATED_WORTH = 500
"""The simulated stewards count for as much as this many real outcomes."""


def _outcomes(histories: Sequence[LabelledHistory]) -> list[bool]:
    return [right for history in histories for right in history.right if right is not None]


def enough(histories: Sequence[LabelledHistory]) -> bool:
    """Whether so many outcomes are known that retraining is worth trying."""
    outcomes = _outcomes(histories)
    rarer = min(outcomes.count(True), outcomes.count(False))
    return len(outcomes) >= LEAST_OUTCOMES and rarer >= LEAST_OF_EACH


def retrain(
    histories: Sequence[LabelledHistory],
    out: Path,
    *,
    start: Path = BUNDLED,
    seed: int = 0,
    report: Callable[[int, float], None] | None = None,
) -> None:
    """Fine-tune the calibrator in `start`, and write the result to `out`.

    Leads mostly rule on disputes, which say little about usual decisions. So batches of simulated
    stewards are mixed in, fewer as real outcomes grow.
    """
    # Imported late: these load torch, which checking whether training is due must not need.
    from omopmap.training.stewards.folder import write_calibrator
    from omopmap.training.stewards.starting import simulated_batches
    from omopmap_models.powarematch.fitting import Example, fit
    from omopmap_models.powarematch.weights import load_weights

    outcomes = len(_outcomes(histories))
    if not outcomes:
        raise OmopmapError(
            "No decision has been adjudicated or checked: there is nothing to learn."
        )
    threshold = Calibrator(start).dispute_threshold
    network = load_weights((start / WEIGHTS).read_bytes())
    rng = np.random.default_rng(seed)
    folds = (fold for history in histories for fold in history.folds())
    examples = (Example(encode(fold.decisions), fold.targets()) for fold in folds)
    real = [example for example in examples if not np.isnan(example.targets).all()]
    rehearsals = round(STEPS * SIMULATED_WORTH / (SIMULATED_WORTH + outcomes))
    batches = simulated_batches(4 * rehearsals, 4, rng)
    batches += [
        [real[i] for i in rng.permutation(len(real))[:8]] for _ in range(STEPS - rehearsals)
    ]
    shuffled = (batches[b] for b in rng.permutation(STEPS))
    fit(network, shuffled, steps=STEPS, rate=RATE, report=report)
    trained_on = f"simulated stewards, then {outcomes} adjudicated or checked decisions"
    write_calibrator(network, out, dispute_threshold=threshold, trained_on=trained_on)
