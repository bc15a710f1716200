"""Check questions: two invented tables whose answers are known.

Where a language model and the matcher disagree, these show whether the model can be trusted. Their
names are clipped or in Dutch, and their shortlists are wrong, so copying or guessing fails.
"""

import csv
from collections.abc import Mapping
from importlib.resources import files
from itertools import groupby

import numpy as np

from omopmap.matching.language_model.answers import Chances
from omopmap.matching.language_model.prompts import SHORTLIST, Prompt, table_prompts
from omopmap.schema.cdm import Cdm
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.meanings import meaning_of

_ROWS = list(csv.DictReader(files(__package__).joinpath("checks.csv").read_text().splitlines()))
_LIKELY = 50
"""An answer with no chance as high as this says that the column maps to nothing."""


def _right(row: Mapping[str, str], cdm: Cdm) -> set[str]:
    """The meanings that answer a row, and "nothing" if that does."""
    right = row["right"].split()
    return {meaning_of(f) for f in cdm.fields if f"{f.table}.{f.name}" in right} | {*right}


def check_prompts(cdm: Cdm) -> list[Prompt]:
    """The check questions. They say nothing of any site's source."""
    columns = (Column(row["table"], row["column"], row["type"]) for row in _ROWS)
    tables = (Table(name, tuple(own)) for name, own in groupby(columns, lambda c: c.table))
    meanings = [meaning_of(field) for field in cdm.fields]
    shortlists = []
    for number, row in enumerate(_ROWS):
        wrong = np.flatnonzero(~np.isin(meanings, list(_right(row, cdm))))
        # A stride through the wrong fields, and no random draw, so that the text never changes.
        shortlists.append(wrong[(number * 7 + np.arange(SHORTLIST) * 37) % len(wrong)])
    return list(table_prompts(Dictionary(tuple(tables)), cdm, np.array(shortlists)))


def check_score(answers: Mapping[int, Chances], cdm: Cdm) -> float:
    """The share of the check questions whose likeliest answer has a right meaning."""

    def said(chances: Chances) -> str:
        first = max(chances, key=chances.__getitem__, default=None)
        if first is None or chances[first] < _LIKELY:
            return "nothing"
        return meaning_of(cdm.fields[first])

    return sum(said(own) in _right(_ROWS[i], cdm) for i, own in answers.items()) / len(_ROWS)
