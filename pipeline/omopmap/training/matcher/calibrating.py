"""Fitting the structure stage, on sources that the network was not trained on."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from omopmap.matching.arrays import Features, Weights, logit
from omopmap.matching.evidence import NetworkEvidence
from omopmap.matching.scores import Floats
from omopmap.matching.structure import SourceLayout, Structure
from omopmap.schema.labelled import LabelledSource
from omopmap.training.labels import Labels, any_of, nothing_labels, pair_labels
from omopmap.training.sources import Split, split_of

_INVENTED_WEIGHT = 0.3
"""The sample weight of invented sources. They are easy, and would make the model overconfident."""
_FOLDS = 4
_NEGLIGIBLE = 1e-3
_NOT_FITTED = "priors"
"""Stored models have weights for each CDM table and role, but those do not carry to a new team."""

Sample = tuple[Features, Labels, NDArray[np.floating]]
"""Training data for a logistic model: features, labels and sample weights."""


def calibration_sources(sources: Sequence[LabelledSource]) -> list[LabelledSource]:
    """The validation sources that say what maps to nothing, as well as what maps."""
    whole = (source for source in sources if source.complete and source.labelled_fields is None)
    return [source for source in whole if split_of(source) is Split.VALIDATION]


@dataclass(frozen=True)
class Case:
    """A labelled source with the network's outputs for it."""

    source: LabelledSource
    evidence: NetworkEvidence

    @cached_property
    def layout(self) -> SourceLayout:
        return SourceLayout(self.evidence)

    @cached_property
    def labels(self) -> Labels:
        return pair_labels(self.source, self.evidence.cdm)

    @cached_property
    def weight(self) -> Floats:
        """(columns, 1): sample weights, lowered for series, large sources and invented ones."""
        size = min(1, (150 / float(self.layout.column_weight.sum())) ** 0.5)
        return self.layout.column_weight * np.float32(
            size * (_INVENTED_WEIGHT if self.source.invented else 1)
        )

    def pairs(self) -> Sample:
        labels = np.take_along_axis(self.labels, self.layout.shortlist, axis=1)
        return self.layout.pair_features(), labels, self.weight

    def nothing(self, probability: Floats) -> Sample:
        labels = nothing_labels(self.labels)[:, None]
        return self.layout.nothing_features(probability), labels, self.weight

    def feeds(self, probability: Floats) -> Sample:
        cdm, table = self.evidence.cdm, self.layout.table
        fed = any_of(self.labels, cdm.table_of, len(cdm.tables))
        labels = np.stack([fed[table == t].max(axis=0) for t in np.unique(table)])
        return self.layout.feeds_features(probability), labels, self.weight.max(keepdims=True)


def fit_logistic(samples: Iterable[Sample], without: Collection[str] = ()) -> Weights:
    """Fit a logistic model. Features in the groups named by `without` are left out."""
    rows, labels, weights = [], [], []
    for features, own, weight in samples:
        kept = {name: values for name, values in features if name.split(":")[0] not in without}
        known = own >= 0
        rows.append(np.stack([np.broadcast_to(v, own.shape)[known] for v in kept.values()], axis=1))
        labels.append(own[known])
        weights.append(np.broadcast_to(weight, own.shape)[known])
    x = np.concatenate(rows, dtype=np.float64)
    # The floor keeps the penalty on rare flags, whose spread is tiny, from vanishing.
    mean, spread = x.mean(axis=0), np.maximum(x.std(axis=0), 0.5)
    model = LogisticRegression(C=0.1, solver="newton-cholesky")
    model.fit((x - mean) / spread, np.concatenate(labels), np.concatenate(weights))
    slopes = model.coef_[0] / spread
    bias = float(model.intercept_[0] - slopes @ mean)
    return {"bias": bias, **dict(zip(kept, slopes.tolist(), strict=True))}


class Tempering(NamedTuple):
    """A linear change to the pairs' logits, for a model that is too sure on new sources."""

    slope: float = 1
    shift: float = 0

    def of(self, weights: Weights) -> Weights:
        scaled = {name: self.slope * weight for name, weight in weights.items()}
        return scaled | {"bias": scaled["bias"] + self.shift}


AS_FITTED = Tempering()


def fit_tempering(unseen: Iterable[tuple[Floats, Labels, Floats]]) -> Tempering:
    """Platt scaling, from the probabilities, labels and weights of sources new to the model."""
    weights = fit_logistic(
        (iter([("logit", logit(p))]), np.where(p > _NEGLIGIBLE, labels, np.int8(-1)), weight)
        for p, labels, weight in unseen
    )
    return Tempering(weights["logit"], weights["bias"])


def fit_structure(
    cases: Sequence[Case], without: Collection[str] = (), tempering: Tempering = AS_FITTED
) -> Structure:
    pairs = tempering.of(fit_logistic((case.pairs() for case in cases), {*without, _NOT_FITTED}))
    scored = [(case, case.layout.pairs(pairs)) for case in cases]
    return Structure(
        pairs,
        fit_logistic(case.nothing(probability) for case, probability in scored),
        fit_logistic(case.feeds(probability) for case, probability in scored),
    )


def cross_fit(
    cases: Sequence[Case], without: Collection[str] = (), tempering: Tempering = AS_FITTED
) -> list[tuple[Case, Structure]]:
    """Each real case, with a structure stage that was fitted without its family."""
    real = [case for case in cases if not case.source.invented]
    families = sorted({case.source.family for case in real})
    fitted = []
    for held in filter(None, (families[fold::_FOLDS] for fold in range(_FOLDS))):
        others = [case for case in cases if case.source.family not in held]
        structure = fit_structure(others, without, tempering)
        fitted += [(case, structure) for case in real if case.source.family in held]
    return fitted
