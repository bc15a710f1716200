import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from omopmap.training.paper.pairs import Omap, split
from omopmap_models.smat.tokens import Text


def test_a_sentence_joins_the_table_and_the_column(toy):
    columns, fields = toy.sentences()
    assert columns[7] == Text(" visit - date", " of the visit the date")
    assert fields[2] == Text(" drug - code", " drug code of")


@given(st.integers(0, 2**32 - 1), st.integers(1, 20))
def test_a_split_deals_each_pair_once_and_matches_evenly(seed, tens):
    matches = (np.arange(600) < 10 * tens).reshape(20, 30)
    parts = split(matches, seed)
    assert (sum(part.pairs.astype(int) for part in parts) == 1).all()
    assert [part.pairs.sum() for part in parts] == [480, 60, 60]
    assert [(part.matches & matches).sum() for part in parts] == [8 * tens, tens, tens]
    assert not any((part.matches & ~part.pairs).any() for part in parts)


def test_the_seed_fixes_the_split(toy):
    first, again, other = (split(toy.matches, seed).test.pairs for seed in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()


def test_a_workbook_gives_the_published_grid(data):
    omap = Omap.read(data / "omap" / "omop_cms_data.xlsx")
    assert (omap.matches.shape, omap.matches.sum()) == ((96, 267), 196)
    column = omap.dictionary.index["beneficiarysummary", "bene_birth_dt"]
    assert omap.matches[column, omap.cdm.index["person", "year_of_birth"]]
