"""The matcher's scores for a source, and the thresholds that route them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from omopmap.schema.cdm import Cdm
from omopmap.schema.consultation import Consultation
from omopmap.schema.dictionary import Dictionary

Floats = NDArray[np.float32]
NEVER = 2.0
"""A threshold that no probability reaches."""


@dataclass(frozen=True, slots=True)
class Thresholds:
    """The least probability for each route, fixed on sources that the model was not trained on."""

    proposed: float
    auto: float
    """For accepting one pair without review."""
    settled: float
    """For accepting a column's whole answer, so that it leaves the queue without review."""
    nothing: float
    """For settling a column as "maps to nothing" without review."""


@dataclass(frozen=True, eq=False)
class Scores:
    """Calibrated probabilities; rows follow `dictionary.columns`, columns `cdm.fields`."""

    dictionary: Dictionary
    cdm: Cdm
    model: str
    """The version of the model that gave them."""
    thresholds: Thresholds
    probability: Floats
    """(columns, fields): the probability that the column feeds the field."""
    nothing: Floats
    """(columns,): the probability that the column maps to nothing."""
    feeds: Floats
    """(source tables, CDM tables): the probability that the source table feeds the CDM table."""
    roles: Floats
    """(columns, roles): the network's logit for each of `omopmap.matching.roles.ROLES`."""
    vectors: Floats
    """(columns, width): unit vectors that are close where columns are alike."""
    cues: NDArray[np.int32] | None = field(default=None, kw_only=True)
    """What led to each role, for `omopmap.matching.cues.cue_of`. Scores from 0.1.0 have none."""
    live_weights: Mapping[str, float] | None = field(default=None, kw_only=True)
    """The model's weights for live learning. None stands for the bundled model's."""
    consultation: Consultation | None = field(default=None, kw_only=True)
    """What a site's language model contributed, if one was asked."""
    opinions: Mapping[int, Mapping[int, int]] = field(default_factory=dict, kw_only=True)
    """For each column that the language model's answer moved, its chances in percent, by field."""

    def best(self, top: int) -> NDArray[np.intp]:
        """(columns, top): each column's likeliest fields, best first."""
        return np.argsort(-self.probability, axis=1, kind="stable")[:, :top]
