"""Codes such as "Unknown" and "Other", which must not be taken for one of the real answers."""

import re

import numpy as np

from omopmap.coding.features import CandidatePairs
from omopmap.matching.scores import Floats

_MISSING = (
    r"unknown|unk|missing|unspecified|undetermined|unavailable|declined?|refused?|n/a|no answer"
    r"|not (known|stated|specified|recorded|reported|given|asked|available|applicable|sure)"
    r"|(don.?t|do not) know|prefers? not"
)
_SAYS_NOTHING = re.compile(rf"\b(other|{_MISSING})\b", re.I)
_PADDING = re.compile(r"\b(or|to|say|answer|state|please|specify|patient)\b|\W", re.I)
_CONCEPT = re.compile(rf"\b({_MISSING})\b|^other$", re.I)
_PENALTY = np.float32(5)


def is_non_answer(name: str) -> bool:
    """Whether a code's whole name says only that there is no answer.

    >>> list(map(is_non_answer, ["Unknown / Not Reported", "Other (specify)", "Other Asian"]))
    [True, True, False]
    """
    rest, found = _SAYS_NOTHING.subn("", name)
    return bool(found) and not _PADDING.sub("", rest)


def penalties(pairs: CandidatePairs) -> Floats:
    """What to take from the logits of a non-answer's candidates, unless they are one too."""
    found, amounts = pairs.found, np.zeros_like(pairs.found.cosines, np.float32)
    for row, text in enumerate(pairs.texts):
        if is_non_answer(text.name):
            real = [not _CONCEPT.search(found.names[i]) for i in found.name_of[row]]
            amounts[row, real] = _PENALTY
    return amounts
