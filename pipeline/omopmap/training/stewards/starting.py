"""The starting calibrator, which has seen simulated stewards only."""

from pathlib import Path

import numpy as np
import torch

from omopmap.progress import progress
from omopmap.training.stewards.folder import write_calibrator
from omopmap.training.stewards.simulation import population
from omopmap_models.powarematch.features import encode
from omopmap_models.powarematch.fitting import Example, fit
from omopmap_models.powarematch.network import PoWareMatch

DISPUTE_THRESHOLD = 0.75
"""Decisions below this are disputed. At 0.5, few errors of a 70% accurate steward would be."""


def simulated_batches(stewards: int, size: int, rng: np.random.Generator) -> list[list[Example]]:
    """Batches of histories that are about equally long, so that little is padding."""
    examples = [Example(encode(h.decisions), h.targets()) for h in population(stewards, rng)]
    examples.sort(key=lambda example: len(example.rows))
    return [examples[start : start + size] for start in range(0, stewards, size)]


def train_starting(out: Path, *, stewards: int = 16_000, epochs: int = 5, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    network = PoWareMatch()
    batches = simulated_batches(stewards, 32, rng)
    order = [batches[b] for _ in range(epochs) for b in rng.permutation(len(batches))]
    fit(network, progress(order, "Training the calibrator"), steps=len(order), rate=5e-3)
    trained_on = f"{stewards} simulated stewards"
    write_calibrator(network, out, dispute_threshold=DISPUTE_THRESHOLD, trained_on=trained_on)
