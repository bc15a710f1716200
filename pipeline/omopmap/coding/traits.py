"""The traits of a candidate that a team may have a habit about."""

from collections.abc import Sequence

import numpy as np

from omopmap.coding.profiles import Hashes, hashed
from omopmap.schema.codes import Concept

LEANINGS = (
    "concept: all said",
    "concept: stems said",
    "concept: words unsaid",
    "concept: usual form",
    "concept: branded",
    "concept: brand said",
    "concept: combination",
    "form: only the concept has it",
    "form: agrees",
    "numbers: unsaid",
    "numbers: same digits",
    "specimen_kind: only the concept has it",
    "name: same",
    "name: first stem found",
)
"""The features that teams weigh differently, such as whether a drug has a form or a brand."""

_NOT_GIVEN = ("", "Unknown")
"""A value that says nothing of a concept, so that no habit may rest on it."""


def kinds(concepts: Sequence[Concept]) -> Hashes:
    """Each concept's domain, vocabulary and class as hashes, with 0 where one is not given."""
    rows = [(concept.domain, concept.vocabulary, concept.concept_class) for concept in concepts]
    hashes = {
        row: [0 if text in _NOT_GIVEN else hashed(f"{i} {text}") for i, text in enumerate(row)]
        for row in set(rows)
    }
    return np.array([hashes[row] for row in rows], np.uint32)
