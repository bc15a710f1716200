"""The network's ONNX graphs, which hold no weights, and the weights that fill them."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.numpy
from numpy.typing import NDArray

from omopmap_models.smat.config import Encoder
from omopmap_models.smat.hub import encoder_folder

Arrays = dict[str, NDArray[Any]]
"""Weights by their names in `Smat`."""


class Graphs(NamedTuple):
    """The ONNX graphs. They depend only on the configuration, not on the trained weights."""

    encode: bytes
    """The graph of `Smat.encode_batch`."""
    score: bytes
    """The graph of `Smat.forward`."""
    relate: bytes = b""
    """The graph of `Smat.relate`; empty for a network with no `source_layers`."""

    @property
    def sha256(self) -> str:
        return hashlib.sha256(b"".join(self)).hexdigest()


def pretrained_weights(encoder: Encoder) -> Arrays:
    """The encoder's weights as the hub has them."""
    weights = safetensors.numpy.load_file(encoder_folder(encoder) / "model.safetensors")
    return {f"embeddings.model.{name}": array for name, array in weights.items()}


def trained_weights(file: Path) -> Arrays:
    """The weights that `Smat.weights` saved: those that differ from the hub's, or are new."""
    return safetensors.numpy.load_file(file)
