"""A network's files: its weights, and the graph that runs it without torch."""

import io
import warnings

import safetensors.torch
import torch

from omopmap_models.powarematch.features import DECISION_WIDTH, RECORD_WIDTH
from omopmap_models.powarematch.network import PoWareMatch


def dump_weights(network: PoWareMatch) -> bytes:
    return safetensors.torch.save(network.state_dict())


def load_weights(weights: bytes) -> PoWareMatch:
    network = PoWareMatch()
    network.load_state_dict(safetensors.torch.load(weights))
    return network


def export_graph(network: PoWareMatch) -> bytes:
    """ONNX for one history of any length, giving probabilities in place of logits."""
    graph = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but it keeps the LSTM as one operator for any length.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            torch.nn.Sequential(network, torch.nn.Sigmoid()),
            (torch.zeros(2, 1, DECISION_WIDTH + RECORD_WIDTH),),
            graph,  # type: ignore[arg-type]
            input_names=["rows"],
            output_names=["heads"],
            dynamic_axes={"rows": {0: "decisions"}, "heads": {0: "decisions"}},
            dynamo=False,
        )
    return graph.getvalue()
