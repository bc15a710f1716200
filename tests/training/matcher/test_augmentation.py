from random import Random

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from omopmap.matching.lexicon import load_lexicon
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.dictionary import Column
from omopmap.training.matcher.augmentation import augment, restyled
from omopmap.training.matcher.batches import Batches
from omopmap.training.matcher.examples import LabelledColumn, LabelledTable
from omopmap.training.matcher.keys import with_declared_keys, with_hidden_keys
from omopmap.training.matcher.mess import with_audit_columns
from omopmap.training.sources import cdm_as_source


def column(name, *fields):
    return LabelledColumn(Column("", name, "", "Text"), frozenset(fields))


PEOPLE = LabelledTable("people", [column("patient_number", ("person", "person_id")), column("x")])
DEATHS = LabelledTable("deaths", [column("patient_number", ("death", "person_id"))])
LETTERS = LabelledTable("letters", [column("letter_id"), column("patient_number")])
TABLES = [PEOPLE, DEATHS, LETTERS]


def test_a_style_drops_vowels_runs_words_together_and_swaps_synonyms():
    columns = [restyled([PEOPLE], load_lexicon(), Random(n))[0].columns[0][0] for n in range(600)]
    assert {"ptnt_number", "patientnumber", "person_number"} <= {c.name for c in columns}
    assert {"", "Text"} <= {column.description for column in columns}
    assert not all(column.name.isascii() for column in columns)


def test_a_hidden_key_still_recurs_also_where_it_is_not_mapped():
    people, deaths, letters = with_hidden_keys(TABLES, Random(0))
    (hidden,) = {people.columns[0].column, deaths.columns[0].column, letters.columns[1].column}
    assert "patient" not in hidden.name
    assert not hidden.description


def test_keys_are_declared_whether_or_not_they_are_mapped():
    tables = with_declared_keys(TABLES, load_lexicon())
    keys = [(c.primary_key, c.references) for table in tables for c, _ in table.columns]
    assert keys == [(True, ""), (False, ""), (False, "people"), (True, ""), (False, "people")]


def test_audit_columns_map_to_nothing():
    tables = with_audit_columns([PEOPLE] * 9, Random(0))
    added = [c for table in tables for c in table.columns if c not in PEOPLE.columns]
    assert {fields for _, fields in added} == {frozenset()}


@given(st.integers())
def test_augmentation_keeps_each_keys_answer_and_gives_only_real_fields(seed):
    tables = augment(TABLES, load_lexicon(), Random(seed))
    assert frozenset([("death", "person_id")]) in [fields for _, fields in tables[1].columns]
    assert all(fields <= load_cdm().index.keys() for t in tables for _, fields in t.columns)


@settings(max_examples=5, deadline=None)
@given(st.integers())
def test_the_sources_of_a_batch_do_not_see_each_other(seed):
    batch = Batches([cdm_as_source()], load_cdm(), load_lexicon()).draw(
        Random(seed), rows=300, altered=True
    )
    source = batch.outline.groups[:, -1]
    assert len(source) == len(batch.texts) == len(batch.labels)
    assert len(set(source)) > 1
    assert (source[np.hstack([batch.outline.groups, batch.outline.links])] == source[:, None]).all()
