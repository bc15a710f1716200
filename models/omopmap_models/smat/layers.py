"""SMAT's own layers. Each masks padding, so that no result depends on its batch."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from omopmap_models.smat.config import Config

_NEVER = -1e4  # The logit for padding. Its softmax is 0, and it fits half precision.


def mask_of(states: Tensor, length: Tensor) -> Tensor:
    """(batch, steps): where `states` is not padding."""
    return torch.arange(states.shape[1], device=states.device) < length[:, None]


def take(states: Tensor, steps: Tensor) -> Tensor:
    """Each row of `states` at that row's own `steps`; steps out of range give padding."""
    rows = torch.arange(states.shape[0], device=states.device)[:, None]
    steps = torch.where((steps >= 0) & (steps < states.shape[1]), steps, 0)
    return embedding(rows * states.shape[1] + steps, states.flatten(0, 1))


def max_pool(states: Tensor, length: Tensor) -> Tensor:
    return states.masked_fill(~mask_of(states, length)[..., None], _NEVER).amax(dim=1)


class BiLstm(nn.Module):
    """A BiLSTM made of two LSTMs, one over reversed rows. It is faster than packed sequences."""

    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.ahead = nn.LSTM(width, units, batch_first=True)
        self.back = nn.LSTM(width, units, batch_first=True)

    def forward(self, states: Tensor, length: Tensor) -> Tensor:
        reverse = length[:, None] - 1 - torch.arange(states.shape[1], device=states.device)
        back = take(self.back(take(states, reverse))[0], reverse)
        return torch.cat([self.ahead(states)[0], back], dim=-1)


def attention_over_attention(
    description: Tensor, description_length: Tensor, name: Tensor, name_length: Tensor
) -> Tensor:
    """`gamma`, (batch, description steps): how much the name attends to each description token."""
    rows = mask_of(description, description_length)[:, :, None]
    columns = mask_of(name, name_length)[:, None, :]
    interaction = description @ name.transpose(1, 2)
    alpha = interaction.masked_fill(~rows, _NEVER).softmax(dim=1)
    beta = interaction.masked_fill(~columns, _NEVER).softmax(dim=2)
    mean_beta = (beta * rows).sum(dim=1) / description_length[:, None]
    return (alpha * mean_beta[:, None, :]).sum(dim=2)


class Reader(nn.Module):
    """Encodes a name and description as one vector: a summary, then the pooled description."""

    def __init__(self, width: int, config: Config) -> None:
        super().__init__()
        self.attention = config.attention
        self.name = BiLstm(width, config.units) if config.name else None
        self.description = BiLstm(width, config.units)
        self.pooled_width = 2 * config.units
        self.summary_width = self.pooled_width * (1 if config.attention else 2)

    def forward(self, states: Tensor, name_length: Tensor, length: Tensor) -> Tensor:
        description_length = length - name_length
        steps = torch.arange(states.shape[1], device=states.device)
        words = take(states, name_length[:, None] + steps[: description_length.max()])
        description = self.description(words, description_length)
        if self.name is None:
            name, name_length = description, description_length
        else:
            name = self.name(states[:, : name_length.max()], name_length)

        pooled = max_pool(description, description_length)
        if not self.attention:
            return torch.cat([max_pool(name, name_length), pooled, pooled], dim=1)
        gamma = attention_over_attention(description, description_length, name, name_length)
        return torch.cat([(gamma[..., None] * description).sum(dim=1), pooled], dim=1)


class Classifier(nn.Module):
    """One hidden layer over both summaries and the absolute difference of the pooled descriptions.

    The layer is written as a sum of three, so that on a grid only the difference costs per pair.
    The two sides broadcast against each other.
    """

    def __init__(self, reader: Reader, config: Config) -> None:
        super().__init__()
        self.cut = reader.summary_width
        self.left = nn.Linear(reader.summary_width, config.hidden)
        self.right = nn.Linear(reader.summary_width, config.hidden, bias=False)
        self.difference = nn.Linear(reader.pooled_width, config.hidden, bias=False)
        self.out = nn.Linear(config.hidden, 1)

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        hidden = self.difference((left[..., self.cut :] - right[..., self.cut :]).abs())
        hidden = hidden + self.left(left[..., : self.cut]) + self.right(right[..., : self.cut])
        logits: Tensor = self.out(hidden.relu())[..., 0]
        return logits
