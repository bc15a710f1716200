"""The quick half of ranking: shortlists ordered by the answers so far, with probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from omopmap.coding.answers import ListAnswers
from omopmap.coding.ranker import Ranker, load_ranker
from omopmap.coding.reasons import explain
from omopmap.coding.shortlists import Shortlists
from omopmap.matching.arrays import Ints, log_softmax, logit, sigmoid
from omopmap.matching.scores import Floats
from omopmap.schema.codes import Concept, RankedConcept

_AT_ONCE = 256
_TWIN_KEEPS = 0.1
_CLOSE = 0.8
"""The cosine from which an answered code is named as the reason."""


class Block(NamedTuple):
    """Grids of some codes by their slots."""

    probabilities: Floats
    ids: NDArray[np.int64]
    lenders: Ints
    """The position of a close, answered code that has the slot's concept, or -1."""
    habitual: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Ranking:
    """The candidates of a list's codes, ranked a block at a time when first asked for."""

    shortlists: Shortlists
    answers: ListAnswers
    ranker: Ranker
    _blocks: dict[int, Block] = field(default_factory=dict)

    def top(self, position: int, count: int) -> list[RankedConcept]:
        """The best candidates of the code at `position`, the most probable first."""
        block, row = self._block(position // _AT_ONCE), position % _AT_ONCE
        ids, chances = block.ids[row].tolist(), block.probabilities[row].tolist()
        offers = self.shortlists.labels.offers.get(position, [])
        rest = 1 - max((offer.probability for offer in offers), default=0)
        own = {i: rest * chance for i, chance in zip(ids, chances, strict=True) if i}
        ranked = [
            replace(offer, probability=offer.probability + own.pop(offer.concept.id, 0))
            for offer in offers
        ]
        for i in sorted(own, key=lambda i: -own[i])[:count]:
            ranked.append(self._candidate(position, block, ids.index(i), own[i]))
        return sorted(ranked, key=lambda candidate: -candidate.probability)[:count]

    @cached_property
    def first(self) -> Floats:
        """The probability of each code's first candidate, or 0 where it has none."""
        blocks = range(0, len(self.shortlists.ids), _AT_ONCE)
        best = [self._block(start // _AT_ONCE).probabilities.max(axis=1) for start in blocks]
        first = np.concatenate([np.zeros(0, np.float32), *best])
        for position, offers in self.shortlists.labels.offers.items():
            if offers:
                first[position] = self.top(position, 1)[0].probability
        return first

    def _candidate(self, position: int, block: Block, slot: int, chance: float) -> RankedConcept:
        labels, slots, row = self.shortlists.labels, self.shortlists.slots, position % _AT_ONCE
        if slot < slots.concept_of.shape[1]:
            concept = labels.concepts[slots.concept_of[position, slot]]
            name = labels.names[slots.name_of[position, slot]]
        else:
            concept = self.answers.concepts[block.ids[row, slot]]
            name = concept.name
        lender = labels.texts[at].name if (at := block.lenders[row, slot]) >= 0 else ""
        reason = explain(labels.texts[position], concept, name, lender, block.habitual[row, slot])
        return RankedConcept(concept, chance, reason)

    def _block(self, number: int) -> Block:
        if number not in self._blocks:
            rows = np.arange(len(self.shortlists.ids))[number * _AT_ONCE :][:_AT_ONCE]
            self._blocks[number] = self._ranked(rows)
        return self._blocks[number]

    def _ranked(self, rows: Ints) -> Block:
        logits, ids = self.shortlists.slots.logits[rows], self.shortlists.ids[rows]
        lenders, habitual = np.full(ids.shape, -1), np.zeros(ids.shape, np.bool_)
        if self.answers.count:
            logits, ids, features, lenders = self.answers.evidence(rows)
            logits = logits + self.ranker.answers(features) * (ids > 0)
            told = (features["neighbour"] >= _CLOSE) | (features["borrowed"] > 0)
            lenders, habitual = np.where(told, lenders, -1), features["habit"] > 1
        # The last column is "none of these", whose logit is 0.
        shares = np.exp(log_softmax(np.pad(logits, ((0, 0), (0, 1)))))[:, :-1]
        names = self.shortlists.spellings[rows]
        shares[:, : names.shape[1]] = _pooled(shares[:, : names.shape[1]], names)
        calibrated = sigmoid(self.ranker.slope * logit(shares) + self.ranker.intercept)
        calibrated *= ids > 0
        return Block(
            calibrated / calibrated.sum(axis=1, keepdims=True).clip(1), ids, lenders, habitual
        )


def rank(
    shortlists: Shortlists,
    answers: Mapping[str, Sequence[Concept]] | None = None,
    ranker: Ranker | None = None,
) -> Ranking:
    """Rank a list, learning from `answers` by code. An empty answer is "no concept"."""
    return Ranking(shortlists, ListAnswers(shortlists, answers or {}), ranker or load_ranker())


def _pooled(shares: Floats, names: NDArray[np.int64]) -> Floats:
    """Concepts of one name are one meaning, so the best of them takes most of their shares."""
    among = (names[:, :, None] == names[:, None, :]) * shares[:, None, :]
    best = among.argmax(axis=2) == np.arange(shares.shape[1])
    return np.asarray(_TWIN_KEEPS * shares + (1 - _TWIN_KEEPS) * best * among.sum(axis=2))
