"""Training the codes' encoder, so that a code lies nearer its own concept's name than any other.

The names keep the vectors of the untrained encoder. So every name is a rival at every step at
little cost, and no vocabulary has to be indexed again after a training.
"""

from collections import defaultdict
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from omopmap_models.names.encoder import NameTokeniser
from omopmap_models.names.network import NameNetwork

BATCH = 64
_RANK, _RATE, _WARM_UP = 32, 1e-3, 30
_SHARPNESS = 35
"""Turns cosines into logits."""
_KEPT = 0.65
"""The share of the trained change that is kept. The whole would cost general knowledge."""
_RIVALS = 48
"""How many of the nearest names each example brings to its batch."""


class NameExample(NamedTuple):
    text: str
    right: tuple[int, ...]
    """The positions of the names that it may be mapped to. Any one of them will do."""


_Tokenised = tuple[list[int], tuple[int, ...]]


def fit_encoder(names: NDArray[np.float32], examples: Sequence[NameExample]) -> NameNetwork:
    """Go once through `examples`, given the names' vectors. Uses CUDA if it can."""
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    halved = device == "cuda" or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    network, vectors = NameNetwork(_RANK).eval().to(device), torch.tensor(names, device=device)
    rough = vectors.bfloat16() if halved else vectors
    halves = _half_batches(examples)
    steps = len(halves) // 2
    optimiser = torch.optim.AdamW([p for p in network.parameters() if p.requires_grad], _RATE)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / _WARM_UP, 1 - step / steps)
    )
    for step in range(steps):
        batch = halves[2 * step : 2 * step + 2]
        with torch.autocast(device, torch.bfloat16, enabled=halved):
            tokens = (torch.tensor([row for row, _ in half], device=device) for half in batch)
            texts = torch.cat([network(rows) for rows in tokens]).float()
            near = (texts.detach() @ rough.T).float().topk(min(_RIVALS, len(names))).indices
        cells = [(n, i) for n, (_, own) in enumerate(batch[0] + batch[1]) for i in own]
        rows, own = torch.tensor(cells, device=device).T
        rivals, places = torch.unique(torch.cat([own, near.flatten()]), return_inverse=True)
        right = torch.zeros(len(texts), len(rivals), dtype=torch.bool, device=device)
        right[rows, places[: len(own)]] = True
        optimiser.zero_grad()
        listwise_loss(_SHARPNESS * texts @ vectors[rivals].T, right).mean().backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        for name, weight in network.named_parameters():
            if name.endswith(".up"):
                weight.mul_(_KEPT)
    return network


def listwise_loss(logits: Tensor, right: Tensor) -> Tensor:
    """For each row, minus the log of the softmax's share on the right columns."""
    return logits.logsumexp(dim=1) - logits.masked_fill(~right, -1e4).logsumexp(dim=1)


def _half_batches(examples: Sequence[NameExample]) -> list[list[_Tokenised]]:
    """Shuffled groups of examples, each of one length, so that none needs padding."""
    by_length, chance, size = defaultdict(list), Random(0), BATCH // 2
    shuffled = chance.sample(examples, len(examples))
    for tokens, example in zip(NameTokeniser()([e.text for e in shuffled]), shuffled, strict=True):
        by_length[len(tokens)].append((tokens, example.right))
    halves = [own[at : at + size] for own in by_length.values() for at in range(0, len(own), size)]
    return chance.sample(halves, len(halves))
