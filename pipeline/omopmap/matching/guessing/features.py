"""What bears on the next field of a column's answer, in a table whose CDM tables are known."""

from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np
from rapidfuzz import fuzz, process

from omopmap.matching.arrays import Ints, logit, numbered, reduce_columns
from omopmap.matching.habits import prior_of
from omopmap.matching.known import Known
from omopmap.matching.meanings import FORMS, forms, meanings, purposes
from omopmap.matching.scores import Floats, Scores
from omopmap.schema.cdm import Cdm
from omopmap.schema.events import DOMAINS, slot_of

_MOST_PRECEDENTS = 1000
"""Only this many answers are looked back on, so that time does not grow with the source."""

_LEVELS = "field", "meaning", "slot", "purpose"
"""Ever looser ways for two fields to count as the same."""
_LIKENESSES = (
    *("same name", "same series", "spelled alike", "alike", "row above", "same table", "any"),
    *("same first field", "same first slot", "same last slot"),
)
"""The ways in which an answered column can be a precedent for another."""
_FACTS = "required", "primary key", "foreign key", "person", "event", *FORMS

FEATURES = [
    *(f"{a}: {b}" for a in ("logit", "chance", "row share", "rest share") for b in _LEVELS),
    *(f"fact: {name}" for name in _FACTS),
    *("column: nothing", "column: nothing logit", "column: inside", "column: rows left"),
    *("table: CDM tables", "table: feeds"),
    *(f"{a}: {b}" for a in ("taken", "chosen") for b in (*_LEVELS, "CDM table")),
    *(f"team: {name}" for name in ("field", "slot", "form", "CDM table")),
    *("step: first", "step: count"),
    *(
        f"{a}: {b}"
        for a in ("took field", "took slot", "took purpose", "left slot", "went on", "stopped")
        for b in _LIKENESSES
    ),
]


@lru_cache(maxsize=4)
def _describe(cdm: Cdm) -> tuple[Ints, Floats]:
    """Each field's number at each level and its CDM table's, and each field's facts."""
    slots = numbered([slot_of(field) for field in cdm.fields])
    groups = np.arange(len(slots)), meanings(cdm), slots, purposes(cdm), cdm.table_of
    facts = [
        (f.required, f.primary_key, bool(f.references), f.name == "person_id", f.table in DOMAINS)
        for f in cdm.fields
    ]
    return np.stack(groups), np.hstack([facts, np.eye(len(FORMS))[forms(cdm)]]).astype(np.float32)


class TableEvidence:
    """The features of one table's open columns, which are answered in order, from the top."""

    def __init__(self, scores: Scores, known: Known, columns: Sequence[int]) -> None:
        self._scores, self._prior = scores, (prior := prior_of(scores))
        self._table = table = prior.table[columns[0]]
        self._groups, facts = _describe(scores.cdm)
        earlier = self._precedents(known, columns)
        fed = np.zeros(scores.feeds.shape, bool)
        for t, targets in known.tables.items():
            fed[t, list(targets)] = True
        for i in earlier:
            fed[prior.table[i], prior.target[list(known.columns[i])]] = True
        self.fields = fields = np.flatnonzero(fed[table, prior.target])
        """The fields to choose from: those of the CDM tables that the table feeds."""
        self._same = (self._groups[:, :, None] == self._groups[:, None, fields]).astype(np.float32)
        self._form = facts[:, -len(FORMS) :] @ facts[fields, -len(FORMS) :].T

        self._columns = every = np.array([*earlier, *columns], np.intp)
        self._first, self._answered = len(earlier), 0
        self._offered = fed[prior.table[every]][:, prior.target].astype(np.float32)
        self._sizes = np.zeros(len(every))
        self._took = np.zeros((len(every), 4, len(fields)), np.float32)
        self._chosen = np.zeros_like(self._offered)
        self._team = np.zeros((2, len(prior.target)), np.float32)
        self._weight = 1 / np.bincount(prior.series[every])[prior.series[every]]
        self._static = self._static_features(np.array(columns), facts[fields], fed[table])
        self._likeness = self._likenesses(np.array(columns))
        self.learn([known.columns[i] for i in earlier])

    def learn(self, answers: Sequence[Collection[int]]) -> None:
        """Take `answers` as those of the next columns."""
        rows = slice(self._answered, self._answered + len(answers))
        chosen, offered = self._chosen[rows], self._offered[rows]
        for row, fields in zip(chosen, answers, strict=True):
            row[list(fields)] = 1
        field, slot, purpose = (chosen @ self._same[level] > 0 for level in (0, 2, 3))
        left = (offered @ self._same[2] > 0) & ~slot
        self._took[rows] = np.stack([field, slot, purpose, left], axis=1)
        self._sizes[rows] = chosen.sum(axis=1)
        expected = self._scores.probability[self._columns[rows]] * offered
        self._team += self._weight[rows] @ np.stack([chosen, expected])
        self._answered = rows.stop

    def features(self, chosen: Sequence[int]) -> Floats:
        """(fields, FEATURES): the next column's features, once it has the fields `chosen`."""
        count, same = self._answered, self._same
        row, sizes, before = count - self._first, self._sizes[:count], self._chosen[:count]
        likeness = np.zeros((len(_LIKENESSES), count), np.float32)
        likeness[:7] = self._likeness[:, row, :count]
        if chosen:
            slots = self._groups[2]
            likeness[7] = before[:, chosen[0]]
            likeness[8:] = [before[:, slots == slots[chosen[n]]].any(axis=1) for n in (0, -1)]
        taken = likeness[5] @ before
        likeness *= self._weight[:count] ** 0.5 * (sizes >= len(chosen))
        likeness /= likeness.sum(axis=1, keepdims=True) + 0.3
        took = np.tensordot(likeness, self._took[:count], 1).transpose(1, 0, 2)
        team = [self._team @ grid for grid in (same[0], same[2], self._form, same[4])]
        ends = [*likeness @ (sizes > len(chosen)), *likeness @ (sizes == len(chosen))]
        width = np.ones(len(self.fields), np.float32)
        parts = [
            self._static[:, row],
            np.sqrt((taken @ same).clip(max=4)),
            same[:, list(chosen)].sum(axis=1).clip(max=1),
            [np.log((picked + 0.5) / (expected + 0.5)) for picked, expected in team],
            np.outer([not chosen, np.log1p(len(chosen))], width),
            took.reshape(-1, len(width)),
            np.outer(ends, width),
        ]
        return np.concatenate(parts, dtype=np.float32).T

    def _precedents(self, known: Known, columns: Sequence[int]) -> list[int]:
        """The answered columns to learn from: the table's own, namesakes, then the latest."""
        prior, answered = self._prior, np.fromiter(known.columns, np.intp)
        namesake = np.isin(prior.name[answered], prior.name[list(columns)])
        order = np.lexsort((namesake, prior.table[answered] == self._table))
        precedents: list[int] = answered[order[-_MOST_PRECEDENTS:]].tolist()
        return precedents

    def _static_features(self, columns: Ints, facts: Floats, fed: Floats) -> Floats:
        """(features, columns, fields): the features that no answer on this screen changes."""
        scores, fields = self._scores, self.fields
        grid = scores.probability[columns]
        levels = [reduce_columns(np.maximum, grid, g)[:, g[fields]] for g in self._groups[:4]]
        chance = np.stack(levels) + 1e-6
        rest = np.cumsum(chance[:, ::-1], axis=1)[:, ::-1]
        nothing = scores.nothing[columns, None]
        whole = (
            *facts.T,
            nothing,
            logit(nothing.clip(1e-3, 0.999)) / 3,
            chance[0].sum(axis=1, keepdims=True) / (grid.sum(axis=1, keepdims=True) + 1e-3),
            1 / np.arange(len(columns), 0, -1)[:, None],
            np.log(max(fed.sum(), 1)),
            scores.feeds[self._table, self._prior.target[fields]],
        )
        return np.concatenate(
            [
                logit(chance) / 3,
                chance,
                chance / chance.max(axis=2, keepdims=True, initial=0),
                chance / (rest + 0.01),
                [np.broadcast_to(feature, chance[0].shape) for feature in whole],
            ],
            dtype=np.float32,
        )

    def _likenesses(self, columns: Ints) -> Floats:
        """(likenesses, columns, precedents): those that do not depend on the fields chosen."""
        prior, every, vectors = self._prior, self._columns, self._scores.vectors
        names = [self._scores.dictionary.columns[i].key[1] for i in every]
        spelled = process.cdist(names[self._first :], names, scorer=fuzz.ratio) / 100
        table = prior.table[columns, None] == prior.table[every]
        return np.stack(
            [
                prior.name[columns, None] == prior.name[every],
                prior.series[columns, None] == prior.series[every],
                np.exp(8 * (spelled - 0.85)),
                np.exp(12 * (vectors[columns] @ vectors[every].T - 0.9)),
                table & (columns[:, None] == every + 1),
                table,
                np.ones_like(table),
            ],
            dtype=np.float32,
        )
