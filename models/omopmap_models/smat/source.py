"""The layers through which a column sees the whole source. Their cost is linear in its size."""

import torch
from torch import Tensor, nn

from omopmap_models.smat.config import Config
from omopmap_models.smat.outline import GROUPINGS, LETTER_BUCKETS, LINKS

_MESSAGE, _HIDDEN, _LETTER = 64, 256, 48


def _update(inputs: int, width: int, dropout: float) -> nn.Sequential:
    """A small network that starts at zero, so that training begins from the encoder's vectors."""
    last = nn.Linear(_HIDDEN, width)
    for parameter in last.parameters():
        nn.init.zeros_(parameter)
    return nn.Sequential(nn.Linear(inputs, _HIDDEN), nn.GELU(), nn.Dropout(dropout), last)


def _pool(messages: Tensor, weights: Tensor, group: Tensor) -> Tensor:
    """For each row, the weighted mean of the messages in its group."""
    terms = torch.cat([messages * weights, weights], dim=1)
    sums = torch.zeros_like(terms).scatter_add(0, group[:, None].expand_as(terms), terms)[group]
    return sums[:, :_MESSAGE] / sums[:, _MESSAGE:]


class _Exchange(nn.Module):
    """One round in which each row reads its groups and the rows that it links to."""

    def __init__(self, width: int, config: Config) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.send = nn.Linear(width, 2 * _MESSAGE)
        inputs = width + config.facts + (GROUPINGS + LINKS) * _MESSAGE
        self.update = _update(inputs, width, config.dropout)

    def forward(self, rows: Tensor, facts: Tensor, groups: Tensor, links: Tensor) -> Tensor:
        own = self.norm(rows)
        sent = self.send(own).float()
        messages, weights = sent[:, :_MESSAGE], (5 * torch.tanh(sent[:, _MESSAGE:] / 2)).exp()
        pooled = [_pool(messages, weights, groups[:, g]) for g in range(GROUPINGS)]
        heard = torch.cat([own, facts, *pooled, messages[links].flatten(1)], dim=1)
        result: Tensor = rows + self.update(heard)
        return result


class SourceContext(nn.Module):
    """Adds to each row's vector its facts and spelling, and then what related rows say."""

    def __init__(self, width: int, config: Config) -> None:
        super().__init__()
        self.letters = nn.Embedding(LETTER_BUCKETS, _LETTER)
        nn.init.normal_(self.letters.weight, std=0.02)
        self.start = _update(config.facts + _LETTER, width, config.dropout)
        self.rounds = nn.ModuleList(_Exchange(width, config) for _ in range(config.source_layers))

    def forward(
        self, rows: Tensor, facts: Tensor, letters: Tensor, groups: Tensor, links: Tensor
    ) -> Tensor:
        spelling = (self.letters(letters) * (letters > 0)[..., None]).sum(dim=1)
        related: Tensor = rows + self.start(torch.cat([facts, spelling], dim=1))
        for exchange in self.rounds:
            related = exchange(related, facts, groups, links)
        return related
