"""The SMAT network.

Nothing before the classifier depends on the other side of a pair. So each attribute is encoded
once, and only the classifier runs over the grid.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional as fn

from omopmap_models.smat.config import Config
from omopmap_models.smat.context import Similarity, TableAttention
from omopmap_models.smat.embeddings import Contextual, Static, hub_embeddings
from omopmap_models.smat.hub import encoder_folder
from omopmap_models.smat.layers import Classifier, Reader, mask_of
from omopmap_models.smat.outputs import Outputs
from omopmap_models.smat.source import SourceContext
from omopmap_models.smat.tokens import Text, Tokeniser


def best_device() -> torch.device:
    # cuDNN's attention plans anew for every shape of batch, which makes a step ten times as slow.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device computes in bfloat16 itself. Elsewhere it is emulated, and slow."""
    return device.type == "cuda" or bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class Smat(nn.Module):
    """SMAT. A text's vector is the encoder's mean state (if contextual), then the `Reader`'s."""

    def __init__(
        self, config: Config, tokeniser: Tokeniser, embeddings: Static | Contextual
    ) -> None:
        super().__init__()
        self.config, self.tokeniser, self.embeddings = config, tokeniser, embeddings
        self.dropout = nn.Dropout(config.dropout)
        self.cut = embeddings.width if config.contextual else 0
        if config.units:
            self.reader = Reader(embeddings.width, config)
            self.classifier = Classifier(self.reader, config)
        if config.contextual:
            self.context = nn.ModuleList(
                TableAttention(self.cut, config.dropout) for _ in range(config.context_layers)
            )
            self.pair_similarity, self.table_similarity = Similarity(), Similarity()
            self.traits = nn.Linear(self.cut, config.roles + 1)
        if config.source_layers:
            self.source = SourceContext(self.cut, config)

    @classmethod
    def pretrained(cls, config: Config) -> "Smat":
        """An untrained network on the hub encoder that `config` names."""
        folder = encoder_folder(config.encoder)
        tokeniser = Tokeniser(folder / "tokenizer.json", config)
        return cls(config, tokeniser, hub_embeddings(folder, config))

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def encode_batch(self, tokens: Tensor, name_length: Tensor, length: Tensor) -> Tensor:
        mask = mask_of(tokens, length)
        states = self.embeddings(tokens, mask)
        parts = []
        if self.config.contextual:
            parts.append((states * mask[..., None]).sum(dim=1) / length[:, None])
        if self.config.units:
            parts.append(self.reader(self.dropout(states), name_length, length))
        return torch.cat(parts, dim=1)

    def encode(self, texts: Sequence[Text]) -> Tensor:
        """Encode texts as (texts, width), in small batches on a CPU and large ones on a GPU."""
        size = 48 if self.device.type == "cpu" else 2048
        positions, vectors = [], []
        for at, batch in self.tokeniser.batches(texts, size):
            positions.append(at)
            vectors.append(self.encode_batch(*(torch.from_numpy(a).to(self.device) for a in batch)))
        return torch.cat(vectors)[torch.from_numpy(np.concatenate(positions).argsort())]

    def relate(self, rows: Tensor, *outline: Tensor) -> Tensor:
        """Add to a source's encoded `rows` what the arrays of its `Outline` tell of each."""
        if not self.config.source_layers:
            return rows
        return torch.cat([self.source(rows[:, : self.cut], *outline), rows[:, self.cut :]], dim=1)

    def grid(self, columns: Tensor, fields: Tensor) -> Tensor:
        """(columns, fields): every pair's logit."""
        terms: list[Tensor] = []
        if self.config.contextual:
            terms.append(self.pair_similarity(columns[:, : self.cut], fields[:, : self.cut]))
        if self.config.units:
            left, right = self.dropout(columns[:, self.cut :]), self.dropout(fields[:, self.cut :])
            terms.append(self.classifier(left[:, None], right[None]))
        return sum(terms[1:], terms[0])

    def forward(
        self, rows: Tensor, group: Tensor, fields: Tensor, tables: Tensor
    ) -> Outputs[Tensor]:
        """Score source tables and columns (`rows`) against target `fields` and `tables`.

        Rows of one `group` are a table and its columns. Needs a contextual configuration.
        """
        meaning = rows[:, : self.cut]
        for layer in self.context:
            meaning = layer(meaning, group)
        traits = self.traits(meaning)
        return Outputs(
            pairs=self.grid(torch.cat([meaning, rows[:, self.cut :]], dim=1), fields),
            feeds=self.table_similarity(meaning, tables[:, : self.cut]),
            roles=traits[:, 1:],
            nothing=traits[:, 0],
            vectors=fn.normalize(meaning, dim=1),
        )

    def trainable(self) -> dict[str, nn.Parameter]:
        return {name: p for name, p in self.named_parameters() if p.requires_grad}

    def weights(self) -> bytes:
        """Serialise the trainable weights as half-precision safetensors."""
        return safetensors.torch.save({n: p.half().cpu() for n, p in self.trainable().items()})

    def load_weights(self, file: Path) -> None:
        weights = safetensors.torch.load_file(file)
        if weights.keys() != self.trainable().keys():
            raise ValueError(f"{file} holds the weights of another configuration")
        self.load_state_dict(weights, strict=False)
