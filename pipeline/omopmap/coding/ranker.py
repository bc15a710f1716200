"""The ranker's weights: two small networks, and the calibration of their probabilities."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from omopmap.matching.scores import Floats

BUNDLED_RANKER = Path(__file__).with_name("ranker.json")


@dataclass(frozen=True)
class Perceptron:
    """A linear model plus one hidden layer, from named features to a logit."""

    features: list[str]
    linear: Any
    hidden: Any
    hidden_bias: Any
    output: Any

    def __call__(self, features: Mapping[str, Floats]) -> Floats:
        logits: Floats = self.apply(np.stack([features[name] for name in self.features], axis=-1))
        return logits

    def apply(self, inputs: Any) -> Any:
        """The logits of stacked features. It works alike on numpy's arrays and torch's tensors."""
        hidden = (inputs @ self.hidden + self.hidden_bias).clip(0)
        return inputs @ self.linear + hidden @ self.output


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
        content = json.dumps(asdict(self), default=lambda a: a.astype(float).round(4).tolist())
        file.write_text(content + "\n")


@cache
def load_ranker(file: Path = BUNDLED_RANKER) -> Ranker:
    """The ranker that `Ranker.save` wrote."""
    stored = json.loads(file.read_text())
    for name in ("pairs", "answers"):
        features, *weights = stored[name].values()
        stored[name] = Perceptron(features, *(np.array(w, np.float32) for w in weights))
    return Ranker(**stored)
