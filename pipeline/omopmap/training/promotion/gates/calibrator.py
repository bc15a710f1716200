"""PoWareMatch's gate, on histories that neither calibrator was trained on."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from omopmap.matching.calibrator import Calibrator
from omopmap.store.workspace import Workspace
from omopmap.training.promotion.gates.comparison import Comparison
from omopmap.training.promotion.jobs.calibrator import identity, outcomes, seen_by
from omopmap.training.reviews import adjudicated_histories
from omopmap.training.stewards.measures import better, measure
from omopmap.training.stewards.simulation import population

LEAST_OUTCOMES = 50
"""The fewest held-out outcomes that can tell two calibrators apart."""
LARGE_LOSS = 0.5
"""The share by which log loss may grow on simulated stewards, who differ from a site's own."""
_SIMULATED, _REAL = "simulated stewards", "held-out histories"
_SEED = 1_000_003
"""A seed that no training uses, so that the simulated stewards are new to both models."""


def compare_calibrators(workspace: Workspace, champion: Path, challenger: Path) -> Comparison:
    seen = seen_by(champion) | seen_by(challenger)
    unseen = [h for h in adjudicated_histories(workspace) if identity(h) not in seen]
    sets = {_SIMULATED: list(population(30, np.random.default_rng(_SEED)))}
    if real := outcomes(*unseen) >= LEAST_OUTCOMES:
        sets[_REAL] = unseen
    before, after = (
        {name: measure(Calibrator(folder), histories) for name, histories in sets.items()}
        for folder in (champion, challenger)
    )
    objections = []
    if real and not better(after[_REAL], before[_REAL]):
        objections.append("It is not clearly better, or it disputes the wrong decisions.")
    if after[_SIMULATED].log_loss > (1 + LARGE_LOSS) * before[_SIMULATED].log_loss:
        objections.append(f"Its log loss on {_SIMULATED} grows by more than {LARGE_LOSS:.0%}.")
    main = _REAL if real else _SIMULATED
    return Comparison(
        {name: asdict(measures) for name, measures in before.items()},
        {name: asdict(measures) for name, measures in after.items()},
        objections,
        f"Log loss goes from {before[main].log_loss:.3f} to {after[main].log_loss:.3f} on {main}.",
        real,
    )
