"""Training the `paper` configuration. One step is one epoch: the whole grid, encoded once."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as fn

from omopmap.matching.lexicon import load_lexicon
from omopmap.matching.scores import Floats
from omopmap.progress import progress
from omopmap.training.paper.augmentation import with_synonyms
from omopmap.training.paper.pairs import Part, Sentences
from omopmap_models.smat.config import PAPER, Config
from omopmap_models.smat.network import Smat

_CHECK_EVERY = 10


@dataclass(frozen=True)
class PaperRecipe:
    config: Config = PAPER
    augment: bool = True
    positive_share: float | None = 0.1
    """The share of matches in every batch. None leaves matches as rare as they are."""
    epochs: int = 100
    rate: float = 2e-3
    """AdamW's peak learning rate. It rises for a tenth of the epochs, and ends at 0."""


def grid_logits(network: Smat, sentences: Sentences) -> Tensor:
    """(columns, fields). The classifier runs over blocks of columns, small on a CPU."""
    columns, fields = map(network.encode, sentences)
    block = 16 if network.device.type == "cpu" else 512
    return torch.cat([network.grid(rows, fields) for rows in torch.split(columns, block)])


def score(network: Smat, sentences: Sentences) -> Floats:
    with torch.no_grad():
        return grid_logits(network.eval(), sentences).cpu().numpy()


def batch_shares(train: Part, positive_share: float | None) -> Floats:
    """Each pair's share of the batch, as if matches were repeated up to `positive_share`."""
    others = train.pairs & ~train.matches
    share = train.matches.sum() / train.pairs.sum() if positive_share is None else positive_share
    shares = share * train.matches / train.matches.sum() + (1 - share) * others / others.sum()
    return np.asarray(shares, np.float32)


class Trainer:
    def __init__(self, network: Smat, train: Part, recipe: PaperRecipe) -> None:
        self._network = network
        self._labels = torch.from_numpy(train.matches).float().to(network.device)
        shares = batch_shares(train, recipe.positive_share)
        self._shares = torch.from_numpy(shares).to(network.device)
        self._optimiser = torch.optim.AdamW(
            network.parameters(), recipe.rate, betas=(0.9, 0.95), fused=True
        )
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._optimiser,
            lambda epoch: min(10 * (epoch + 1) / recipe.epochs, 1, 2 - 2 * epoch / recipe.epochs),
        )
        # Set the output bias to the base rate, which would otherwise take most steps to learn.
        network.classifier.out.bias.data[0] = (self._shares * self._labels).sum().logit()

    def step(self, sentences: Sentences) -> None:
        logits = grid_logits(self._network.train(), sentences)
        loss = fn.binary_cross_entropy_with_logits(
            logits, self._labels, self._shares, reduction="sum"
        )
        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
        self._optimiser.step()
        self._schedule.step()


def fit(
    network: Smat, sentences: Sentences, train: Part, recipe: PaperRecipe, seed: int
) -> Iterator[tuple[int, Floats]]:
    """Train; every few epochs, and after the last, give the epoch and the grid's logits."""
    trainer, lexicon, random = Trainer(network, train, recipe), load_lexicon(), Random(seed)
    for epoch in progress(range(1, recipe.epochs + 1), "Training"):
        trainer.step(
            with_synonyms(sentences, train.matches, lexicon, random)
            if recipe.augment
            else sentences
        )
        if epoch % _CHECK_EVERY == 0 or epoch == recipe.epochs:
            yield epoch, score(network, sentences)
