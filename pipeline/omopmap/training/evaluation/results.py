"""A matcher's results on labelled sources."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from omopmap.matching.matcher import Matcher
from omopmap.matching.scores import Floats
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.labelled import LabelledSource
from omopmap.training.evaluation.effort import f1_at_25
from omopmap.training.evaluation.measures import (
    Ratio,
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


def _ranking(score: Floats, labels: Labels) -> dict[str, Ratio]:
    return {f"hit_at_{k}": hit_at(k, score, labels) for k in (1, 5)}


def evaluate(matcher: Matcher, source: LabelledSource, *, effort: bool = False) -> Result:
    """Measure against CDM 5.4. `effort` adds F1 after a quarter of the columns are answered."""
    cdm = load_cdm()
    scores, labels = matcher.score(source.dictionary, cdm), pair_labels(source, cdm)
    measures = _ranking(scores.probability, labels) | {"f1": f1(in_mapping(scores), labels)}
    if effort:
        measures["f1_at_25"], measures["f1_unanswered"] = f1_at_25(scores, labels)
    return Result(
        source.name,
        bool(source.family) and source.family not in matcher.families,
        measures | routing_measures(scores, labels),
        reliability(scores.probability, labels),
    )


def baseline_measures(similarity: Floats, source: LabelledSource) -> dict[str, Ratio]:
    """Measure a baseline. It has no threshold, so each column maps to its most similar field."""
    labels = pair_labels(source, load_cdm())
    first = np.arange(similarity.shape[1]) == similarity.argmax(axis=1, keepdims=True)
    return _ranking(similarity, labels) | {"f1": f1(first, labels)}
