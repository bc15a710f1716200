"""Pairs a second for SMAT's `paper` configuration on OMAP's MIMIC, beside the plain way.

    OMOPMAP_DATA=DIR python benchmarks/smat_throughput.py

Both ways run the same layers in single precision, on the GPU where there is one. The plain way
encodes both sides of every pair, 64 pairs a batch, as packed sequences; it is timed on a sample of
batches that are tokenised beforehand. The grid's time includes tokenising.
"""

import os
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as fn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from omopmap.training.paper.augmentation import with_nouns
from omopmap.training.paper.fitting import PaperRecipe, Trainer, score
from omopmap.training.paper.pairs import Mask, Omap, Part, Sentences
from omopmap.training.paper.vectors import WordVectors, load_word_vectors
from omopmap_models.smat.config import PAPER
from omopmap_models.smat.network import Smat
from omopmap_models.smat.tokens import Text

BATCH = 64
SAMPLE = 8
REPEATS = 3


class PackedBiLstm(nn.Module):
    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, units, batch_first=True, bidirectional=True)

    def forward(self, states: Tensor, length: Tensor) -> Tensor:
        packed = pack_padded_sequence(states, length.cpu(), batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0]


def seconds(calls: Sequence[Callable[[], object]]) -> float:
    """The median time of `calls`, but for the first, which warms up."""
    times = []
    for call in calls:
        start = time.perf_counter()
        call()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def plain_rates(network: Smat, sentences: Sentences, matches: Mask) -> tuple[float, float]:
    """Pairs a second, scoring and training."""
    for part in ("name", "description"):
        lstm = PackedBiLstm(network.embeddings.width, PAPER.units)
        setattr(network.reader, part, lstm.to(network.device))
    optimiser = torch.optim.SGD(network.parameters(), 0.001)
    random = np.random.default_rng(0)

    def side(texts: list[Text], chosen: np.ndarray) -> list[Tensor]:
        ((order, batch),) = network.tokeniser.batches([texts[i] for i in chosen], BATCH)
        return [torch.from_numpy(array[order.argsort()]).to(network.device) for array in batch]

    def logits(left: list[Tensor], right: list[Tensor]) -> Tensor:
        return network.classifier(network.encode_batch(*left), network.encode_batch(*right))

    def step(left: list[Tensor], right: list[Tensor], labels: Tensor) -> None:
        optimiser.zero_grad()
        fn.binary_cross_entropy_with_logits(logits(left, right), labels).backward()
        optimiser.step()

    batches = []
    for _ in range(SAMPLE + 1):
        i, j = (random.integers(count, size=BATCH) for count in matches.shape)
        labels = torch.from_numpy(matches[i, j]).float().to(network.device)
        batches.append((side(sentences.columns, i), side(sentences.fields, j), labels))
    network.eval()
    with torch.no_grad():
        scoring = seconds([partial(logits, left, right) for left, right, _ in batches])
    network.train()
    return BATCH / scoring, BATCH / seconds([partial(step, *batch) for batch in batches])


def grid_rates(network: Smat, sentences: Sentences, matches: Mask) -> tuple[float, float]:
    """Pairs a second, scoring and training."""
    trainer = Trainer(network, Part(np.ones_like(matches), matches), PaperRecipe())
    scoring = seconds([partial(score, network, sentences)] * (REPEATS + 1))
    training = seconds([partial(trainer.step, sentences)] * (REPEATS + 1))
    return matches.size / scoring, matches.size / training


def report(word_vectors: WordVectors, sentences: Sentences, matches: Mask) -> None:
    cuda = torch.cuda.is_available()
    device = torch.cuda.get_device_name() if cuda else f"CPU, {torch.get_num_threads()} threads"
    print(f"{matches.size:,} pairs; {device}; pairs a second")
    print(f"{'':8}{'plain':>12}{'grid':>12}{'times':>8}")
    rates = (
        way(word_vectors.network(PAPER), sentences, matches) for way in (plain_rates, grid_rates)
    )
    for work, plain, grid in zip(("score", "train"), *rates, strict=True):
        print(f"{work:8}{plain:12,.0f}{grid:12,.0f}{grid / plain:8.0f}")


if __name__ == "__main__":
    omap = Omap.read(Path(os.environ["OMOPMAP_DATA"], "omap", "omop_mimic_data.xlsx"))
    report(load_word_vectors(), Sentences(*map(with_nouns, omap.sentences())), omap.matches)
