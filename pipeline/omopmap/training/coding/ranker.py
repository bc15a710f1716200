"""Fitting the ranker, on lists that their encoder never saw."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from omopmap.coding.answers import ListAnswers
from omopmap.coding.features import CandidatePairs
from omopmap.coding.ranker import Perceptron, Ranker
from omopmap.coding.ranking import rank
from omopmap.coding.shortlists import EMPTY, score
from omopmap.matching.arrays import logit
from omopmap.matching.scores import Floats
from omopmap.schema.codes import Concept
from omopmap_models.names.fitting import listwise_loss

_REAL_CODE, _REAL_LIST = 4, 500
"""A real code weighs as much as this many invented ones, and a real list at most this many."""
_SHARE_LACKING = 0.3
"""The share of codes whose right concept a small vocabulary lacks."""
_SHARES_ANSWERED = (0.02, 0.08, 0.2, 0.5)


@dataclass(frozen=True)
class ComparedList:
    """A labelled list beside its candidates."""

    comparison: CandidatePairs
    right: list[list[Concept]]
    real: bool

    @property
    def weight(self) -> float:
        """Each code's weight. No one list's habits may outweigh the others'."""
        return min(_REAL_CODE, _REAL_LIST / len(self.right)) if self.real else 1.0

    def answers(self, share: float, chance: Random) -> dict[str, list[Concept]]:
        """A simulated steward's answers to a share of the codes, by position."""
        rows = chance.sample(range(len(self.right)), max(1, round(share * len(self.right))))
        return {str(row): [chance.choice(self.right[row])] for row in rows}

    def thinned(self, chance: Random) -> Self:
        """The list with most near, wrong candidates taken away, as in a small vocabulary."""
        found = self.comparison.found
        draws = np.random.default_rng(chance.getrandbits(32)).random(found.present.shape)
        far = draws < np.linspace(0, chance.random(), draws.shape[1])
        right = self.flags(range(len(draws)), found.ids)
        kept = found.present & np.where(right, draws[:, :1] > _SHARE_LACKING, far)
        return replace(self, comparison=CandidatePairs(self.comparison.texts, found.only(kept)))

    def flags(self, rows: Sequence[int], ids: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which of the `ids`, a row for each of `rows`, are right."""
        right = ([concept.id for concept in self.right[row]] for row in rows)
        return np.array([np.isin(own, r) for own, r in zip(ids, right, strict=True)])


@dataclass(frozen=True)
class _Grids:
    """Codes by slots: the features, the logits that they add to, and which slots are right."""

    features: Mapping[str, Floats]
    offset: Floats
    right: NDArray[np.bool_]
    weight: float


def fit_ranker(lists: Sequence[ComparedList], seed: int = 0) -> Ranker:
    """Fit both networks, then calibrate first candidates on the real lists."""
    torch.manual_seed(seed)
    pairs = _fit([_unanswered(compared) for compared in lists], width=48, epochs=5)
    chance = Random(seed)
    answered = [grids for compared in lists for grids in _answered(compared, pairs, chance)]
    return _calibrated(Ranker(pairs, _fit(answered, width=24, epochs=4)), lists)


def _unanswered(compared: ComparedList) -> _Grids:
    found = compared.comparison.found
    offset = np.where(found.present, np.float32(0), np.float32(EMPTY))
    right = compared.flags(range(len(offset)), found.ids)
    return _Grids(compared.comparison.features, offset, right, compared.weight)


def _answered(compared: ComparedList, pairs: Perceptron, chance: Random) -> Iterator[_Grids]:
    shortlists = score(compared.comparison, pairs)
    for share in _SHARES_ANSWERED:
        answers = compared.answers(share, chance)
        rows = [row for row in range(len(compared.right)) if str(row) not in answers]
        if len(answers) >= 3:
            evidence = ListAnswers(shortlists, answers).evidence(np.array(rows))
            right = compared.flags(rows, evidence.ids)
            yield _Grids(evidence.features, evidence.logits, right, compared.weight)


def _fit(grids: Sequence[_Grids], width: int, epochs: int) -> Perceptron:
    """Fit a softmax over each code's slots and "none of these", on standardised features."""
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
    optimiser = torch.optim.AdamW(weights, weight_decay=0.1)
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


def _calibrated(ranker: Ranker, lists: Sequence[ComparedList]) -> Ranker:
    chances, hits, weights = [], [], []
    for compared in (compared for compared in lists if compared.real):
        ranking = rank(score(compared.comparison, ranker.pairs), ranker=ranker)
        for row, right in enumerate(compared.right):
            for first in ranking.top(row, 1):
                chances.append(first.probability)
                hits.append(first.concept in right)
                weights.append(compared.weight)
    fit = LogisticRegression().fit(logit(np.array(chances))[:, None], hits, weights)
    return replace(ranker, slope=float(fit.coef_[0, 0]), intercept=float(fit.intercept_[0]))
