"""The torch network as ONNX graphs, which run without the seconds that importing torch takes."""

import io
import warnings

import torch
from torch import Tensor, nn

from omopmap_models.smat.network import Smat
from omopmap_models.smat.outputs import Outputs
from omopmap_models.smat.tokens import Batch, Text


class _Encode(nn.Module):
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
        )
    return graph.getvalue()


def export(network: Smat) -> tuple[bytes, bytes]:
    """The graphs of `Smat.encode_batch` and of `Smat.forward`, for inputs of any size."""
    texts = [Text("a", "b c d"), Text("e f", "g"), Text("h", "")]
    _, batch = next(network.tokeniser.batches(texts, len(texts)))
    tokens = dict(zip(Batch._fields, map(torch.from_numpy, batch), strict=True))
    rows = network.eval().encode(texts).detach()
    grid = {"rows": rows, "group": torch.arange(3), "fields": rows[:2] + 1, "tables": rows[:2] - 1}
    return _trace(_Encode(network), tokens, ("vectors",)), _trace(network, grid, Outputs._fields)
