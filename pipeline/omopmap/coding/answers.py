"""What the answers to some of a list's codes say about the others."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from omopmap.coding.candidates import BLANK
from omopmap.coding.habits import ListHabits
from omopmap.coding.shortlists import EMPTY, Shortlists
from omopmap.matching.arrays import Ints, log_softmax
from omopmap.matching.scores import Floats
from omopmap.schema.codes import Concept

T = TypeVar("T")

_MOST_ANSWERS = 2000
_MOST_FOR_HABITS = 500
_NEIGHBOURS = 8
_BORROWED = 3
"""How many slots a code gains, for the concepts of the answered codes that are most like it."""


class AnswerEvidence(NamedTuple):
    """Grids of some codes by their slots, and then the borrowed slots."""

    logits: Floats
    """The shortlists' own, shifted by the list's habits."""
    ids: NDArray[np.int64]
    features: dict[str, Floats]
    lenders: Ints
    """The position of the nearest answered code that has the slot's concept, or -1."""


class ListAnswers:
    """A list's answers. An empty one is "no concept"."""

    def __init__(self, shortlists: Shortlists, answers: Mapping[str, Sequence[Concept]]) -> None:
        positions = shortlists.positions
        given = sorted((positions[c], answer) for c, answer in answers.items() if c in positions)
        given = _spread(given, _MOST_ANSWERS)
        self.concepts = {concept.id: concept for _, answer in given for concept in answer}
        self.count = len(given)
        pairs = [(row, concept.id) for row, answer in given for concept in answer or [BLANK]]
        self._rows, self._ids = np.array(pairs, np.int64).reshape(-1, 2).T
        self._shortlists = shortlists
        self._vectors = shortlists.slots.vectors[self._rows].astype(np.float32)
        rows = np.array([row for row, _ in given], np.intp)
        chosen = np.zeros((len(rows), shortlists.ids.shape[1]), np.bool_)
        for flags, (row, answer) in zip(chosen, given, strict=True):
            for concept in answer:
                flags |= shortlists.ids[row] == concept.id
        usable = _spread(np.flatnonzero(chosen.any(axis=1)).tolist(), _MOST_FOR_HABITS)
        self._habits = ListHabits.fit(shortlists.slots, rows[usable], chosen[usable])
        first = shortlists.slots.logits[rows].argmax(axis=1)
        self._hit_rate = (chosen[np.arange(len(rows)), first].sum() + 2) / (len(rows) + 4)

    def evidence(self, rows: Ints) -> AnswerEvidence:
        """The evidence for the codes at `rows`. A code's own answer is not its neighbour."""
        slots, own = self._shortlists.slots, self._shortlists.ids[rows]
        cosines = slots.vectors[rows].astype(np.float32) @ self._vectors.T
        cosines[rows[:, None] == self._rows] = -1
        nearest = _largest(cosines, _NEIGHBOURS)
        cosines = np.take_along_axis(cosines, nearest, 1)
        theirs = np.where(cosines > 0, self._ids[nearest], 0)
        borrowed = theirs[:, :_BORROWED]
        repeated = np.tril(borrowed[:, :, None] == borrowed[:, None, :], -1).any(axis=2)
        borrowed = borrowed * ~(repeated | (borrowed[:, :, None] == own[:, None, :]).any(axis=2))
        ids, extra = np.hstack([own, borrowed]), ((0, 0), (0, borrowed.shape[1]))
        shared = (ids[:, :, None] == theirs[:, None, :]) * cosines[:, None, :]
        lenders = np.take_along_axis(self._rows[nearest], shared.argmax(axis=2), 1)
        logits, habit = slots.logits[rows], self._habits.shift(slots, rows)
        shifted = np.pad(log_softmax(logits + habit).clip(-12), extra, constant_values=-12)
        habit -= (np.exp(log_softmax(logits)) * habit).sum(axis=1, keepdims=True)
        logits = np.pad(logits, extra, constant_values=-6)
        used, uses = np.unique(self._ids, return_counts=True)
        at = used.searchsorted(ids).clip(max=len(used) - 1)
        features = {
            "logit": logits.clip(-12) / 4,
            "best logit": logits.max(axis=1, keepdims=True).clip(-12) / 4,
            "habit": np.pad(habit, extra),
            "share with the habit": shifted / 4,
            "borrowed": np.arange(ids.shape[1]) >= own.shape[1],
            "neighbour": shared.max(axis=2),
            "close neighbours": (shared**8).sum(axis=2),
            "nearest neighbour": cosines[:, :1],
            "neighbours with no concept": ((theirs == 0) * cosines.clip(0) ** 8).sum(1)[:, None],
            "uses": np.log1p(uses[at] * (used[at] == ids)),
            "answers": np.log1p(self.count) / 4,
            "answers that repeat": 1 - len(used) / len(self._ids),
            "answers that were first": self._hit_rate,
        }
        return AnswerEvidence(
            np.where(ids > 0, logits + features["habit"], EMPTY).astype(np.float32),
            ids,
            {n: np.broadcast_to(v, ids.shape).astype(np.float32) for n, v in features.items()},
            np.where(shared.max(axis=2) > 0, lenders, -1),
        )


def _spread(items: list[T], most: int) -> list[T]:
    """At most `most` of the items, evenly spaced."""
    return items[:: -(-len(items) // most) or 1]


def _largest(grid: Floats, count: int) -> Ints:
    """The columns of each row's largest values, the largest first."""
    columns = np.argpartition(-grid, min(count, grid.shape[1]) - 1, axis=1)[:, :count]
    order = np.argsort(-np.take_along_axis(grid, columns, 1), axis=1, kind="stable")
    return np.take_along_axis(columns, order, 1)
