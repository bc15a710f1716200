"""A list's habits, such as ingredient or product: a small model fitted to its answers so far."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from omopmap.coding.shortlists import Slots
from omopmap.matching.arrays import Ints, log_softmax
from omopmap.matching.scores import Floats

_TRAITS = 1 << 16
_STEPS, _RATE, _PENALTY = 20, 0.5, 1.0


@dataclass(frozen=True)
class ListHabits:
    """Weights that are added to the ranker's logits, for traits and for leanings."""

    traits: Floats
    leanings: Floats

    @classmethod
    def fit(cls, slots: Slots, rows: Ints, chosen: NDArray[np.bool_]) -> Self:
        """Fit a penalised softmax regression, by Adagrad, to the slots `chosen` in `rows`."""
        traits, leanings = _inputs(slots, rows)
        weights = np.zeros(_TRAITS + leanings.shape[-1], np.float32)
        habits, squares = cls(weights[:_TRAITS], weights[_TRAITS:]), np.ones_like(weights)
        for _ in range(_STEPS):
            logits = slots.logits[rows] + habits._shift(traits, leanings)
            error = np.exp(log_softmax(logits)) - np.exp(log_softmax(logits - 60 * ~chosen))
            by_trait = np.bincount(traits.ravel(), error.repeat(traits.shape[-1]), _TRAITS)
            by_trait[0] = 0  # Padding.
            gradient = np.append(by_trait, np.einsum("nk,nkf->f", error, leanings))
            gradient += _PENALTY * weights
            squares += gradient**2
            weights -= _RATE * gradient / np.sqrt(squares)
        return habits

    def shift(self, slots: Slots, rows: Ints) -> Floats:
        """What the habits add to the logits of `rows`."""
        return self._shift(*_inputs(slots, rows))

    def _shift(self, traits: NDArray[np.uint16], leanings: Floats) -> Floats:
        return np.asarray(self.traits[traits].sum(axis=-1) + leanings @ self.leanings)


def _inputs(slots: Slots, rows: Ints) -> tuple[NDArray[np.uint16], Floats]:
    """Each trait counts alone, and again with the code's context: `blood` may mean serum here."""
    traits = slots.traits[rows]
    in_context = (traits ^ slots.contexts[rows, None, None]) * (traits > 0)
    return np.concatenate([traits, in_context], axis=-1), slots.leanings[rows].astype(np.float32)
