"""Small array operations that the structure stage and live learning share."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from omopmap.matching.scores import Floats

Ints = NDArray[np.intp]
Features = Iterator[tuple[str, Floats | NDArray[np.bool_]]]
"""A logistic model's inputs. Each is named `group: feature`, and broadcasts against the others."""
Weights = Mapping[str, float]


def weigh(features: Features, weights: Weights) -> Floats:
    """Return the weighted sum of the features. A feature with no weight counts as zero.

    Stored weights are checked against the features when they are loaded (`check_weights`).
    """
    terms = (np.float32(weights.get(name, 0)) * values for name, values in features)
    return np.asarray(sum(terms, np.float32(weights.get("bias", 0))), np.float32)


def one_hot(group: str, names: Iterable[str], values: Ints) -> Features:
    return ((f"{group}: {name}", values == number) for number, name in enumerate(names))


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(logits, -30, 30))))


def logit(probability: Floats) -> Floats:
    clipped = np.clip(probability, 1e-12, 1 - 1e-6)
    return np.asarray(np.log(clipped / (1 - clipped)))


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=1, keepdims=True)
    result: Floats = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return result


def numbered(labels: ArrayLike) -> Ints:
    """Number the labels from 0, giving equal labels equal numbers."""
    return np.unique(labels, return_inverse=True)[1]


def reduce_rows(operation: np.ufunc, rows: Floats, group: Ints, groups: int = 0) -> Floats:
    """Reduce the rows of each numbered group with `operation`. An empty group gives 0."""
    order = np.argsort(group, kind="stable")
    present, starts = np.unique(group[order], return_index=True)
    result = np.zeros((groups or present[-1] + 1, rows.shape[1]), np.float32)
    result[present] = operation.reduceat(rows[order], starts)
    return result


def reduce_columns(operation: np.ufunc, grid: Floats, group: Ints) -> Floats:
    """Reduce the columns of each numbered group with `operation`."""
    order = np.argsort(group, kind="stable")
    starts = np.unique(group[order], return_index=True)[1]
    result: Floats = operation.reduceat(grid.take(order, axis=1), starts, axis=1)
    return result


def mean_rows(rows: Floats, group: Ints) -> Floats:
    return reduce_rows(np.add, rows, group) / np.bincount(group).astype(np.float32)[:, None]
