"""CPU seconds and size of the outputs of a run and of each export, small and large.

    python benchmarks/exports.py

The source is the example, repeated under new table names. Its scores are random, so that no model
is timed. The first row of each format includes its imports.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from omopmap.exports.formats import FORMATS, export
from omopmap.exports.outputs import render_outputs
from omopmap.exports.specification import Specification
from omopmap.matching.known import Known
from omopmap.matching.live import rerank
from omopmap.matching.roles import ROLES
from omopmap.matching.scores import Floats, Scores, Thresholds
from omopmap.matching.suggestion import Suggestion
from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.mapping import read_mapping
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.dictionary import Dictionary, Table
from omopmap.schema.mapping import Status

EXAMPLES = Path(__file__).parent.parent / "examples"
COPIES = (5, 18, 177)


def random(*shape: int) -> Floats:
    return np.random.default_rng(0).random(shape, np.float32)


def repeated(copies: int) -> Suggestion:
    cdm, one = load_cdm(), read_dictionary([EXAMPLES / "dictionary.csv"]).dictionary
    mapped = [p for p in read_mapping(EXAMPLES / "mapping.csv", one, cdm) if p.source_column]
    tables = (
        Table(f"{t.name}{n}", tuple(replace(c, table=f"{t.name}{n}") for c in t.columns))
        for n in range(copies)
        for t in one.tables
    )
    dictionary = Dictionary(tuple(tables))
    pairs = [
        replace(p, source_table=f"{p.source_table}{n}", status=Status.PROPOSED, probability=0.6)
        for n in range(copies)
        for p in mapped
    ]
    count = len(dictionary.columns)
    scores = Scores(
        dictionary,
        cdm,
        model="random",
        thresholds=Thresholds(0.4, 0.9, 0.9, 0.95),
        probability=random(count, len(cdm.fields)),
        nothing=random(count),
        feeds=random(len(dictionary.tables), len(cdm.tables)),
        roles=random(count, len(ROLES)),
        vectors=random(count, 8),
    )
    return Suggestion(rerank(scores, Known()), Known(), pairs, range(count))


def report_of(suggestion: Suggestion) -> bytes:
    return render_outputs("example", suggestion)["report.html"]


def measured(write: Callable[[], bytes]) -> str:
    start = time.process_time()
    size = len(write())
    return f"{time.process_time() - start:.2f} s, {size / 1e6:.1f} MB"


def main() -> None:
    print("| columns | a run's four files |", " | ".join(FORMATS), "|")
    print("|---" * (len(FORMATS) + 2) + "|")
    for suggestion in map(repeated, COPIES):
        dictionary, cdm = suggestion.scores.dictionary, suggestion.scores.cdm
        writers = [partial(report_of, suggestion)]
        writers += [
            partial(export, f, Specification("example", dictionary, cdm, suggestion.mapping))
            for f in FORMATS
        ]
        print(f"| {len(dictionary.columns):,} |", " | ".join(map(measured, writers)), "|")


if __name__ == "__main__":
    main()
