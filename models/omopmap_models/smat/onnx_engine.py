"""Scoring with ONNX Runtime, on the graphs that `export` made."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from omopmap_models.smat.engine import Floats
from omopmap_models.smat.outputs import Outputs
from omopmap_models.smat.tokens import Ints, Text, Tokeniser

_BATCH = 24


def _session(graph: Path) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Idle threads would otherwise spin, on cores that the other graph or NumPy is waiting for.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class OnnxEngine:
    def __init__(self, tokeniser: Tokeniser, encode_graph: Path, score_graph: Path) -> None:
        self._tokeniser = tokeniser
        self._encoder, self._scorer = _session(encode_graph), _session(score_graph)

    def encode(self, texts: Sequence[Text]) -> Floats:
        positions, vectors = [], []
        for at, batch in self._tokeniser.batches(texts, _BATCH):
            positions.append(at)
            vectors += self._encoder.run(None, batch._asdict())
        return np.concatenate(vectors)[np.concatenate(positions).argsort()]

    def score(self, rows: Floats, group: Ints, fields: Floats, tables: Floats) -> Outputs[Floats]:
        inputs = {"rows": rows, "group": group, "fields": fields, "tables": tables}
        used = {entry.name: inputs[entry.name] for entry in self._scorer.get_inputs()}
        return Outputs(*self._scorer.run(None, used))
