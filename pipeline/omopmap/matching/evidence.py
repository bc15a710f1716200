"""Running the network over a whole source. The structure stage calibrates the result."""

from dataclasses import dataclass

import numpy as np

from omopmap.matching.lexicon import Lexicon
from omopmap.matching.outline import SourceOutline
from omopmap.matching.scores import Floats
from omopmap.matching.texts import cdm_texts, table_texts, windows
from omopmap.progress import progress
from omopmap.schema.cdm import Cdm
from omopmap.schema.dictionary import Dictionary
from omopmap_models.smat.engine import Engine
from omopmap_models.smat.outputs import Outputs

BLOCK = 64
"""Rows scored in one call: enough to share its cost, few enough to stay in the CPU's cache."""


@dataclass(frozen=True)
class NetworkEvidence:
    dictionary: Dictionary
    cdm: Cdm
    columns: Outputs[Floats]
    tables: Outputs[Floats]
    """The outputs for each column's table, one row per column.

    A wide table is read in parts, so the rows of its columns may differ.
    """


def _blocks(dictionary: Dictionary) -> list[list[list[int]]]:
    """Split the source's texts into blocks, each scored in one call.

    A block is a list of groups. A group is the positions of a table's text and of the columns
    that are read with it.
    """
    blocks: list[list[list[int]]] = [[]]
    start = 0
    for table in dictionary.tables:
        for window in windows(len(table.columns)):
            if sum(map(len, blocks[-1])) >= BLOCK:
                blocks.append([])
            blocks[-1].append([start, *(start + 1 + i for i in window)])
        start += 1 + len(table.columns)
    return blocks


def read_source(
    engine: Engine, outline: SourceOutline, lexicon: Lexicon, fields: Floats, tables: Floats
) -> tuple[Outputs[Floats], Outputs[Floats]]:
    """Score a source against encoded `fields` and `tables`: its columns, and each one's table."""
    dictionary = outline.dictionary
    rows = engine.encode([t for table in dictionary.tables for t in table_texts(table, lexicon)])
    rows = engine.relate(rows, outline.arrays())
    of_columns, of_tables = [], []
    for groups in progress(_blocks(dictionary), "Scoring"):
        sizes = np.array([len(group) for group in groups])
        head = np.repeat(sizes.cumsum() - sizes, sizes)
        outputs = engine.score(rows[np.concatenate(groups)], head, fields, tables)
        is_column = head != np.arange(len(head))
        of_columns.append([output[is_column] for output in outputs])
        of_tables.append([output[head[is_column]] for output in outputs])
    return (
        Outputs(*map(np.concatenate, zip(*of_columns, strict=True))),
        Outputs(*map(np.concatenate, zip(*of_tables, strict=True))),
    )


def gather_evidence(
    engine: Engine, dictionary: Dictionary, cdm: Cdm, lexicon: Lexicon
) -> NetworkEvidence:
    """Run the network on every pair of a column and a field."""
    targets = np.split(engine.encode(cdm_texts(cdm)), [len(cdm.fields)])
    outline = SourceOutline(dictionary, lexicon)
    return NetworkEvidence(dictionary, cdm, *read_source(engine, outline, lexicon, *targets))
