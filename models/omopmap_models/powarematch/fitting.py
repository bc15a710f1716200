"""Training the network on histories whose outcomes are known in whole or in part."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from omopmap_models.powarematch.features import Floats
from omopmap_models.powarematch.network import PoWareMatch


@dataclass(frozen=True)
class Example:
    rows: Floats
    """An encoded history."""
    targets: Floats
    """(decisions, 3): what `Pr`, `P` and `F` should be; NaN where that is unknown."""


def loss(network: PoWareMatch, batch: Sequence[Example]) -> Tensor:
    """Cross-entropy of `Pr` plus squared errors of `P` and `F`, each over its known targets."""
    rows = pad_sequence([torch.from_numpy(example.rows) for example in batch])
    targets = pad_sequence([torch.from_numpy(e.targets) for e in batch], padding_value=torch.nan)
    known, targets = ~targets.isnan(), targets.nan_to_num()
    logits = network(rows)
    entropy = functional.binary_cross_entropy_with_logits(
        logits[..., :1], targets[..., :1], reduction="none"
    )
    errors = torch.cat([entropy, (logits[..., 1:].sigmoid() - targets[..., 1:]) ** 2], dim=2)
    return ((errors * known).sum((0, 1)) / known.sum((0, 1)).clamp(min=1)).sum()


def fit(
    network: PoWareMatch,
    batches: Iterable[Sequence[Example]],
    *,
    steps: int,
    rate: float,
    report: Callable[[int, float], None] | None = None,
) -> None:
    """Take one AdamW step on each of `steps` batches, with cosine decay of the learning rate."""
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for step, batch in enumerate(batches, 1):
        optimiser.zero_grad()
        torch.autograd.backward(error := loss(network, batch))
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
        if report and step % 10 == 0:
            report(step, error.item())
