"""The ranker's weights: two small networks, and the calibration of their probabilities."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from omopmap.matching.perceptron import Perceptron, to_json

BUNDLED_RANKER = Path(__file__).with_name("ranker.json")


@dataclass(frozen=True)
class Ranker:
    """All that is learnt apart from the encoder."""

    pairs: Perceptron
    """Scores a code with a candidate."""
    answers: Perceptron
    """Shifts that score by the answers to the list's other codes."""
    slope: float = 1.0
    intercept: float = 0.0
    """These two calibrate a probability's logit."""

    def save(self, file: Path) -> None:
        file.write_text(to_json(self))


@cache
def load_ranker(file: Path = BUNDLED_RANKER) -> Ranker:
    """The ranker that `Ranker.save` wrote."""
    stored = json.loads(file.read_text())
    for name in ("pairs", "answers"):
        stored[name] = Perceptron.parse(stored[name])
    return Ranker(**stored)
