"""Combining a language model's answers with the matcher's scores.

Small logistic models turn the answers into probabilities, with the matcher's help where the answers
are silent. The result is averaged with the matcher's own, by a weight that the answers must earn.
`benchmarks/language_model.py --fit` fits the models.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from omopmap.matching.arrays import (
    Features,
    Weights,
    logit,
    mean_rows,
    reduce_columns,
    reduce_rows,
    sigmoid,
    weigh,
)
from omopmap.matching.language_model.answers import Chances
from omopmap.matching.meanings import meanings, purposes
from omopmap.matching.scores import Floats, Scores
from omopmap.schema.series import series_labels

FITTED = Path(__file__).with_name("combiner.json")
_NONSENSE, _TRUSTED = 0.25, 0.75
"""Answers are not used below the first agreement, and count in full from the second."""
_UNPROVEN = 0.4
"""The agreement where the matcher is sure of no column."""
_HARDLY = 0.1
"""A column whose fields all have a lower chance counts as having none."""
_FAILED, _PASSED = 0.6, 0.9
"""The shares of the check questions that earn no weight, and full weight."""
_LEAST_WEIGHT = 0.1
"""Answers that earn less are not used: they gain little, and would stop all settling unasked."""
_MATCHER_SHARE = 0.05
"""The share of each probability that stays the matcher's, however good the answers seem."""


@dataclass(frozen=True)
class AnswerGrid:
    """A language model's answers beside the matcher's scores, and the features of both."""

    scores: Scores
    answers: Mapping[int, Chances]

    @cached_property
    def chance(self) -> Floats:
        """(columns, fields): the model's stated chances, and 0 where it did not name the field."""
        chance = np.zeros_like(self.scores.probability)
        for i, own in self.answers.items():
            chance[i, list(own)] = np.divide(list(own.values()), 100)
        return chance

    @cached_property
    def answered(self) -> Floats:
        """(columns, 1): 1 where the model answered, else 0."""
        return np.isin(range(len(self.chance)), list(self.answers)).astype(np.float32)[:, None]

    @cached_property
    def _by_table(self) -> Floats:
        """(source tables, CDM tables): the highest chance of any pair between the two."""
        by_target = reduce_columns(np.maximum, self.chance, np.array(self.scores.cdm.table_of))
        return reduce_rows(np.maximum, by_target, np.array(self.scores.dictionary.table_of))

    def named_features(self) -> Features:
        """For a pair that the model named. Neither the matcher nor teams' habits add to it."""
        yield "answer: chance", _odds(self.chance)

    def unnamed_features(self) -> Features:
        """For a pair that it did not name, which may be a named one's counterpart elsewhere."""
        scores, purpose = self.scores, purposes(self.scores.cdm)
        tables = np.ix_(scores.dictionary.table_of, scores.cdm.table_of)
        yield "matcher: probability", np.log(scores.probability + 1e-3)
        yield "answer: purpose", _odds(reduce_columns(np.maximum, self.chance, purpose))[:, purpose]
        yield "answer: table", _odds(self._by_table)[tables]

    def nothing_features(self) -> Features:
        yield "matcher: nothing", _odds(self.scores.nothing[:, None])
        yield "answer: best", _odds(self.chance.max(axis=1, keepdims=True))

    def feeds_features(self) -> Features:
        yield "matcher: feeds", _odds(self.scores.feeds)
        yield "answer: best", _odds(self._by_table)

    def agreement(self) -> float:
        """How well the model's first fields agree with the matcher, where the matcher is sure.

        A column scores 1 if that field means the same as the matcher's first, less as the matcher
        finds it less likely, and 0 if the model named none. A series counts once. One imagined
        column scores `_UNPROVEN`, so that a few columns decide nothing.
        """
        scores, meaning = self.scores, meanings(self.scores.cdm)
        own = reduce_columns(np.maximum, scores.probability, meaning)
        first, best = meaning[self.chance.argmax(axis=1)], own.max(axis=1)
        shared = own[np.arange(len(own)), first] * (self.chance.max(axis=1) >= _HARDLY)
        series = np.array(series_labels(scores.dictionary.columns))
        counts = best * self.answered[:, 0] / np.bincount(series)[series]
        return float((counts @ shared + _UNPROVEN) / (counts @ best + 1))

    def weight(self, check_score: Callable[[], float] = lambda: 0) -> float:
        """How far to move the scores towards the answers, from 0 to 1.

        Where the two partly disagree, either may be wrong, so `check_score` decides: the share of
        the check questions that the model gets right. It is not called otherwise.
        """
        agreement = self.agreement()
        if not _NONSENSE <= agreement < _TRUSTED:
            return float(agreement >= _TRUSTED)
        earned = (check_score() - _FAILED) / (_PASSED - _FAILED)
        weight = round(min(max(earned, 0), 1) ** 2, 2)
        return weight if weight >= _LEAST_WEIGHT else 0


@dataclass(frozen=True)
class Combiner:
    """The weights of the logistic models, and the threshold for proposing their pairs."""

    named: Weights
    unnamed: Weights
    nothing: Weights
    feeds: Weights
    proposed: float

    def combine(self, grid: AnswerGrid, weight: float) -> Scores:
        """The scores, moved by `weight` towards the answers. Unanswered columns keep their own."""
        scores = grid.scores
        if not weight:
            return scores
        share = grid.answered * np.float32(weight * (1 - _MATCHER_SHARE))
        pairs = np.where(
            grid.chance > 0,
            weigh(grid.named_features(), self.named),
            weigh(grid.unnamed_features(), self.unnamed),
        )
        probability = _mix(scores.probability, pairs, share)
        nothing = _mix(scores.nothing[:, None], weigh(grid.nothing_features(), self.nothing), share)
        table_share = mean_rows(share, np.array(scores.dictionary.table_of))
        own = scores.thresholds.proposed
        proposed = own + (self.proposed - own) * weight * float(grid.answered.mean())
        return replace(
            scores,
            thresholds=replace(scores.thresholds, proposed=proposed),
            probability=probability,
            nothing=np.minimum(nothing[:, 0], 1 - probability.max(axis=1)),
            feeds=_mix(scores.feeds, weigh(grid.feeds_features(), self.feeds), table_share),
            opinions=grid.answers,
        )


@cache
def fitted_combiner() -> Combiner:
    return Combiner(**json.loads(FITTED.read_bytes()))


def _odds(probability: Floats) -> Floats:
    """Log odds, bounded so that no stated certainty can outweigh all else."""
    return logit(probability.clip(0.005, 0.99))


def _mix(own: Floats, logits: Floats, share: Floats) -> Floats:
    return own + share * (sigmoid(logits) - own)
