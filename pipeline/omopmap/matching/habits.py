"""Features for live learning: what the answers so far reveal of a team's choices.

Most compare what was chosen with what the matcher expected. All are 0 until something is answered.
A "slot" is a field's purpose whatever its table, so `condition_start_date` and `procedure_date`
share one (see `schema.events.slot_of`).
"""

from weakref import WeakKeyDictionary

import numpy as np

from omopmap.matching.arrays import Features, Ints, logit, numbered, reduce_columns, reduce_rows
from omopmap.matching.known import Known
from omopmap.matching.meanings import meanings
from omopmap.matching.scores import Floats, Scores
from omopmap.schema.events import slot_of
from omopmap.schema.series import series_labels

_LATEST = slice(-128, None)
"""Open columns are compared only with the latest answers, so that time stays linear."""
_ALIKE = 0.15
"""The least weight of a similar column's answer that a reason names."""
_USUAL_COMPANION = 0.7
"""About how often teams take a given field, where they map a column to its meaning."""


def _log_ratio(chosen: Floats, expected: Floats, smoothing: float) -> Floats:
    return np.log((chosen + smoothing) / (expected + smoothing))


class Prior:
    """Arrays derived from the matcher's scores before any answer, computed once for each source."""

    def __init__(self, scores: Scores) -> None:
        columns, fields = scores.dictionary.columns, scores.cdm.fields
        self.table = np.array(scores.dictionary.table_of)
        self.target = np.array(scores.cdm.table_of)
        self.series = np.array(series_labels(columns))
        self.name = numbered([column.key[1] for column in columns])
        self.slot = numbered([slot_of(field) for field in fields])
        self.meaning = meanings(scores.cdm)
        self.logits = logit(scores.probability)
        self.doubt = -self.logits.clip(max=0) / 5
        self.expected = scores.probability.sum(axis=1, keepdims=True)
        self.by_target = reduce_columns(np.maximum, scores.probability, self.target)
        self.by_slot = reduce_columns(np.maximum, scores.probability, self.slot)
        self.lift = logit(self.by_slot)[:, self.slot] - self.logits
        """(columns, fields): how far the logit of the best field in the same slot exceeds this."""


_PRIORS: WeakKeyDictionary[Scores, Prior] = WeakKeyDictionary()


def prior_of(scores: Scores) -> Prior:
    if scores not in _PRIORS:
        _PRIORS[scores] = Prior(scores)
    return _PRIORS[scores]


class _AnswersByLabel:
    """The answers of columns that have a label in common, such as their name."""

    def __init__(self, label: Ints, answered: Ints) -> None:
        labels, self._group, counts = np.unique(
            label[answered], return_inverse=True, return_counts=True
        )
        self.row = np.where(np.isin(label, labels), np.searchsorted(labels, label), len(labels))
        """Each column's row in `mean`. The last row is for labels that have no answer yet."""
        self._counts = np.append(counts, 0).astype(np.float32)[:, None]
        self.weight = self._counts / (self._counts + 0.3)

    def mean(self, answers: Floats) -> Floats:
        return reduce_rows(np.add, answers, self._group, len(self._counts)) / (self._counts + 0.3)


class Habits:
    def __init__(self, scores: Scores, known: Known) -> None:
        self._scores, self.prior = scores, (prior := prior_of(scores))
        self._answered = answered = np.fromiter(known.columns, np.intp)
        self._chosen = chosen = np.zeros((len(answered), len(prior.target)), np.float32)
        cells = [(row, j) for row, fields in enumerate(known.columns.values()) for j in fields]
        chosen[tuple(np.array(cells, np.intp).reshape(-1, 2).T)] = 1
        series = prior.series[answered]
        self._column_weight = (1 / np.bincount(series)[series, None]).astype(np.float32)

        self._to_target = self._by_table(reduce_columns(np.maximum, chosen, prior.target))
        self.fed = self._to_target > 0
        """(source tables, CDM tables): whether an answer or a steward says one feeds the other."""
        for table, targets in known.tables.items():
            self.fed[table, list(targets)] = True
        self._fed_fields = self.fed[:, prior.target].astype(np.float32)
        self._used_fields = self._fed_fields.max(axis=0)

        self._series, self._name = (
            _AnswersByLabel(prior.series, answered),
            _AnswersByLabel(prior.name, answered),
        )
        self._series_chosen = self._series.mean(chosen)
        self._name_chosen = self._name.mean(reduce_columns(np.maximum, chosen, prior.slot))
        self._name_fields = self._name.mean(chosen)
        self._name_surprise = self._name_chosen - self._name.mean(prior.by_slot[answered])

    def _by_table(self, answers: Floats) -> Floats:
        """Sum the answered columns' rows by source table. A series counts once."""
        tables = len(self._scores.dictionary.tables)
        return reduce_rows(
            np.add, answers * self._column_weight, self.prior.table[self._answered], tables
        )

    def table_features(self) -> Features:
        """Features that a table's columns share, shaped (source tables, fields)."""
        prior, scores, answered = self.prior, self._scores, self._answered
        chosen, expected = (
            self._by_table(self._chosen),
            self._by_table(scores.probability[answered]),
        )
        targets = self._to_target, self._by_table(prior.by_target[answered])
        mapped = self._by_table(self._chosen.max(axis=1, keepdims=True))
        yield "table: choice", _log_ratio(*targets, 0.3)[:, prior.target]
        yield "table: fed", self._fed_fields
        yield "table: passed over", (1 - self._fed_fields) * np.log1p(mapped)
        yield (
            "table: mapped",
            _log_ratio(mapped, self._by_table(1 - scores.nothing[answered, None]), 1),
        )
        yield "table: field taken", chosen > 0
        yield "table: field shared", np.log(chosen.clip(1))
        yield "table: field expected", np.log1p(expected)

        fields = np.stack([chosen.sum(axis=0), expected.sum(axis=0)])
        slots = reduce_columns(np.add, fields, prior.slot)[:, prior.slot]
        yield "team: field", _log_ratio(fields[0], fields[1], 0.3)
        yield "team: slot", _log_ratio(slots[0], slots[1], 1)
        yield "team: table", _log_ratio(targets[0].sum(0), targets[1].sum(0), 0.5)[prior.target]
        yield "team: table used", self._used_fields

        # Where a field's meaning was chosen, how often the team took this companion of it.
        meant = reduce_columns(np.maximum, self._chosen, prior.meaning)[:, prior.meaning]
        counts = np.stack([(grid * self._column_weight).sum(0) for grid in (self._chosen, meant)])
        taken, offered = reduce_columns(np.add, counts, prior.slot)[:, prior.slot]
        yield "team: companion", _log_ratio(taken / _USUAL_COMPANION, offered, 1)

    def column_features(self, rows: Ints) -> Features:
        """Features of the columns at `rows`, shaped (rows, fields)."""
        prior = self.prior
        fed, lift = self._fed_fields[prior.table[rows]], prior.lift[rows]
        yield "fit: in fed table", fed * lift
        yield "fit: in used table", self._used_fields * lift

        series = self._series.row[rows]
        # Stored models have weights under these two names.
        yield "family: answered", self._series.weight[series]
        yield "family: chosen", (of_series := self._series_chosen[series])

        name = self._name.row[rows]
        in_fed_table = self._name_chosen[name].take(prior.slot, axis=1) * fed
        yield "name: surprise", self._name_surprise[name].take(prior.slot, axis=1)
        yield "name: chosen in fed table", in_fed_table

        alike = self._likeness(rows)
        yield "alike: answered", alike.sum(axis=1, keepdims=True)
        yield "alike: chosen", (of_alike := alike @ self._chosen[_LATEST])

        # A precedent must outweigh the matcher's doubt, however great that was.
        precedents = of_series + self._name_fields[name] + in_fed_table / 2 + of_alike
        yield "doubt: precedents", precedents * prior.doubt[rows]
        yield "doubt: in fed table", fed * prior.doubt[rows]

    def _likeness(self, rows: Ints) -> Floats:
        """(rows, latest answers): the weights of similar columns' answers."""
        vectors = self._scores.vectors
        cosine = vectors[rows] @ vectors[self._answered[_LATEST]].T
        alike: Floats = np.exp(10 * (cosine - 1)) * self._column_weight[_LATEST].T
        alike /= alike.sum(axis=1, keepdims=True) + 0.3
        return alike

    def precedent(self, column: int, field: int) -> int | None:
        """Find a settled column of the same series, name or sense that went to this field."""
        prior = self.prior
        series, name = self._series.row[column], self._name.row[column]
        if self._series_chosen[series, field]:
            similar = prior.series[self._answered] == prior.series[column]
            return int(self._answered[(similar * self._chosen[:, field]).argmax()])
        if self._name_chosen[name, prior.slot[field]]:
            similar = np.flatnonzero(prior.name[self._answered] == prior.name[column])
            went = self._chosen[similar][:, prior.slot == prior.slot[field]].any(axis=1)
            return int(self._answered[similar[went.argmax()]])
        pull = self._likeness(np.array([column]))[0] * self._chosen[_LATEST, field]
        return int(self._answered[_LATEST][pull.argmax()]) if (pull >= _ALIKE).any() else None

    def feeder(self, table: int, target: int) -> int | None:
        """Find a settled column of a source table that went to the CDM table `target`."""
        own = np.flatnonzero(self.prior.table[self._answered] == table)
        went = self._chosen[own][:, self.prior.target == target].any(axis=1)
        return int(self._answered[own[went.argmax()]]) if went.any() else None
