"""OMAP as a grid of sentence pairs, and its random split."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from omopmap.schema.cdm import Cdm
from omopmap.schema.dictionary import Dictionary
from omopmap_models.smat.tokens import Text

Mask = NDArray[np.bool_]
"""(columns, fields)"""


class Sentences(NamedTuple):
    """Every column pairs with every field."""

    columns: list[Text]
    fields: list[Text]


class Part(NamedTuple):
    """A subset of the grid's pairs, with the labels of only those pairs."""

    pairs: Mask
    matches: Mask


class Parts(NamedTuple):
    train: Part
    validation: Part
    test: Part


@dataclass(frozen=True)
class Omap:
    """One source against OMAP's own fields, in the workbook's words."""

    dictionary: Dictionary
    cdm: Cdm
    matches: Mask

    @classmethod
    def read(cls, path: Path) -> Self:
        from omopmap.readers.omap import read_omap_workbook

        dictionary, cdm, pairs = read_omap_workbook(path)
        matches = np.zeros((len(dictionary.columns), len(cdm.fields)), bool)
        for column, field in pairs:
            matches[dictionary.index[column], cdm.index[field]] = True
        return cls(dictionary, cdm, matches)

    def sentences(self) -> Sentences:
        """A name is `table-column`; a description is the table's, then the column's."""

        def text(table: str, about_table: str, name: str, about: str) -> Text:
            words = f"{table} - {name}".replace("_", " ")
            # Byte-level BPE spells a word differently when no space comes before it.
            return Text(f" {words}".lower(), f" {about_table} {about}".lower())

        return Sentences(
            [
                text(t.name, t.description, c.name, c.description)
                for t in self.dictionary.tables
                for c in t.columns
            ],
            [
                text(t.name, t.description, f.name, f.description)
                for t in self.cdm.tables
                for f in t.fields
            ],
        )


def split(matches: Mask, seed: int) -> Parts:
    """A random 80/10/10 split of the pairs; matches and non-matches are each dealt evenly."""
    random = np.random.default_rng(seed)
    tenth = np.empty(matches.shape, int)
    for kind in (matches, ~matches):
        tenth[kind] = random.permutation(int(kind.sum())) * 10 // kind.sum()
    return Parts(*(Part(pairs, pairs & matches) for pairs in (tenth < 8, tenth == 8, tenth == 9)))
