"""What the `default` configuration adds to SMAT: the table around a column, and similarity."""

import torch
from torch import Tensor, nn
from torch.nn import functional as fn

_HEADS = 6


class TableAttention(nn.Module):
    """A transformer layer in which a table and its columns see each other, in no order.

    It starts as the identity, so that training begins from the pretrained encoder's similarity.
    """

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.widen = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU())
        self.narrow = nn.Linear(width, width)
        self.dropout = nn.Dropout(dropout)
        self.head_width = width // _HEADS
        for parameter in (*self.merge.parameters(), *self.narrow.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, rows: Tensor, group: Tensor) -> Tensor:
        heads = self.project(rows).reshape(-1, 3, _HEADS, self.head_width).permute(1, 2, 0, 3)
        together = group[:, None] == group[None, :]
        query, key, value = heads[:, None].unbind()
        seen = fn.scaled_dot_product_attention(query, key, value, attn_mask=together)
        rows = rows + self.dropout(self.merge(seen[0].transpose(0, 1).flatten(1)))
        result: Tensor = rows + self.dropout(self.narrow(self.widen(rows)))
        return result


class Similarity(nn.Module):
    """Cosine similarity of every left row with every right row, as logits."""

    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.tensor(20.0))
        self.bias = nn.Parameter(torch.tensor(-10.0))

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        with torch.autocast(left.device.type, enabled=False):
            cosine = fn.normalize(left.float(), dim=1) @ fn.normalize(right.float(), dim=1).T
        return cosine * self.scale + self.bias
