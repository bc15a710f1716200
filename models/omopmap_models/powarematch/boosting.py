"""Recall boosting: adding the matcher's pairs where no person has decided."""

from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from omopmap_models.powarematch.features import Floats

Mask = NDArray[np.bool_]


class BoostRule(StrEnum):
    UNIFORM = "uniform"
    """A score of at least `theta`."""
    MAX_DELTA_ROW = "max_delta_row"
    """Any score in a row with no kept pair; elsewhere more than `1 - theta`."""
    MAX_DELTA_COLUMN = "max_delta_column"
    """The same, by column."""
    DOMINANTS = "dominants"
    """Any score where neither row nor column has a kept pair; elsewhere more than `1 - theta`."""


def boost(scores: Floats, kept: Mask, ruled: Mask, rule: BoostRule, theta: float) -> Mask:
    """Return a mask of the pairs to add to `kept`. Pairs that a person `ruled` on never are."""
    row, column = kept.any(axis=1, keepdims=True), kept.any(axis=0, keepdims=True)
    match rule:
        case BoostRule.UNIFORM:
            passes = scores >= theta
        case BoostRule.MAX_DELTA_ROW:
            passes = ~row | (scores > 1 - theta)
        case BoostRule.MAX_DELTA_COLUMN:
            passes = ~column | (scores > 1 - theta)
        case BoostRule.DOMINANTS:
            passes = ~(row | column) | (scores > 1 - theta)
    added: Mask = passes & ~kept & ~ruled
    return added
