"""Cues: the words and keys that led the network to give a column each role.

They are found while a source is scored, so that a reason can name them without the network.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from omopmap.matching.evidence import BLOCK, NetworkEvidence, read_source
from omopmap.matching.lexicon import Lexicon, split_name
from omopmap.matching.outline import SourceOutline
from omopmap.matching.scores import Floats, Scores
from omopmap.schema.dictionary import Column, Dictionary
from omopmap_models.smat.engine import Engine
from omopmap_models.smat.tokens import Text

_MOST_WORDS = 14
_BY_STRUCTURE = 1 << _MOST_WORDS
"""A role's cues are bits: one for each of the column's words, and this one for the structure."""
_TELLING, _CLOSE = -3.0, 1.0
"""A word is a cue if its logit for the role is at least the first, and within the second of the
logit of the column's best word."""
_STRUCTURE_GAIN = 1.0
"""The structure is a cue if the role's logit falls by this much without it."""


class Cue(NamedTuple):
    """What led the network to give one column one role."""

    words: list[str]
    tables: int = 0
    """How many tables have the column, if that counted."""
    home: str = ""
    """The table whose rows the column identifies, if that counted."""


@lru_cache(maxsize=1)  # A column's candidates are explained one after another.
def _words(column: Column) -> list[str]:
    """The first words of the column's name and description."""
    described = (word for word in split_name(column.description[:200]) if len(word) > 2)
    words = dict.fromkeys([*split_name(column.name), *described])
    return [word for word in words if not word.isdigit()][:_MOST_WORDS]


def _word_cues(engine: Engine, evidence: NetworkEvidence, lexicon: Lexicon) -> NDArray[np.int32]:
    """Score each word as if it were a column's whole name, and mark each column's best words."""
    cues = np.zeros(evidence.columns.roles.shape, np.int32)
    words = list(map(_words, evidence.dictionary.columns))
    distinct = list(dict.fromkeys(word for own in words for word in own))
    if not distinct:
        return cues
    rows = engine.encode([Text(lexicon.spell_out(word), "") for word in distinct])
    blocks = np.array_split(rows, -(-len(rows) // BLOCK))
    roles = [engine.score(b, np.arange(len(b)), b[:1], b[:1]).roles for b in blocks]
    logits = dict(zip(distinct, np.concatenate(roles), strict=True))
    for row, own in zip(cues, words, strict=True):
        if own:
            alone = np.stack([logits[word] for word in own])
            telling = alone >= np.maximum(alone.max(axis=0) - _CLOSE, _TELLING)
            row[:] = (1 << np.arange(len(own))) @ telling
    return cues


def _roles_without_keys(engine: Engine, dictionary: Dictionary, lexicon: Lexicon) -> Floats:
    """The role logits that the columns would have if none were a key, and no name recurred."""
    tables = tuple(
        replace(t, columns=tuple(replace(c, primary_key=False, references="") for c in t.columns))
        for t in dictionary.tables
    )
    outline = SourceOutline(Dictionary(tables), lexicon, keyless=True)
    target = engine.encode([Text("", "")])  # Roles do not depend on the targets.
    return read_source(engine, outline, lexicon, target, target)[0].roles


def find_cues(engine: Engine, evidence: NetworkEvidence, lexicon: Lexicon) -> NDArray[np.int32]:
    """(columns, roles + 2): each role's cues, then the column's recurrence and home table."""
    outline = SourceOutline(evidence.dictionary, lexicon)
    gain = evidence.columns.roles - _roles_without_keys(engine, evidence.dictionary, lexicon)
    cues = _word_cues(engine, evidence, lexicon) + _BY_STRUCTURE * (gain >= _STRUCTURE_GAIN)
    return np.column_stack([cues, outline.recurrence, outline.home]).astype(np.int32)


def cue_of(scores: Scores, column: int, role: int) -> Cue:
    if scores.cues is None:
        return Cue([])
    dictionary, row = scores.dictionary, scores.cues[column].tolist()
    words = [w for i, w in enumerate(_words(dictionary.columns[column])) if row[role] >> i & 1]
    if not row[role] & _BY_STRUCTURE:
        return Cue(words)
    recurrence, home = row[-2:]
    return Cue(words, recurrence, dictionary.tables[home].name if home >= 0 else "")
