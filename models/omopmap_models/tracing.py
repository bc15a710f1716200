"""A torch module as an ONNX graph that holds no weights."""

import io
import warnings
from collections.abc import Collection

import onnx
import torch
from onnx.external_data_helper import set_external_data
from torch import Tensor, nn


def trace(module: nn.Module, inputs: dict[str, Tensor], outputs: tuple[str, ...]) -> bytes:
    """The module's graph, for any number of rows and, in an input named `tokens`, of steps."""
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


def without_weights(traced: bytes, names: Collection[str]) -> bytes:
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
