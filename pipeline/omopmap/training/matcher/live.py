"""Fitting live learning's weights: `python -m omopmap.training.matcher.live MODEL DATA`."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from omopmap.matching.arrays import Weights
from omopmap.matching.habits import Habits, prior_of
from omopmap.matching.matcher import Matcher
from omopmap.matching.model import read_files
from omopmap.matching.scores import Scores
from omopmap.schema.catalogue import load_cdm
from omopmap.training.evaluation.effort import partly_answered
from omopmap.training.labels import Labels, pair_labels
from omopmap.training.matcher.calibrating import calibration_sources
from omopmap.training.sources import all_sources

_SHARES_KNOWN = 0.02, 0.05, 0.1, 0.15, 0.25, 0.25, 0.4, 0.6
_PENALTY = 2.0

Sample = dict[str, NDArray[np.floating]]


def _samples(scores: Scores, labels: Labels, random: np.random.Generator) -> Iterator[Sample]:
    """Training data from the open pairs at several stages of a simulated review.

    Only a sample of the unlikely wrong pairs is kept, with weights that make up for the rest.
    """
    prior = prior_of(scores)
    column_weight = 1 / np.bincount(prior.series)[prior.series, None] ** 0.5
    column_weight *= min(1, (150 / column_weight.sum()) ** 0.5)
    for share in _SHARES_KNOWN:
        known, rows = partly_answered(scores, labels, share, random)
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


def fit_live(sources: Sequence[tuple[Scores, Labels]]) -> Weights:
    """Fit a logistic model whose output is added to the matcher's own logits."""
    random = np.random.default_rng(0)
    samples = [sample for source in sources for sample in _samples(*source, random)]
    features = {name: np.concatenate([s[name] for s in samples]) for name in samples[0]}
    prior, right, weight = features.pop("prior"), features.pop("right"), features.pop("weight")
    x = np.stack(list(features.values()), axis=1)

    def loss(slopes: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits = prior + x @ slopes
        total = weight @ (np.logaddexp(0, logits) - right * logits) + _PENALTY * slopes @ slopes
        return total, (weight * (expit(logits) - right)) @ x + 2 * _PENALTY * slopes

    slopes = minimize(loss, np.zeros(len(features)), jac=True, method="L-BFGS-B").x
    return dict(zip(features, slopes.round(3).tolist(), strict=True))


def main(model: Path, data: Path) -> None:
    matcher, cdm = Matcher(model), load_cdm()
    sources = calibration_sources(all_sources(data))
    weights = fit_live([(matcher.score(s.dictionary, cdm), pair_labels(s, cdm)) for s in sources])
    replace(matcher.model, live_weights=weights).save(model, read_files(model))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
