"""How well a calibrator judges histories that it was not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from omopmap.errors import OmopmapError
from omopmap.matching.calibrator import Calibrator
from omopmap.training.stewards.histories import LabelledHistory

LEAST_GAIN = 0.01
"""The share by which a challenger must lower the log loss."""
DISPUTE_SLACK = 0.05


@dataclass(frozen=True, slots=True)
class Measures:
    """A calibrator's measures on decisions with known outcomes. A share of nothing is 0."""

    labelled: int
    log_loss: float
    brier: float
    right_disputed: float
    """The share of right decisions that it disputes."""
    wrong_disputed: float


def measure(calibrator: Calibrator, histories: Sequence[LabelledHistory]) -> Measures:
    """Measure a calibrator. Each check question is judged with its own outcome hidden."""
    rows = []
    for fold in (fold for history in histories for fold in history.folds()):
        judgement = calibrator.judge(fold.decisions)
        judged = zip(fold.right, judgement.probability, judgement.disputed, strict=True)
        rows += [row for row in judged if row[0] is not None]
    if not rows:
        raise OmopmapError(
            "No decision has been adjudicated or checked: there is nothing to measure."
        )
    right, probability, disputed = np.array(rows, float).T
    likelihood = np.where(right, probability, 1 - probability).clip(min=1e-6)
    return Measures(
        labelled=len(rows),
        log_loss=float(-np.log(likelihood).mean()),
        brier=float(((probability - right) ** 2).mean()),
        right_disputed=float(disputed @ right / max(1, right.sum())),
        wrong_disputed=float(disputed @ (1 - right) / max(1, (1 - right).sum())),
    )


def better(challenger: Measures, champion: Measures) -> bool:
    """Whether the log loss is clearly lower, while disputes find wrong decisions about as well."""

    def separation(measures: Measures) -> float:
        return measures.wrong_disputed - measures.right_disputed

    return (
        challenger.log_loss < (1 - LEAST_GAIN) * champion.log_loss
        and separation(challenger) >= separation(champion) - DISPUTE_SLACK
    )
