"""A labelled source's answers as arrays of 1, 0, and -1 for unknown."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from omopmap.schema.cdm import Cdm
from omopmap.schema.labelled import LabelledSource

Labels = NDArray[np.int8]


def pair_labels(source: LabelledSource, cdm: Cdm) -> Labels:
    """(columns, fields): whether each column maps to each field."""
    considered = source.labelled_fields
    negative = [0 if considered is None or f.key in considered else -1 for f in cdm.fields]
    labels = np.full((len(source.dictionary.columns), len(cdm.fields)), -1, np.int8)
    for column, fields in source.answers.items():
        i = source.dictionary.index[column]
        labels[i] = negative
        labels[i, [cdm.index[field] for field in fields if field in cdm.index]] = 1
    return labels


def any_of(labels: Labels, group: Sequence[int], groups: int) -> Labels:
    """The highest label in each group of fields: 1 if any maps, and -1 if all are unknown."""
    member = np.array(group)
    return np.stack([labels[:, member == g].max(axis=1, initial=-1) for g in range(groups)], axis=1)


def nothing_labels(labels: Labels) -> Labels:
    """Whether each row maps to nothing, which is known only if all its fields were considered."""
    mapped, whole = (labels == 1).any(axis=1), (labels >= 0).all(axis=1)
    return np.where(mapped, 0, np.where(whole, 1, -1)).astype(np.int8)
