"""A matcher's results on labelled sources."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from omopmap.matching.matcher import Matcher
from omopmap.matching.scores import Floats, Scores
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.labelled import LabelledSource
from omopmap.training.evaluation.effort import after_a_quarter
from omopmap.training.evaluation.measures import (
    Ratio,
    by_meaning,
    f1,
    hit_at,
    in_mapping,
    reliability,
    routing_measures,
)
from omopmap.training.labels import Labels, pair_labels


@dataclass(frozen=True)
class Result:
    source: str
    unseen: bool
    """No source of its family was used to train or calibrate the model."""
    measures: dict[str, Ratio]
    reliability: NDArray[np.float64]


BY_MEANING = "_by_meaning"
"""Ends the name of a measure that was taken with companion fields merged."""


def _both_ways(
    name: str, measure: Callable[[Any, Labels], Ratio], grid: NDArray[Any], labels: Labels
) -> dict[str, Ratio]:
    merged = by_meaning(grid, load_cdm()), by_meaning(labels, load_cdm())
    return {name: measure(grid, labels), name + BY_MEANING: measure(*merged)}


def _accuracy(score: Floats, chosen: NDArray[np.bool_], labels: Labels) -> dict[str, Ratio]:
    return (
        _both_ways("hit_at_1", partial(hit_at, 1), score, labels)
        | _both_ways("hit_at_5", partial(hit_at, 5), score, labels)
        | _both_ways("f1", f1, chosen, labels)
    )


def measure(scores: Scores, labels: Labels, *, effort: bool = False) -> dict[str, Ratio]:
    """Every measure of scores for CDM 5.4. `effort` adds F1 after a quarter are answered."""
    measures = _accuracy(scores.probability, in_mapping(scores), labels)
    if effort:
        live, known = after_a_quarter(scores, labels)
        unanswered = labels.copy()
        unanswered[list(known.columns)] = -1
        measures |= _both_ways("f1_at_25", f1, in_mapping(live), labels)
        measures |= _both_ways("f1_unanswered", f1, in_mapping(live), unanswered)
    return measures | routing_measures(scores, labels)


def evaluate(matcher: Matcher, source: LabelledSource, *, effort: bool = False) -> Result:
    """Score a source against CDM 5.4, and `measure` the scores."""
    cdm = load_cdm()
    scores, labels = matcher.score(source.dictionary, cdm), pair_labels(source, cdm)
    return Result(
        source.name,
        bool(source.family) and source.family not in matcher.families,
        measure(scores, labels, effort=effort),
        reliability(scores.probability, labels),
    )


def baseline_measures(similarity: Floats, source: LabelledSource) -> dict[str, Ratio]:
    """Measure a baseline. It has no threshold, so each column maps to its most similar field."""
    first = np.arange(similarity.shape[1]) == similarity.argmax(axis=1, keepdims=True)
    return _accuracy(similarity, first, pair_labels(source, load_cdm()))
