"""The structure stage: from the network's view of each pair to calibrated probabilities.

Three logistic models read named features. A pair is judged with its column's role, and with
its rivals for the same field and table; "maps to nothing" and "this table feeds that" follow.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from omopmap.matching.arrays import (
    Features,
    Ints,
    Weights,
    log_softmax,
    logit,
    mean_rows,
    numbered,
    one_hot,
    reduce_columns,
    reduce_rows,
    sigmoid,
    weigh,
)
from omopmap.matching.evidence import NetworkEvidence
from omopmap.matching.meanings import FORMS, forms, meanings, purposes
from omopmap.matching.roles import ROLES, role_of
from omopmap.matching.scores import Floats, Scores, Thresholds
from omopmap.schema.series import series_labels

SHORTLIST = 32
"""How many of a column's best fields are calibrated. The rest follow in the network's order."""
_WIDEST = 200
"""Table widths and positions are capped here, since no calibration source had wider tables."""
_FORM_SHARE = 0.2
"""A source is wholly forms if this share of its columns claim the codes or results of others."""


@dataclass(frozen=True)
class SourceLayout:
    """Computes the structure stage's features from the network's outputs for one source."""

    evidence: NetworkEvidence

    @cached_property
    def shortlist(self) -> Ints:
        return np.argsort(-self.evidence.columns.pairs, axis=1)[:, :SHORTLIST]

    @cached_property
    def table(self) -> Ints:
        """(columns,): the position of each column's source table."""
        return np.array(self.evidence.dictionary.table_of)

    @cached_property
    def target(self) -> Ints:
        """(fields,): the position of each field's CDM table."""
        return np.array(self.evidence.cdm.table_of)

    @cached_property
    def series(self) -> Ints:
        """(columns,): a number that the columns of a series share."""
        return numbered(series_labels(self.evidence.dictionary.columns))

    @cached_property
    def name(self) -> Ints:
        """(columns,): a number that columns of one name share."""
        return numbered([column.key[1] for column in self.evidence.dictionary.columns])

    @cached_property
    def column_weight(self) -> Floats:
        """(columns, 1): 1/n for each column of a series of n, such as `dx1` to `dx25`, else 1."""
        return (1 / np.bincount(self.series)[self.series, None]).astype(np.float32)

    def listed(self, grid: Floats) -> Floats:
        return np.take_along_axis(grid, self.shortlist, axis=1)

    def by_target(self, operation: np.ufunc, grid: Floats) -> Floats:
        return reduce_columns(operation, grid, self.target)

    def column_features(self) -> Features:
        columns, tables = self.evidence.columns, self.evidence.tables
        position = np.arange(len(self.table)) - np.searchsorted(self.table, self.table)
        width = reduce_rows(np.add, self.column_weight, self.table)[self.table]
        unmapped = sigmoid(columns.nothing)[:, None]
        yield "nothing: column", columns.nothing[:, None]
        yield "nothing: table", tables.nothing[:, None]
        yield "nothing: share of table", mean_rows(unmapped, self.table)[self.table]
        yield "place: position", np.log1p(position[:, None].clip(max=_WIDEST), dtype=np.float32)
        yield "place: table width", np.log(width.clip(max=_WIDEST))
        # The length of the series, under the name that stored models have for it.
        yield "place: family size", np.log((1 / self.column_weight).clip(max=_WIDEST / 4))

    def pair_features(self) -> Features:
        """Features of each shortlisted pair, shaped (columns, shortlist)."""
        logits = self.evidence.columns.pairs
        share = log_softmax(logits)
        yield "network: logit", self.listed(logits)
        yield "network: probability", sigmoid(self.listed(logits))
        yield "network: log share", self.listed(share)
        yield "network: share", np.exp(self.listed(share))
        yield from self.column_features()
        yield from self._tables(np.exp(share))
        yield from self._roles()
        yield from self._rivals()
        yield from self._meanings(np.exp(share))
        yield from self._peers(np.exp(share))
        yield "network: rank", np.log1p(np.arange(self.shortlist.shape[1], dtype=np.float32))
        yield "network: best", logits.max(axis=1, keepdims=True)

    def _meanings(self, share: Floats) -> Features:
        """The evidence for a field's meaning and table, apart from the form that teams prefer."""
        cdm, logits = self.evidence.cdm, self.evidence.columns.pairs
        for name, group in ("companions", meanings(cdm)), ("table", self.target):
            at = group[self.shortlist]
            best = np.take_along_axis(reduce_columns(np.maximum, logits, group), at, axis=1)
            total = np.take_along_axis(reduce_columns(np.add, share, group), at, axis=1)
            yield f"meaning: best of {name}", best
            yield f"meaning: share of {name}", total
            yield f"meaning: log share of {name}", np.log(total + 1e-4)
        yield from one_hot("habits", FORMS, forms(cdm)[self.shortlist])
        yield "habits: required", np.array([field.required for field in cdm.fields])[self.shortlist]

    def _peers(self, share: Floats) -> Features:
        """What the column's series says of the field, and its namesakes of the field's purpose."""
        logits, purpose = self.evidence.columns.pairs, purposes(self.evidence.cdm)
        own = reduce_columns(np.add, share, purpose)
        for name, grid in ("own purpose", own), ("namesakes", mean_rows(own, self.name)[self.name]):
            listed = np.take_along_axis(grid, purpose[self.shortlist], axis=1)
            yield f"peers: {name}", np.log(listed + 1e-4)
        yield "peers: series", self.listed(mean_rows(logits, self.series)[self.series] - logits)

    def _tables(self, share: Floats) -> Features:
        """How the column's table compares with the other tables that could feed the field's."""
        target, feeds = self.target[self.shortlist], self.evidence.tables.feeds
        mapped = sigmoid(-self.evidence.columns.nothing)[:, None]
        votes = reduce_rows(
            np.add, self.by_target(np.add, share) * mapped * self.column_weight, self.table
        )
        vote_share = np.log(votes / (votes.sum(axis=0) + 1e-6) + 1e-3)[self.table]
        yield "rivals: best table", np.take_along_axis(feeds - feeds.max(axis=0), target, axis=1)
        yield "rivals: table's share", np.take_along_axis(vote_share, target, axis=1)
        yield from one_hot("priors", (t.name for t in self.evidence.cdm.tables), target)

    def _roles(self) -> Features:
        role = np.array([role_of(field) for field in self.evidence.cdm.fields])[self.shortlist]
        logits = self.evidence.columns.roles
        namesakes = mean_rows(sigmoid(logits), self.name)[self.name]
        yield "role: logit", np.take_along_axis(logits, role, axis=1)
        yield "role: probability", np.take_along_axis(sigmoid(logits), role, axis=1)
        yield "role: namesakes", np.take_along_axis(namesakes, role, axis=1)
        yield from one_hot("priors", (f"role {role}" for role in ROLES), role)

    def _rivals(self) -> Features:
        """How the column compares with the other columns that could feed the same field."""
        logits = self.evidence.columns.pairs
        gap = self.listed(logits - reduce_rows(np.maximum, logits, self.table)[self.table])
        demand = sigmoid(logits) * self.column_weight
        others = self.listed(reduce_rows(np.add, demand, self.table)[self.table] - demand)
        yield "rivals: gap in table", gap
        yield "rivals: lead in table", np.exp(4 * gap)
        yield "rivals: claims in table", np.log(others.clip(0) + 0.05)
        yield "rivals: gap in source", self.listed(logits - logits.max(axis=0))
        yield "rivals: fellow items", self._fellow_items(others.clip(0))

    def _fellow_items(self, others: Floats) -> Floats:
        """Other columns' claims on a code or a result, times how much of the source is forms.

        A form has a column for each thing that is asked or measured, and those are no rivals.
        """
        role = np.array([ROLES[role_of(field)] for field in self.evidence.cdm.fields])
        claims = others * np.isin(role, ["code", "result"])[self.shortlist]
        shared = sigmoid(self.listed(self.evidence.columns.pairs)) * claims / (claims + 1.5)
        items = shared.max(axis=1, keepdims=True) * self.column_weight
        # Three imagined columns keep a tiny source from passing for a form.
        share = float(items.sum() / (self.column_weight.sum() + 3))
        return (np.log1p(claims) * min(share / _FORM_SHARE, 1)).astype(np.float32)

    def nothing_features(self, probability: Floats) -> Features:
        """Features for "maps to nothing", shaped (columns, 1)."""
        yield from self.column_features()
        yield "pairs: best", logit(probability.max(axis=1, keepdims=True))
        yield "pairs: expected", np.log(probability.sum(axis=1, keepdims=True))
        yield "role: best", self.evidence.columns.roles.max(axis=1, keepdims=True)

    def feeds_features(self, probability: Floats) -> Features:
        """Features for "this table feeds that one", shaped (source tables, CDM tables)."""
        best = self.by_target(np.maximum, reduce_rows(np.maximum, probability, self.table))
        total = self.by_target(
            np.add, reduce_rows(np.add, probability * self.column_weight, self.table)
        )
        yield "tables: logit", mean_rows(self.evidence.tables.feeds, self.table)
        yield "pairs: best", logit(best)
        yield "pairs: expected", np.log(total)

    def pairs(self, weights: Weights) -> Floats:
        """(columns, fields): calibrated probabilities."""
        listed = weigh(self.pair_features(), weights)
        network = self.evidence.columns.pairs
        last = self.listed(network)[:, -1:]
        logits = listed.min(axis=1, keepdims=True) + (network - last) / 2
        np.put_along_axis(logits, self.shortlist, listed, axis=1)
        return sigmoid(logits)


@dataclass(frozen=True)
class Structure:
    """The weights of the three logistic models."""

    pairs: Weights
    nothing: Weights
    feeds: Weights

    def calibrate(self, evidence: NetworkEvidence, model: str, thresholds: Thresholds) -> Scores:
        layout = SourceLayout(evidence)
        probability = layout.pairs(self.pairs)
        nothing = sigmoid(weigh(layout.nothing_features(probability), self.nothing))[:, 0]
        return Scores(
            evidence.dictionary,
            evidence.cdm,
            model,
            thresholds,
            probability,
            nothing=np.minimum(nothing, 1 - probability.max(axis=1)),
            feeds=sigmoid(weigh(layout.feeds_features(probability), self.feeds)),
            roles=evidence.columns.roles,
            vectors=evidence.columns.vectors,
        )
