"""The torch network as ONNX graphs, which score without torch."""

import io
import warnings
from collections.abc import Collection

import onnx
import torch
from onnx.external_data_helper import set_external_data
from torch import Tensor, nn

from omopmap_models.smat.graphs import Graphs, pretrained_weights
from omopmap_models.smat.network import Smat
from omopmap_models.smat.outputs import Outputs
from omopmap_models.smat.tokens import Batch, Text


class _Encode(nn.Module):
    """Makes `Smat.encode_batch` the method that the tracer follows."""

    def __init__(self, network: Smat) -> None:
        super().__init__()
        self.network = network

    def forward(self, tokens: Tensor, name_length: Tensor, length: Tensor) -> Tensor:
        return self.network.encode_batch(tokens, name_length, length)


def _trace(module: nn.Module, inputs: dict[str, Tensor], outputs: tuple[str, ...]) -> bytes:
    axes = {name: {0: name} for name in inputs} | {"tokens": {0: "tokens", 1: "steps"}}
    graph = io.BytesIO()
    # The tracer, unlike torch.export, takes LSTMs whose length depends on the data.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: axes[name] for name in inputs},
            dynamo=False,
            # Otherwise weights are transposed, or merged where equal, and lose their names.
            do_constant_folding=False,
            keep_initializers_as_inputs=True,
        )
    return graph.getvalue()


def _without_weights(traced: bytes, names: Collection[str]) -> bytes:
    """The graph with each of the named weights replaced by a reference to a file of that name."""
    model = onnx.load_from_string(traced)
    weights = {weight.name for weight in model.graph.initializer}
    for entry in [entry for entry in model.graph.input if entry.name in weights]:
        model.graph.input.remove(entry)  # ONNX Runtime optimises only weights that are constant.
    for weight in model.graph.initializer:
        if (name := weight.name.removeprefix("network.")) in names:
            set_external_data(weight, name, offset=0, length=len(weight.raw_data))
            weight.ClearField("raw_data")
    return bytes(model.SerializeToString())


def export(network: Smat) -> Graphs:
    """The graphs of a network that is on the CPU, for inputs of any size."""
    texts = [Text("a", "b c d"), Text("e f", "g"), Text("h", "")]
    _, batch = next(network.tokeniser.batches(texts, len(texts)))
    tokens = dict(zip(Batch._fields, map(torch.from_numpy, batch), strict=True))
    rows = network.eval().encode(texts).detach()
    grid = {"rows": rows, "group": torch.arange(3), "fields": rows[:2] + 1, "tables": rows[:2] - 1}
    stored = {*network.trainable(), *pretrained_weights(network.config.encoder)}
    return Graphs(
        encode=_without_weights(_trace(_Encode(network), tokens, ("vectors",)), stored),
        score=_without_weights(_trace(network, grid, Outputs._fields), stored),
    )
