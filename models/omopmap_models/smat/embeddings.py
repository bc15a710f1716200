"""Pretrained embeddings: (tokens, mask) in, one vector a token out."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from omopmap_models.smat.config import Config


def pretrained(folder: Path) -> Any:
    """A hub encoder, as transformers loads it."""
    from transformers import AutoModel, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    return AutoModel.from_pretrained(
        folder, add_pooling_layer=False, use_safetensors=True, dtype=torch.float32
    )


class Static(nn.Module):
    """Frozen word vectors."""

    vectors: Tensor

    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.register_buffer("vectors", vectors)
        self.width = vectors.shape[1]

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        return self.vectors[tokens]


class Contextual(nn.Module):
    """A transformer whose upper layers are fine-tuned."""

    def __init__(self, folder: Path, frozen_layers: int) -> None:
        super().__init__()
        self.model = pretrained(folder)
        for layer in self.model.modules():
            if isinstance(layer, nn.Dropout):
                layer.p = 0  # It is slow on a CPU, and augmentation already adds noise.
        self.model.embeddings.requires_grad_(False)
        self.model.encoder.layer[:frozen_layers].requires_grad_(False)
        self.width: int = self.model.config.hidden_size

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        bias = torch.where(mask, 0.0, -1e4)[:, None, None, :]
        states: Tensor = self.model(input_ids=tokens, attention_mask=bias).last_hidden_state
        return states


def word_vectors(folder: Path) -> Tensor:
    """A hub encoder's vector for each of its tokens."""
    vectors: Tensor = pretrained(folder).get_input_embeddings().weight.detach()
    return vectors


def hub_embeddings(folder: Path, config: Config) -> Static | Contextual:
    """The embeddings that `config` asks for, from a hub encoder's folder."""
    if config.contextual:
        return Contextual(folder, config.frozen_layers)
    return Static(word_vectors(folder))
