"""The calibrator: it estimates, with PoWareMatch, how likely each decision is to be right."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from omopmap.errors import OmopmapError
from omopmap_models.powarematch.boosting import Mask
from omopmap_models.powarematch.features import DecisionKind, Evidence, Floats
from omopmap_models.powarematch.runtime import BUNDLED, GRAPH, Runtime

__all__ = ["BUNDLED", "Calibrator", "DecisionKind", "Evidence", "Judgement", "in_good_standing"]

SETTINGS = "calibrator.json"

SCREEN_THRESHOLD = 0.6
"""The dispute threshold for a row of a table screen. Chosen on the validation sources."""
GOOD_STANDING = 0.8
"""The mean probability of being right that a steward needs in order to overrule the matcher."""
_NEWCOMER = np.full(20, 0.9)
"""Imaginary past decisions added to that mean, so that a new steward starts in good standing."""


@dataclass(frozen=True)
class Judgement:
    """The calibrator's output for a steward's history. Each array has one value per decision."""

    probability: Floats
    """The probability that the decision is right."""
    disputed: Mask
    """Whether it should go to a second steward or a lead."""


class Calibrator:
    """A calibrator's folder, ready to judge. Several threads may share it."""

    def __init__(self, folder: Path = BUNDLED) -> None:
        self.folder = folder
        try:
            self._graph = (folder / GRAPH).read_bytes()
            settings = json.loads((folder / SETTINGS).read_bytes())
            self.dispute_threshold = float(settings["dispute_threshold"])
            intact = hashlib.sha256(self._graph).hexdigest() == settings["graph_sha256"]
        except (OSError, ValueError, KeyError, TypeError):
            intact = False
        if not intact:
            raise OmopmapError(
                f"The calibrator in {folder} is missing or damaged. Restore that folder, roll back"
                " to another version, or reinstall omopmap if it is the bundled one."
            )
        self.version: str = settings["graph_sha256"][:12]

    @cached_property
    def _runtime(self) -> Runtime:
        return Runtime(self._graph)

    def judge(self, history: Sequence[Evidence]) -> Judgement:
        """Judge a steward's decisions, given in order and without those that were undone.

        A decision below the dispute threshold is disputed, unless a steward in good standing firmly
        overruled the matcher. Correcting the matcher is a steward's job. For the same reason, a
        firm decision with no time or confidence must be below `SCREEN_THRESHOLD` too.
        """
        probability = self._runtime.estimate(history).right
        disputed, trusted = probability < self.dispute_threshold, in_good_standing(probability)
        for t in np.flatnonzero(disputed).tolist():
            decision = history[t]
            on_screen = decision.seconds is None and decision.confidence is None
            slight = on_screen and probability[t] >= SCREEN_THRESHOLD
            disputed[t] = not (_firm(decision) and (slight or (trusted and decision.overrules)))
        return Judgement(probability, disputed)


def in_good_standing(chances: Sequence[float] | Floats) -> bool:
    """Whether a steward is mostly right, given the chance that each of their decisions is."""
    return bool(np.append(chances, _NEWCOMER).mean() >= GOOD_STANDING)


def _firm(decision: Evidence) -> bool:
    """Whether the steward was confident, no one disagreed, and it failed no check question."""
    sure = decision.confidence is None or decision.confidence > 0.5
    return sure and decision.agreeing == decision.others and decision.check is not False
