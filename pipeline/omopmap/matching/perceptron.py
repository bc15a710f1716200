"""A small neural network over named features, which needs only numpy to run."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from omopmap.matching.scores import Floats


@dataclass(frozen=True)
class Perceptron:
    """A linear model plus one hidden layer, from named features to a logit."""

    features: list[str]
    linear: Any
    hidden: Any
    hidden_bias: Any
    output: Any

    @classmethod
    def parse(cls, stored: Mapping[str, Any]) -> Self:
        """Rebuild a network from its attributes, as they were saved in JSON."""
        features, *weights = stored.values()
        return cls(features, *(np.array(w, np.float32) for w in weights))

    def __call__(self, features: Mapping[str, Floats]) -> Floats:
        logits: Floats = self.apply(np.stack([features[name] for name in self.features], axis=-1))
        return logits

    def apply(self, inputs: Any) -> Any:
        """The logits of stacked features. It works alike on numpy's arrays and torch's tensors."""
        hidden = (inputs @ self.hidden + self.hidden_bias).clip(0)
        return inputs @ self.linear + hidden @ self.output


def to_json(weights: Any) -> str:
    """A dataclass that holds arrays, as JSON with four decimals."""
    return json.dumps(asdict(weights), default=lambda a: a.astype(float).round(4).tolist()) + "\n"
