"""Small array operations that structure and live learning share."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from omopmap.matching.scores import Floats

Ints = NDArray[np.intp]


def sigmoid(logits: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.clip(logits, -30, 30)))


def logit(probability: Floats) -> Floats:
    clipped = np.clip(probability, 1e-6, 1 - 1e-6)
    return np.log(clipped / (1 - clipped))


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=1, keepdims=True)
    result: Floats = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return result


def numbered(labels: ArrayLike) -> Ints:
    """A number from 0 for each label; equal labels get equal numbers."""
    return np.unique(labels, return_inverse=True)[1]


def reduce_rows(operation: np.ufunc, rows: Floats, group: Ints) -> Floats:
    """`operation` over the rows of each group; groups are numbered from 0, and none is empty."""
    order = np.argsort(group, kind="stable")
    result: Floats = operation.reduceat(rows[order], np.unique(group[order], return_index=True)[1])
    return result


def mean_rows(rows: Floats, group: Ints) -> Floats:
    return reduce_rows(np.add, rows, group) / np.bincount(group).astype(np.float32)[:, None]
