"""The names of the features that this version computes, to check stored weights against."""

from functools import cache

import numpy as np

from omopmap.matching.arrays import Features, Weights
from omopmap.matching.evidence import NetworkEvidence
from omopmap.matching.habits import Habits
from omopmap.matching.known import Known
from omopmap.matching.roles import ROLES
from omopmap.matching.scores import Scores, Thresholds
from omopmap.matching.structure import SourceLayout
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap_models.smat.outputs import Outputs


@cache
def feature_names() -> dict[str, list[str]]:
    """The features of each logistic model, found by computing them for a one-column source."""
    cdm, dictionary = load_cdm(), Dictionary((Table("table", (Column("table", "column"),)),))
    shapes = (1, len(cdm.fields)), (1, len(cdm.tables)), (1, len(ROLES)), (1,), (1, 1)
    outputs = Outputs(*(np.full(shape, 0.5, np.float32) for shape in shapes))
    arrays = outputs.pairs, outputs.nothing, outputs.feeds, outputs.roles, outputs.vectors
    scores = Scores(dictionary, cdm, "", Thresholds(1, 1, 1, 1), *arrays)
    layout, habits = (
        SourceLayout(NetworkEvidence(dictionary, cdm, outputs, outputs)),
        Habits(scores, Known()),
    )
    return {
        "pairs": ["bias", *_names(layout.pair_features())],
        "nothing": ["bias", *_names(layout.nothing_features(scores.probability))],
        "feeds": ["bias", *_names(layout.feeds_features(scores.probability))],
        "live": _names(habits.table_features(), habits.column_features(np.arange(1))),
    }


def _names(*groups: Features) -> list[str]:
    return sorted(name for features in groups for name, _ in features)


def check_weights(stage: str, weights: Weights) -> None:
    """Raise ValueError if a weight is for a feature that this version does not compute."""
    if missing := sorted(weights.keys() - feature_names()[stage]):
        raise ValueError(
            f"the `{stage}` weights are for features that this version of omopmap lacks: "
            + ", ".join(map(repr, missing))
        )
