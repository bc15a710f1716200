"""The torch network as ONNX graphs, which score without torch."""

import torch
from torch import Tensor, nn

from omopmap_models.smat.graphs import Graphs, pretrained_weights
from omopmap_models.smat.network import Smat
from omopmap_models.smat.outline import GROUPINGS, LINKS, Outline, letter_runs
from omopmap_models.smat.outputs import Outputs
from omopmap_models.smat.tokens import Batch, Text
from omopmap_models.tracing import trace, without_weights


class _Method(nn.Module):
    """Makes one of the network's methods the one that the tracer follows."""

    def __init__(self, network: Smat, name: str) -> None:
        super().__init__()
        self.network, self.name = network, name

    def forward(self, *inputs: Tensor) -> Tensor:
        result: Tensor = getattr(self.network, self.name)(*inputs)
        return result


def export(network: Smat) -> Graphs:
    """The graphs of a network that is on the CPU, for inputs of any size."""
    texts = [Text("a", "b c d"), Text("e f", "g"), Text("h", "")]
    _, batch = next(network.tokeniser.batches(texts, len(texts)))
    tokens = dict(zip(Batch._fields, map(torch.from_numpy, batch), strict=True))
    rows = network.eval().encode(texts).detach()
    grid = {"rows": rows, "group": torch.arange(3), "fields": rows[:2] + 1, "tables": rows[:2] - 1}
    graphs = [
        trace(_Method(network, "encode_batch"), tokens, ("vectors",)),
        trace(network, grid, Outputs._fields),
    ]
    if network.config.source_layers:
        outline = Outline(
            torch.zeros(3, network.config.facts),
            torch.from_numpy(letter_runs([text.name for text in texts])),
            *(torch.zeros(3, width, dtype=torch.int64) for width in (GROUPINGS, LINKS)),
        )
        inputs = {"rows": rows, **outline._asdict()}
        graphs.append(trace(_Method(network, "relate"), inputs, ("related",)))
    stored = {*network.trainable(), *pretrained_weights(network.config.encoder)}
    return Graphs(*(without_weights(graph, stored) for graph in graphs))
