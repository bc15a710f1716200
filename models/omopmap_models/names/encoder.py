"""Encoding names with ONNX Runtime, in 8-bit arithmetic and with no torch."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from omopmap_models.sessions import open_session
from omopmap_models.smat.config import MINILM
from omopmap_models.smat.hub import encoder_folder

BUNDLED = Path(__file__).with_name("bundled")
GRAPH, UPDATES = "encode.onnx", "updates.safetensors"
WIDTH = 384
_MOST_TOKENS = 40
_BATCH_TOKENS = 512
_LARGEST_WEIGHT = 63
"""Seven bits, since products of eight overflow on processors without VNNI instructions."""


class NameTokeniser:
    """Turns names into sub-word tokens. Letter case and accents make no difference."""

    def __init__(self) -> None:
        self._tokenizer = Tokenizer.from_file(str(encoder_folder(MINILM) / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)

    def __call__(self, texts: Sequence[str]) -> list[list[int]]:
        cut = [text[: _MOST_TOKENS * 20] for text in texts]
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(cut)]


class NameEncoder:
    """Gives each name a vector of length one, which does not depend on the names beside it."""

    def __init__(self, updates: Path | None = None) -> None:
        """`updates` is a file of trained changes to the hub's weights."""
        self._updates = updates

    @cached_property
    def version(self) -> str:
        """A hash of the graph and the weights."""
        files = filter(None, [BUNDLED / GRAPH, self._updates])
        content = MINILM.revision.encode() + b"".join(map(Path.read_bytes, files))
        return hashlib.sha256(content).hexdigest()[:16]

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row for each text."""
        vectors = np.zeros((len(texts), WIDTH), np.float32)
        if not len(texts):
            return vectors
        tokens, session = self._tokeniser(texts), self._session

        def run(batch: list[int]) -> None:
            vectors[batch] = session.run(None, {"tokens": np.array([tokens[i] for i in batch])})[0]

        # A batch on each core is faster than all cores on one batch.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(run, _batches(tokens)))
        return vectors

    @cached_property
    def _tokeniser(self) -> NameTokeniser:
        return NameTokeniser()

    @cached_property
    def _session(self) -> Any:
        weights = quantised_weights(load_file(self._updates) if self._updates else {})
        return open_session((BUNDLED / GRAPH).read_bytes(), weights, threads=1)


@cache
def name_encoder() -> NameEncoder:
    """The encoder of concepts' names: the hub's own. It is loaded when it first encodes."""
    return NameEncoder()


@cache
def code_encoder() -> NameEncoder:
    """The encoder of local codes, trained to put each near its concept's name."""
    return NameEncoder(BUNDLED / UPDATES)


def quantised_weights(updates: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """The hub's weights plus any low-rank updates, with the linear layers rounded to integers."""
    weights = load_file(encoder_folder(MINILM) / "model.safetensors")
    weights = {name: array.astype(np.float32, copy=False) for name, array in weights.items()}
    linear = [n for n, array in weights.items() if n.startswith("encoder.") and array.ndim == 2]
    for layer in (name.removesuffix(".weight") for name in linear):
        weight = weights.pop(f"{layer}.weight").T
        if updates:
            up, down = (updates[f"{layer}.{part}"].astype(np.float32) for part in ("up", "down"))
            weight = weight + (up @ down).T
        weights[f"{layer}.scale"] = scale = np.abs(weight).max(axis=0) / _LARGEST_WEIGHT
        weights[f"{layer}.integers"] = np.rint(weight / scale).astype(np.int8, order="C")
    return {f"model.{name}": array for name, array in weights.items()}


def _batches(tokens: Sequence[list[int]]) -> list[list[int]]:
    """The texts' positions, in batches of one length, so that none needs padding."""
    by_length = defaultdict(list)
    for position, row in enumerate(tokens):
        by_length[len(row)].append(position)
    return [
        positions[start : start + _BATCH_TOKENS // length]
        for length, positions in by_length.items()
        for start in range(0, len(positions), _BATCH_TOKENS // length)
    ]
