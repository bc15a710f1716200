"""Fitting a `Perceptron` that picks one of several slots, or none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from omopmap.coding.shortlists import EMPTY
from omopmap.matching.perceptron import Perceptron
from omopmap.matching.scores import Floats
from omopmap_models.names.fitting import listwise_loss


@dataclass(frozen=True)
class SlotGrids:
    """Examples by slots: the features, the logits that they add to, and which slots are right."""

    features: Mapping[str, Floats]
    offset: Floats
    right: NDArray[np.bool_]
    weight: float


def fit_perceptron(
    grids: Sequence[SlotGrids], width: int, epochs: int, decay: float = 0.1
) -> Perceptron:
    """Fit a softmax over each example's slots and "none of these", on standardised features."""
    names = list(grids[0].features)
    stacked = np.concatenate([np.stack([g.features[n] for n in names], -1) for g in grids])
    inputs, offset = torch.tensor(stacked), torch.tensor(np.vstack([g.offset for g in grids]))
    right = torch.tensor(np.vstack([g.right for g in grids]))
    right = torch.cat([right, ~right.any(dim=1, keepdim=True)], dim=1)
    weight = torch.cat([torch.full([len(g.right)], float(g.weight)) for g in grids])
    filled = inputs[offset > EMPTY]
    mean, spread = filled.mean(dim=0), filled.std(dim=0).clamp(min=0.1)
    shapes = (len(names),), (len(names), width), (width,), (width,)
    weights = [(0.05 * torch.randn(shape)).requires_grad_() for shape in shapes]
    batches = [b for _ in range(epochs) for b in torch.split(torch.randperm(len(inputs)), 128)]
    optimiser = torch.optim.AdamW(weights, weight_decay=decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=len(batches))

    def model() -> Perceptron:
        """The weights, made to take features that are not standardised."""
        linear, hidden, bias, output = weights
        hidden = hidden / spread[:, None]
        return Perceptron(names, linear / spread, hidden, bias - mean @ hidden, output)

    for batch in batches:
        logits = model().apply(inputs[batch]) * (offset[batch] > EMPTY) + offset[batch]
        losses = listwise_loss(torch.nn.functional.pad(logits, (0, 1)), right[batch])
        optimiser.zero_grad()
        (losses * weight[batch]).mean().backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
    fitted = model()
    parts = fitted.linear, fitted.hidden, fitted.hidden_bias, fitted.output
    return Perceptron(names, *(part.detach().numpy() for part in parts))
