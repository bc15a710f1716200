"""How much of what is settled unasked is wrong, on input unlike the validation sources.

    OMOPMAP_DATA=DIR python benchmarks/matcher_conditions.py

Each row changes the real validation sources, or the way they are answered, and counts the bundled
model's errors with the thresholds alone and then within `omopmap.matching.conditions`.
"""

import codecs
import os
import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tabulate import tabulate

from omopmap.matching.conditions import within_conditions
from omopmap.matching.known import Known
from omopmap.matching.live import rerank
from omopmap.matching.matcher import Matcher
from omopmap.matching.scores import Scores
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.labelled import LabelledSource
from omopmap.training.evaluation.effort import partly_answered
from omopmap.training.labels import Labels, pair_labels
from omopmap.training.sources import Split, corpus_sources, split_of

CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопщрстувшжыз")


class Place(NamedTuple):
    """Where a column is: in its source, and in its table; and which table that is."""

    column: int
    position: int
    table: int


Change = Callable[[Column, Place], Column | None]
Answering = Callable[[Scores, Labels], Iterator[Known]]


def _rewritten(column: Column, how: Callable[[str], str]) -> Column:
    return Column(how(column.table), how(column.name), column.type, how(column.description))


def _letters(number: int) -> str:
    return "".join(chr(ord("A") + digit) for digit in divmod(number, 26))


CHANGES: dict[str, Change] = {
    "unchanged": lambda c, _: c,
    "no descriptions": lambda c, _: replace(c, description=""),
    "no types": lambda c, _: replace(c, type=""),
    "tables named t1, t2": lambda c, at: replace(c, table=f"t{at.table}"),
    "no table names": lambda c, _: replace(c, table="dictionary"),
    "its first two tables": lambda c, at: c if at.table < 2 else None,
    "tables joined in threes": lambda c, at: replace(c, table=f"sheet{at.table // 3}"),
    "cut into tables of 150": lambda c, at: replace(c, table=f"sheet{at.column // 150}"),
    "cut into tables of 90": lambda c, at: replace(c, table=f"sheet{at.column // 90}"),
    "columns named v1, v2": lambda c, at: Column(c.table, f"v{at.column}", c.type),
    "columns named AA, AB": lambda c, at: Column(c.table, _letters(at.position), c.type),
    "another script": lambda c, _: _rewritten(c, lambda text: text.lower().translate(CYRILLIC)),
    "an unknown language": lambda c, _: _rewritten(c, lambda text: codecs.encode(text, "rot13")),
}


def changed(source: LabelledSource, change: Change) -> tuple[Dictionary, Labels]:
    old = source.dictionary
    descriptions = {table.name: table.description for table in old.tables}
    tables: dict[str, dict[str, tuple[Column, int]]] = {}
    for i, (column, t) in enumerate(zip(old.columns, old.table_of, strict=True)):
        if not (new := change(column, Place(i, i - old.table_of.index(t), t))):
            continue
        own = tables.setdefault(new.table, {})
        name = f"{column.table}_{new.name}" if new.name in own else new.name
        own[name] = replace(new, name=name), i
    dictionary = Dictionary(
        tuple(
            Table(name, tuple(column for column, _ in own.values()), descriptions.get(name, ""))
            for name, own in tables.items()
        )
    )
    order = [i for own in tables.values() for _, i in own.values()]
    return dictionary, pair_labels(source, load_cdm())[order]


def likely_first(scores: Scores, labels: Labels) -> Iterator[Known]:
    generator = np.random.default_rng(0)
    for share in (0, 0.1, 0.3, 0.7):
        yield partly_answered(scores, labels, share, generator)[0]


def one_sided(mapped: float, unmapped: float, every: int = 1) -> Answering:
    """Answers those shares of the mapped and unmapped columns of `every` so many tables, and a
    third of the columns of the others."""

    def answering(scores: Scores, labels: Labels) -> Iterator[Known]:
        draw, answers = random.Random(0).random, {}
        for i in np.flatnonzero((labels >= 0).all(axis=1)).tolist():
            fields = frozenset(np.flatnonzero(labels[i] == 1).tolist())
            share = mapped if fields else unmapped
            if draw() < (1 / 3 if scores.dictionary.table_of[i] % every else share):
                answers[i] = fields
        yield Known(answers)

    return answering


ANSWERING = {
    "only unmapped columns answered": one_sided(0, 1 / 3),
    "mostly unmapped columns answered": one_sided(1 / 8, 3 / 4),
    "the same, in a third of the tables": one_sided(0, 3 / 4, every=3),
    "only mapped columns answered": one_sided(1 / 2, 0),
}


def errors(scored: list[tuple[Scores, Labels]], answering: Answering) -> list[str]:
    """Wrong of all settled: "maps to nothing" and `auto` pairs, without the rule and with it."""
    wrong: Counter[tuple[bool, str]] = Counter()
    made = wrong.copy()
    for scores, labels in scored:
        for known in answering(scores, labels):
            live, true = rerank(scores, known), labels == 1
            judged = (labels >= 0).all(axis=1)
            judged[list(known.columns)] = False
            for ruled, rows in ((False, judged), (True, judged & within_conditions(live, known))):
                nothing = rows & (live.nothing >= live.thresholds.nothing)
                auto = rows[:, None] & (live.probability >= live.thresholds.auto)
                claims = ("nothing", nothing, true.any(axis=1)), ("auto", auto, ~true)
                for name, settled, false in claims:
                    made[ruled, name] += int(settled.sum())
                    wrong[ruled, name] += int((settled & false).sum())
    return [f"{wrong[cell]} of {count}" for cell, count in made.items()]


def main() -> None:
    corpus = corpus_sources(Path(os.environ["OMOPMAP_DATA"], "corpus"))
    sources = [s for s in corpus if split_of(s) is Split.VALIDATION and s.complete]
    matcher, rows = Matcher(), []
    for name, change in CHANGES.items():
        inputs = (changed(source, change) for source in sources)
        scored = [(matcher.score(dictionary, load_cdm()), labels) for dictionary, labels in inputs]
        rows.append([name, *errors(scored, likely_first)])
        if name == "unchanged":
            rows += [[title, *errors(scored, how)] for title, how in ANSWERING.items()]
    headers = "wrong", "nothing", "auto", "nothing, within", "auto, within"
    print(tabulate(rows, headers, "github"))


if __name__ == "__main__":
    main()
