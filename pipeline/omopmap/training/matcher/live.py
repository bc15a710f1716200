"""Fitting live learning's weights, on simulated reviews."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from math import ceil

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from omopmap.matching.arrays import Weights
from omopmap.matching.habits import Habits, prior_of
from omopmap.matching.known import Known
from omopmap.matching.scores import Scores
from omopmap.training.evaluation.effort import answers, partly_answered
from omopmap.training.labels import Labels

_SHARES_KNOWN = 0.02, 0.05, 0.1, 0.25, 0.4, 0.6
_SHARES_BY_QUEUE = 0.02, 0.05, 0.08, 0.12, 0.16, 0.2, 0.25
_PENALTY = 2.0

Sample = dict[str, NDArray[np.floating]]


def _at_random(scores: Scores, labels: Labels, random: np.random.Generator) -> list[Known]:
    """Stages of a review that takes the columns in no set order."""
    return [partly_answered(scores, labels, share, random)[0] for share in _SHARES_KNOWN]


def _by_queue(scores: Scores, labels: Labels) -> list[Known]:
    """Early stages of a review that follows the queue."""
    stages = {ceil(share * len(labels)) for share in _SHARES_BY_QUEUE}
    review = islice(answers(scores, labels), max(stages) + 1)
    return [known for _, known in review if len(known.columns) in stages]


def _samples(
    scores: Scores, labels: Labels, stages: Sequence[Known], random: np.random.Generator
) -> Iterator[Sample]:
    """Training data from the open pairs at several stages of a simulated review.

    Only a sample of the unlikely wrong pairs is kept, with weights that make up for the rest.
    """
    prior = prior_of(scores)
    column_weight = 1 / np.bincount(prior.series)[prior.series, None] ** 0.5
    column_weight *= min(1, (150 / column_weight.sum()) ** 0.5)
    for known in stages:
        rows = np.setdiff1d(np.flatnonzero((labels >= 0).all(axis=1)), list(known.columns))
        habits = Habits(scores, known)
        shape = len(habits.fed), labels.shape[1]
        sample = {
            n: np.broadcast_to(v, shape)[prior.table[rows]] for n, v in habits.table_features()
        }
        sample |= habits.column_features(rows)
        likely = (
            10 * scores.probability[rows]
            + 0.1 * sample["table: fed"]
            + sample["name: surprise"].clip(0)
        )
        chance = np.clip(likely + sample["alike: chosen"] + labels[rows], 0.01, 1)
        kept = random.random(chance.shape) < chance
        sample |= {
            "prior": prior.logits[rows],
            "right": labels[rows],
            "weight": column_weight[rows] / chance,
        }
        yield {n: np.broadcast_to(v, kept.shape)[kept].astype(float) for n, v in sample.items()}


def _fit(samples: Sequence[Sample]) -> Weights:
    features = {name: np.concatenate([s[name] for s in samples]) for name in samples[0]}
    prior, right, weight = features.pop("prior"), features.pop("right"), features.pop("weight")
    x = np.stack(list(features.values()), axis=1)

    def loss(slopes: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits = prior + x @ slopes
        total = weight @ (np.logaddexp(0, logits) - right * logits) + _PENALTY * slopes @ slopes
        return total, (weight * (expit(logits) - right)) @ x + 2 * _PENALTY * slopes

    # What a namesake was mapped to never counts against mapping a column the same way.
    bounds = [(0 if name.startswith("name:") else None, None) for name in features]
    slopes = minimize(loss, np.zeros(len(features)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return dict(zip(features, slopes.round(3).tolist(), strict=True))


def fit_live(sources: Sequence[tuple[Scores, Labels]]) -> Weights:
    """Fit a logistic model whose output is added to the matcher's own logits.

    The queue's order depends on the weights, so the first ones come from reviews in no set order.
    """
    random, samples = np.random.default_rng(0), list[Sample]()
    for scores, labels in sources:
        samples += _samples(scores, labels, _at_random(scores, labels, random), random)
    first = _fit(samples)
    for scores, labels in sources:
        stages = _by_queue(replace(scores, live_weights=first), labels)
        samples += _samples(scores, labels, stages, random)
    return _fit(samples)
