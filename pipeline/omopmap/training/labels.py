"""A labelled source's answers as arrays of 1, 0, and -1 for unknown."""

import numpy as np
from numpy.typing import NDArray

from omopmap.schema.cdm import Cdm
from omopmap.schema.labelled import LabelledSource

Labels = NDArray[np.int8]


def pair_labels(source: LabelledSource, cdm: Cdm) -> Labels:
    """(columns, fields)."""
    considered = source.labelled_fields
    negative = [0 if considered is None or f.key in considered else -1 for f in cdm.fields]
    labels = np.full((len(source.dictionary.columns), len(cdm.fields)), -1, np.int8)
    for column, fields in source.answers.items():
        i = source.dictionary.index[column]
        labels[i] = negative
        labels[i, [cdm.index[field] for field in fields if field in cdm.index]] = 1
    return labels


def any_of(labels: Labels, member: NDArray[np.bool_]) -> Labels:
    """Labels of sets of fields, given (fields, sets) `member`: 1 if any is, else 0 if any is."""
    positive = (labels == 1).astype(np.float32) @ member > 0
    known = (labels >= 0).astype(np.float32) @ member > 0
    return np.where(positive, 1, np.where(known, 0, -1)).astype(np.int8)


def nothing_labels(labels: Labels) -> Labels:
    """Whether each row maps to nothing, which is known only if all its fields were considered."""
    mapped, whole = (labels == 1).any(axis=1), (labels >= 0).all(axis=1)
    return np.where(mapped, 0, np.where(whole, 1, -1)).astype(np.int8)
