"""The torch network as ONNX graphs, which score without torch."""

import torch
from torch import Tensor, nn

from omopmap_models.smat.graphs import Graphs, pretrained_weights
from omopmap_models.smat.network import Smat
from omopmap_models.smat.outputs import Outputs
from omopmap_models.smat.tokens import Batch, Text
from omopmap_models.tracing import trace, without_weights


class _Encode(nn.Module):
    """Makes `Smat.encode_batch` the method that the tracer follows."""

    def __init__(self, network: Smat) -> None:
        super().__init__()
        self.network = network

    def forward(self, tokens: Tensor, name_length: Tensor, length: Tensor) -> Tensor:
        return self.network.encode_batch(tokens, name_length, length)


def export(network: Smat) -> Graphs:
    """The graphs of a network that is on the CPU, for inputs of any size."""
    texts = [Text("a", "b c d"), Text("e f", "g"), Text("h", "")]
    _, batch = next(network.tokeniser.batches(texts, len(texts)))
    tokens = dict(zip(Batch._fields, map(torch.from_numpy, batch), strict=True))
    rows = network.eval().encode(texts).detach()
    grid = {"rows": rows, "group": torch.arange(3), "fields": rows[:2] + 1, "tables": rows[:2] - 1}
    stored = {*network.trainable(), *pretrained_weights(network.config.encoder)}
    return Graphs(
        encode=without_weights(trace(_Encode(network), tokens, ("vectors",)), stored),
        score=without_weights(trace(network, grid, Outputs._fields), stored),
    )
