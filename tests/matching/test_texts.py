import pytest
from hypothesis import given
from hypothesis import strategies as st

from omopmap.matching.lexicon import load_lexicon
from omopmap.matching.roles import ROLES, role_of
from omopmap.matching.texts import WINDOW, table_texts, windows
from omopmap.schema.dictionary import Column, Table
from omopmap.schema.events import slot_of
from tests.matching.beliefs import CDM, field


@pytest.mark.parametrize("name", ["ADM_DT", "admDt", "admdt", "Admission Date", "admissiondate"])
def test_spellings_of_a_name_read_alike(name):
    assert load_lexicon().spell_out(name) == "admission date"


def test_unknown_words_are_left_whole():
    assert load_lexicon().spell_out("XMLMother2") == "xml mother 2"


def test_users_extend_the_lexicon(tmp_path, monkeypatch):
    (tmp_path / "ours.txt").write_text("Patient: klnt, PSID | client\nprostate: pt\n")
    monkeypatch.setenv("OMOPMAP_LEXICON", str(tmp_path / "ours.txt"))
    lexicon = load_lexicon()
    assert lexicon.spell_out("klntnr psid pt") == "patient number patient prostate"
    assert {"client", "person"} <= set(lexicon.synonyms["patient"])


def test_types_and_keys_are_put_in_words():
    column = Column("dx", "pid", "BIGINT", "Who.", primary_key=True, references="pt")
    _, text = table_texts(Table("dx", (column,)), load_lexicon())
    assert text == ("pid (diagnosis)", "Primary key. Foreign key to patient. Who. integer")


@given(st.integers(1, 500))
def test_windows_cover_a_table_once(count):
    parts = list(windows(count))
    assert [i for part in parts for i in part] == list(range(count))
    assert max(map(len, parts)) <= WINDOW


@pytest.mark.parametrize(
    ("name", "role", "slot"),
    [
        ("person.person_id", "person key", "person_id"),
        ("visit_detail.visit_occurrence_id", "visit key", "visit_occurrence_id"),
        ("condition_occurrence.condition_start_date", "start time", "date"),
        ("drug_exposure.drug_exposure_end_date", "end time", "end_date"),
        ("measurement.measurement_source_value", "code", "source_value"),
        ("drug_exposure.drug_exposure_id", "row key", "id"),
    ],
)
def test_fields_have_roles_and_slots(name, role, slot):
    own = CDM.fields[field(name)]
    assert (ROLES[role_of(own)], slot_of(own)) == (role, slot)
