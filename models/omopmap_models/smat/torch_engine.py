"""Scoring with torch: on a GPU, and for a network that is still in training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from numpy.typing import NDArray

from omopmap_models.smat.engine import Floats
from omopmap_models.smat.network import Smat
from omopmap_models.smat.outline import Outline
from omopmap_models.smat.outputs import Outputs
from omopmap_models.smat.tokens import Ints, Text


@dataclass(frozen=True)
class TorchEngine:
    network: Smat

    def encode(self, texts: Sequence[Text]) -> Floats:
        with torch.no_grad():
            return self.network.eval().encode(texts).cpu().numpy()

    def relate(self, rows: Floats, outline: Outline[NDArray[Any]]) -> Floats:
        inputs = [torch.tensor(a).to(self.network.device) for a in (rows, *outline)]
        with torch.no_grad():
            return self.network.eval().relate(*inputs).cpu().numpy()

    def score(self, rows: Floats, group: Ints, fields: Floats, tables: Floats) -> Outputs[Floats]:
        inputs = [torch.tensor(a).to(self.network.device) for a in (rows, group, fields, tables)]
        with torch.no_grad():
            return Outputs(*(output.cpu().numpy() for output in self.network.eval()(*inputs)))
