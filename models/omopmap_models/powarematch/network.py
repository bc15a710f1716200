"""The network: an LSTM over a history, with three heads."""

import torch
from torch import Tensor, nn

from omopmap_models.powarematch.features import DECISION_WIDTH, RECORD_WIDTH


class PoWareMatch(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(DECISION_WIDTH, 64)
        self.hidden = nn.Linear(64 + DECISION_WIDTH + RECORD_WIDTH, 128)
        self.heads = nn.Linear(128, 3)

    def forward(self, rows: Tensor) -> Tensor:
        """(decisions, histories, features) to (decisions, histories, 3): logits of Pr, P and F.

        The LSTM only looks back, so padding after a history's end changes nothing before it.
        """
        memory, _ = self.lstm(rows[:, :, :DECISION_WIDTH])
        logits: Tensor = self.heads(self.hidden(torch.cat([memory, rows], dim=2)).relu())
        return logits
