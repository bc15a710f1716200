"""Simulated cards: what a roughly calibrated matcher shows, and what is true."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

ANSWERS = 30


@dataclass(frozen=True)
class Cards:
    """Each card's answers are ranked, the matcher's favourite first."""

    probability: NDArray[np.float64]
    """(cards, ANSWERS)."""
    truth: NDArray[np.intp]
    """(cards,): the rank of the right answer."""
    nothing: NDArray[np.intp]
    """(cards,): the rank of "maps to nothing"."""
    companion: NDArray[np.float64]
    """(cards,): the chance that a right field has a second, as `_date` has `_datetime`."""


def pick(weights: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.intp]:
    """A position in each row, drawn in proportion to `weights`."""
    drawn: NDArray[np.intp] = (weights / rng.exponential(size=weights.shape)).argmax(axis=1)
    return drawn


def deal(count: int, rng: np.random.Generator) -> Cards:
    """Simulate one source's cards. The top answer is right about half the time.

    A matcher that is calibrated over many sources is still overconfident on some and underconfident
    on others. On a few it fails: the right answer often has a very low score.
    """
    sharpness = rng.lognormal(rng.normal(1.07, 0.45), rng.uniform(0.3, 0.7), (count, 1))
    logits = -np.sort(rng.normal(size=(count, ANSWERS)), axis=1) * sharpness.clip(max=15)
    probability = np.exp(logits - logits[:, :1])
    probability /= probability.sum(axis=1, keepdims=True)
    chance = probability ** rng.lognormal(0, 0.15)
    chance[:, 0] *= rng.lognormal(0.03, 0.35)
    lost = rng.random(count) < rng.beta(0.4, 8)
    truth = np.where(lost, rng.integers(2, ANSWERS, size=count), pick(chance, rng))
    nothing = pick(probability ** rng.uniform(0.3, 1), rng)
    companion = rng.beta(1.5, 1.5, count) * (rng.random(count) < rng.uniform(0, 0.7))
    return Cards(probability, truth, nothing, companion)
