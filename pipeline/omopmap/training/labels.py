"""A labelled source's answers as arrays of 1, 0, and -1 for unknown."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from omopmap.schema.cdm import Cdm
from omopmap.schema.labelled import LabelledSource
from omopmap.schema.names import Key

Labels = NDArray[np.int8]


def answer_labels(
    answers: Sequence[frozenset[Key] | None], cdm: Cdm, considered: frozenset[Key] | None = None
) -> Labels:
    """(answers, fields). None is an unknown answer, and fields not `considered` are unknown."""
    labels = np.zeros((len(answers), len(cdm.fields)), np.int8)
    if considered is not None:
        labels[:, [field.key not in considered for field in cdm.fields]] = -1
    for row, fields in zip(labels, answers, strict=True):
        if fields is None:
            row[:] = -1
        elif fields:
            row[[cdm.index[field] for field in fields if field in cdm.index]] = 1
    return labels


def pair_labels(source: LabelledSource, cdm: Cdm) -> Labels:
    """(columns, fields): whether each column maps to each field."""
    answers = [source.answers.get(column.key) for column in source.dictionary.columns]
    return answer_labels(answers, cdm, source.labelled_fields)


def any_of(labels: Labels, group: Sequence[int], groups: int) -> Labels:
    """The highest label in each group of fields: 1 if any maps, and -1 if all are unknown."""
    member = np.array(group)
    return np.stack([labels[:, member == g].max(axis=1, initial=-1) for g in range(groups)], axis=1)


def nothing_labels(labels: Labels) -> Labels:
    """Whether each row maps to nothing, which is known only if all its fields were considered."""
    mapped, whole = (labels == 1).any(axis=1), (labels >= 0).all(axis=1)
    return np.where(mapped, 0, np.where(whole, 1, -1)).astype(np.int8)
