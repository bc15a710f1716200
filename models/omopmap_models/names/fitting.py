"""Training the names' encoder, so that a code lies nearer its own concept's name than any other."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from omopmap_models.names.encoder import NameTokeniser
from omopmap_models.names.network import NameNetwork


class NameExample(NamedTuple):
    text: str
    right: tuple[int, ...]
    """The positions of the names that it may be mapped to. Any one of them will do."""


@dataclass(frozen=True)
class NameRecipe:
    steps: int = 1500
    batch: int = 384
    rate: float = 1e-3
    rank: int = 32
    sharpness: float = 25
    """Turns cosines into logits."""
    rivals: int = 3
    """How many wrong names, from among the nearest, each example brings to its batch."""
    nearest: int = 24
    refresh: int = 100
    """After this many steps, all names are encoded again to find the nearest."""
    seed: int = 0


def fit_names(
    names: Sequence[str],
    groups: Sequence[tuple[float, Sequence[NameExample]]],
    recipe: NameRecipe,
) -> NameNetwork:
    """Train on groups of examples, each with its share of every batch. Uses CUDA if it can."""
    torch.manual_seed(recipe.seed)
    chance, device = random.Random(recipe.seed), "cuda" if torch.cuda.is_available() else "cpu"
    network, tokenise = NameNetwork(recipe.rank).to(device), NameTokeniser()
    tokens = tokenise(names)
    optimiser = torch.optim.AdamW([p for p in network.parameters() if p.requires_grad], recipe.rate)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 50, 1 - step / recipe.steps)
    )
    for step in range(recipe.steps):
        if step % recipe.refresh == 0:
            with torch.no_grad():
                every = _encode(network.eval(), tokens, device)
        batch = [
            example
            for share, examples in groups
            for example in chance.choices(examples, k=round(share * recipe.batch))
        ]
        texts = _encode(network.train(), tokenise([example.text for example in batch]), device)
        right = torch.zeros(len(batch), len(names), dtype=torch.bool, device=device)
        cells = [(row, name) for row, example in enumerate(batch) for name in example.right]
        right[tuple(torch.tensor(cells, device=device).T)] = True
        chosen = _contestants(texts.detach() @ every.T, right, recipe)
        vectors = _encode(network, [tokens[i] for i in chosen.tolist()], device)
        loss = listwise_loss(recipe.sharpness * texts @ vectors.T, right[:, chosen]).mean()
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
    return network.eval()


def listwise_loss(logits: Tensor, right: Tensor) -> Tensor:
    """For each row, minus the log of the softmax's share on the right columns."""
    return logits.logsumexp(dim=1) - logits.masked_fill(~right, -1e4).logsumexp(dim=1)


def _contestants(cosines: Tensor, right: Tensor, recipe: NameRecipe) -> Tensor:
    """The names for a batch: each example's nearest right one, and some near, wrong ones."""
    best = cosines.masked_fill(~right, -2).argmax(dim=1)
    near = cosines.masked_fill(right, -2).topk(min(recipe.nearest, cosines.shape[1])).indices
    odds = 1 / torch.arange(1, near.shape[1] + 1, device=near.device).expand_as(near)
    rivals = near.gather(1, odds.multinomial(recipe.rivals))
    names: Tensor = torch.cat([best, rivals.flatten()]).unique()  # type: ignore[no-untyped-call]
    return names


def _encode(network: NameNetwork, tokens: Sequence[list[int]], device: str) -> Tensor:
    """Encode rows of tokens, in batches of like length."""
    order = sorted(range(len(tokens)), key=lambda i: len(tokens[i]))
    vectors = []
    for start in range(0, len(order), 1024):
        rows = [tokens[i] for i in order[start : start + 1024]]
        padded = torch.tensor([row + [0] * (len(rows[-1]) - len(row)) for row in rows])
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
            vectors.append(network(padded.to(device)))
    return torch.cat(vectors)[torch.tensor(order).argsort()]
