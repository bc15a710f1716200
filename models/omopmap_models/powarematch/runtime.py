"""Running a trained network without torch, from the graph that was exported with its weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from omopmap_models.powarematch.features import Evidence, Floats, encode

BUNDLED = Path(__file__).with_name("bundled")
WEIGHTS = "weights.safetensors"
GRAPH = "network.onnx"


@dataclass(frozen=True)
class Estimates:
    """One value for each decision of a history."""

    right: Floats
    """`Pr`: the probability that the decision is right."""
    precision: Floats
    """`P`: the estimated precision of the pairs accepted before it."""
    f_measure: Floats
    """`F`: the estimated F-measure of the pairs accepted before it."""


class Runtime:
    """An exported graph, on one thread. Several threads may share it."""

    def __init__(self, graph: bytes) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def estimate(self, history: Sequence[Evidence]) -> Estimates:
        if not history:
            return Estimates(*np.empty((3, 0), np.float32))
        [heads] = self._session.run(None, {"rows": encode(history)[:, None]})
        return Estimates(*heads[:, 0].T)
