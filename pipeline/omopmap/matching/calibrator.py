"""Judging a steward's history with PoWareMatch."""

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

__all__ = ["BUNDLED", "Calibrator", "DecisionKind", "Evidence", "Judgement"]

SETTINGS = "calibrator.json"

GOOD_STANDING = 0.8
"""The mean probability of a steward's decisions from which they may overrule the matcher."""
_NEWCOMER = np.full(20, 0.9)
"""Counted into that mean, so that a steward starts in good standing."""


@dataclass(frozen=True)
class Judgement:
    """One value for each decision of a history."""

    probability: Floats
    """That the decision is right."""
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
        """Judge a steward's decisions, in the order made and without those since undone.

        One under the dispute threshold is disputed, unless a steward in good standing firmly
        overruled the matcher: that is what they are there for.
        """
        probability = self._runtime.estimate(history).right
        disputed = probability < self.dispute_threshold
        if np.append(probability, _NEWCOMER).mean() >= GOOD_STANDING:
            for t in np.flatnonzero(disputed).tolist():
                disputed[t] = not (history[t].overrules and _firm(history[t]))
        return Judgement(probability, disputed)


def _firm(decision: Evidence) -> bool:
    """Neither the steward nor anyone else doubts it."""
    sure = decision.confidence is None or decision.confidence > 0.5
    return sure and decision.agreeing == decision.others and decision.check is not False
