"""A history as the network reads it: one row of numbers for each decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

DECISION_WIDTH = 19
"""How many leading columns describe the decision. The rest summarise the whole history."""
RECORD_WIDTH = 16

_STRENGTHS = (0, 0.4, 0.7, 0.9, 1)


class DecisionKind(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"
    NO_MATCH = "no_match"


@dataclass(frozen=True, slots=True)
class Evidence:
    """What is known of one decision. None stands for missing, and is masked."""

    verdict: DecisionKind
    score: float
    """The matcher's earlier probability of the pair or, for a no-match, of having no pair."""
    rival: float | None = None
    """The matcher's highest probability among the answers that the steward did not take."""
    confidence: float | None = None
    """As the steward stated it, from 0 to 1."""
    seconds: float | None = None
    agreeing: int = 0
    """How many of `others` decided the same."""
    others: int = 0
    """How many other stewards ruled on the column."""
    check: bool | None = None
    """For a check question, whether the answer was right."""
    further: bool = False
    """Whether it is an extra accept on a card, after the accept of the likeliest pair."""

    @property
    def overrules(self) -> bool:
        """Whether it rejects a candidate, or takes an answer that the matcher liked less."""
        return self.verdict == DecisionKind.REJECT or self.score < (self.rival or 0)


def encode(history: Sequence[Evidence]) -> Floats:
    """Encode a non-empty history as an array of (decisions, DECISION_WIDTH + RECORD_WIDTH)."""

    def column(name: str) -> Floats:
        return np.array(list(map(attrgetter(name), history)), np.float32)

    codes = {verdict: i for i, verdict in enumerate(DecisionKind)}
    kind = np.array([codes[decision.verdict] for decision in history])
    rejects = kind == codes[DecisionKind.REJECT]
    support = np.where(rejects, 1 - column("score"), column("score"))
    rival = np.where(rejects, np.nan, column("rival"))
    confidence = 2 * column("confidence").clip(0, 1) - 1
    time = np.log1p(column("seconds").clip(0, 600)) - 2.5
    others = column("others")
    consensus: Floats = np.where(others > 0, column("agreeing") / others.clip(min=1), np.nan)
    further = column("further") > 0
    decision = [
        further,
        *(kind == code for code in codes.values()),
        2 * support - 1,
        _log_odds(support),
        np.sign(support - rival),
        *_masked(_log_odds(rival)),
        *_masked(confidence),
        2 * _centred(confidence),
        *_masked(time),
        _centred(time),
        *_masked(2 * consensus - 1),
        np.log1p(others.clip(0, 5)),
        np.arange(len(history)) / len(history),
    ]
    rows = np.empty((len(history), DECISION_WIDTH + RECORD_WIDTH), np.float32)
    rows[:, :DECISION_WIDTH] = np.nan_to_num(np.array(decision, np.float32)).T
    tested = support, rival, consensus, column("check")
    rows[:, DECISION_WIDTH:] = _record(*(values[~further] for values in tested))
    return rows


def _record(support: Floats, rival: Floats, consensus: Floats, check: Floats) -> list[float]:
    """Summarise a steward's history in 16 numbers: eight deviations, then each one's weight.

    Each deviation is from a steward who is always right, and its weight grows with the number of
    decisions behind it. The eight are:

    1-4. How much more often they take the matcher's top answer than its probability predicts, in
    four bands of that probability. Too often suggests copying; too seldom, carelessness.

    5-6. How often they take an answer scored under 0.02, when the top answer is weak and when it is
    strong. Doing so often suggests that the matcher, not the steward, fails on this source.

    7-8. How often they disagree with other stewards, and how often they fail check questions.
    """
    favourite = np.maximum(support, rival)
    excess: Floats = (support >= rival).astype(np.float32) - favourite
    far = -(support < 0.02).astype(np.float32)
    tests = [
        *(excess[(low < favourite) & (favourite <= high)] for low, high in pairwise(_STRENGTHS)),
        far[favourite <= 0.7],
        far[favourite > 0.7],
        consensus[~np.isnan(consensus)] - 1,
        check[~np.isnan(check)] - 1,
    ]
    shortfalls = [8 * float(test.sum()) / (len(test) + 15) for test in tests]
    return shortfalls + [2 * len(test) / (len(test) + 30) for test in tests]


def _log_odds(probability: Floats) -> Floats:
    clipped = probability.clip(0.005, 0.995)
    odds: Floats = np.log(clipped / (1 - clipped)) / 2
    return odds


def _masked(values: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    return values, ~np.isnan(values)


def _centred(values: Floats) -> Floats:
    """How each value differs from the steward's usual one."""
    usual = float(np.nansum(values)) / max(1, int(np.count_nonzero(~np.isnan(values))))
    return values - usual
