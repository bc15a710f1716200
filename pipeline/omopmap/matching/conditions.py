"""The conditions under which the thresholds' precision was measured.

Outside them the matcher still ranks and proposes, but settles nothing without review. The limits
come from the real validation sources; `benchmarks/matcher_conditions.py` shows the errors on each
side.
"""

import numpy as np
from numpy.typing import NDArray

from omopmap.matching.known import Known
from omopmap.matching.lexicon import Lexicon, load_lexicon
from omopmap.matching.live import LiveScores
from omopmap.matching.scores import Scores
from omopmap.schema.catalogue import VERSIONS, load_cdm
from omopmap.schema.dictionary import Table
from omopmap.schema.series import find_series

FEWEST_TABLES, MOST_TABLES = 2, 70
"""Limits on the number of tables. A lone table may be a dictionary that lost its table names."""
MOST_COLUMNS = 800
WIDEST_TABLE = 100
LEAST_MAPPED = 0.4
"""The lowest allowed ratio of answered columns that map to a field, to the number expected to."""


def within_conditions(scores: Scores, known: Known) -> NDArray[np.bool_]:
    """(columns,): whether the thresholds hold for the column, given the answers so far."""
    dictionary = scores.dictionary
    # No threshold was measured on scores that this site's language model has moved.
    if scores.opinions or not _usual_source(scores):
        return np.zeros(len(dictionary.columns), bool)
    lexicon = load_lexicon()
    columns = np.array([usual for t in dictionary.tables for usual in _usual_columns(t, lexicon)])
    before = scores.habits._scores if isinstance(scores, LiveScores) else scores
    # A pair that only the answers to other columns made likely is too often wrong.
    overturned = (scores.probability >= scores.thresholds.auto) & (before.probability < 0.5)
    answers = _usual_answers(before, known)[dictionary.table_of]
    within: NDArray[np.bool_] = columns & answers & ~overturned.any(axis=1)
    return within


def _usual_source(scores: Scores) -> bool:
    dictionary, fields = scores.dictionary, scores.cdm.index.keys()
    return (
        FEWEST_TABLES <= len(dictionary.tables) <= MOST_TABLES
        and len(dictionary.columns) <= MOST_COLUMNS
        and any(fields == load_cdm(version).index.keys() for version in VERSIONS)
    )


def _usual_columns(table: Table, lexicon: Lexicon) -> list[bool]:
    """Whether each column is outside any series, in a table not too wide and named in known words.

    Numbered columns share answers, even in pairs: that is right for `dx2` but not for `item2`.
    """
    columns = table.columns
    worded = sum(lexicon.can_read(column.name) for column in columns)
    usual = len(columns) <= WIDEST_TABLE and 2 * worded >= len(columns) and table.name.isascii()
    in_series = find_series(columns, shortest=2)
    return [usual and c.name.isascii() and i not in in_series for i, c in enumerate(columns)]


def _usual_answers(scores: Scores, known: Known) -> NDArray[np.bool_]:
    """(tables,): whether the answers map nearly as often as the matcher's own `scores` expected.

    Live learning takes them for a fair sample. If someone first clears away what maps to nothing,
    in the source or in one table, it infers that the rest maps to nothing too.
    """
    answered, count = list(known.columns), len(scores.dictionary.tables)
    table = np.array(scores.dictionary.table_of)[answered]
    mapped = np.bincount(table, [bool(fields) for fields in known.columns.values()], count)
    expected = np.bincount(table, 1 - scores.nothing[answered], count)
    overall = (mapped.sum() + 1) / (expected.sum() + 1)
    usual: NDArray[np.bool_] = np.minimum(overall, (mapped + 1) / (expected + 1)) >= LEAST_MAPPED
    return usual
