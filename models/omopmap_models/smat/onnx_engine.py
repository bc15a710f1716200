"""Scoring with ONNX Runtime, on the graphs that `export` made."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from omopmap_models.sessions import open_session
from omopmap_models.smat.config import Config
from omopmap_models.smat.engine import Floats
from omopmap_models.smat.graphs import Arrays, Graphs
from omopmap_models.smat.hub import encoder_folder
from omopmap_models.smat.outline import Outline
from omopmap_models.smat.outputs import Outputs
from omopmap_models.smat.tokens import Ints, Text, Tokeniser

_BATCH = 24


class OnnxEngine:
    def __init__(self, config: Config, graphs: Graphs, weights: Arrays) -> None:
        self._tokeniser = Tokeniser(encoder_folder(config.encoder) / "tokenizer.json", config)
        weights = {name: array.astype(np.float32, copy=False) for name, array in weights.items()}
        self._encoder = open_session(graphs.encode, weights)
        self._scorer = open_session(graphs.score, weights)
        self._relater = (
            open_session(graphs.relate, weights, keep_memory=False) if graphs.relate else None
        )

    def encode(self, texts: Sequence[Text]) -> Floats:
        positions, vectors = [], []
        for at, batch in self._tokeniser.batches(texts, _BATCH):
            positions.append(at)
            vectors += self._encoder.run(None, batch._asdict())
        return np.concatenate(vectors)[np.concatenate(positions).argsort()]

    def relate(self, rows: Floats, outline: Outline[NDArray[Any]]) -> Floats:
        if self._relater is None:
            return rows
        related: Floats = self._relater.run(None, {"rows": rows, **outline._asdict()})[0]
        return related

    def score(self, rows: Floats, group: Ints, fields: Floats, tables: Floats) -> Outputs[Floats]:
        inputs = {"rows": rows, "group": group, "fields": fields, "tables": tables}
        used = {entry.name: inputs[entry.name] for entry in self._scorer.get_inputs()}
        return Outputs(*self._scorer.run(None, used))
