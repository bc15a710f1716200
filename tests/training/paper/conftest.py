import numpy as np
import pytest

from omopmap.schema.cdm import Cdm, CdmTable, Field
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.training.paper.pairs import Omap
from tests.smat.tiny import tiny_word_vectors

NAMES = ("birth", "date", "code", "start", "unit", "value")


@pytest.fixture(scope="session")
def word_vectors(tmp_path_factory):
    return tiny_word_vectors(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def toy():
    """A column feeds every field of its own name."""
    dictionary = Dictionary(
        tuple(
            Table(t, tuple(Column(t, n, "", f"The {n}") for n in NAMES), f"Of the {t}")
            for t in ("patient", "visit", "drug", "end")
        )
    )
    cdm = Cdm(
        "toy",
        tuple(
            CdmTable(t, tuple(Field(t, n, "", f"{n} of") for n in NAMES), t)
            for t in ("drug", "visit", "patient", "the")
        ),
    )
    matches = np.array([[c.name == f.name for f in cdm.fields] for c in dictionary.columns])
    return Omap(dictionary, cdm, matches)
