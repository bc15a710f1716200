"""What is asked, and how replies are read."""

import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omopmap.matching.language_model.answers import answer_schema, by_position, read_answer
from omopmap.matching.language_model.prompts import instructions, prompts
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.dictionary import Column, Dictionary, Table
from tests.matching.beliefs import CDM, field, scores_of
from tests.workspaces import GENDER, YEAR, Believer, dictionary_of

(PATIENT,) = prompts(scores_of({"patient.Born": {YEAR: 0.6}, "patient.sex": {}}))


def prompts_of(dictionary):
    return list(prompts(Believer().score(dictionary, CDM)))


def word(number):
    return "name_" + "".join(chr(ord("a") + int(digit)) for digit in f"{number:04}")


def reply(**columns):
    listed = [{"name": name, "fields": fields} for name, fields in columns.items()]
    return json.dumps({"about": "Patients.", "columns": listed})


def test_a_prompt_has_the_outline_the_column_and_the_shortlist():
    visit = Column("visit", "pid", "int", "Who\ncame", references="patient.pid")
    tables = Table("patient", (Column("patient", "pid"),)), Table("visit", (visit,), "Stays")
    text = prompts_of(Dictionary(tables))[1].text
    assert "patient: pid\nvisit (Stays): pid\n" in text
    assert '"pid" | int | references patient.pid | in 2 tables | Who came\n  shortlist: ' in text
    assert "note.note_text" in text


def test_a_shortlist_does_not_give_our_ranking_away():
    one, other = ({"p.x": {YEAR: p, GENDER: 1 - p}} for p in (0.2, 0.8))
    assert list(prompts(scores_of(one))) == list(prompts(scores_of(other)))


def test_the_instructions_list_the_fields_of_the_cdm_in_use():
    assert "admitting_source_value" in instructions(load_cdm("5.3"))
    assert "admitting_source_value" not in instructions(CDM)


@given(st.sets(st.tuples(st.sampled_from(["a", "b"]), st.text("xy12", min_size=1)), min_size=1))
def test_every_column_is_asked_about_once(names):
    asked = prompts_of(dictionary_of(sorted(map(".".join, names))))
    positions = [i for prompt in asked for group in prompt.columns.values() for i in group]
    assert sorted(positions) == list(range(len(names)))


def test_a_series_shares_an_answer_unless_its_descriptions_differ():
    names = [f"claim.{stem}{n}" for stem in ("dx", "q") for n in (1, 2, 3)]
    (prompt,) = prompts_of(dictionary_of(names, q1="Age", q2="Sex", q3="Weight"))
    assert prompt.columns == {"dx1": [0], "dx2": [1, 2], "q1": [3], "q2": [4], "q3": [5]}


@pytest.mark.parametrize("name", ["{}.id", "wide.{}"])
def test_cost_is_linear_in_the_number_of_tables_and_in_their_width(name):
    small, large = (
        sum(len(p.text) for p in prompts_of(dictionary_of(name.format(word(n)) for n in range(k))))
        for k in (480, 960)
    )
    assert large < 2.1 * small


def test_the_schema_allows_only_the_columns_asked_and_the_cdms_fields():
    allows = jsonschema.Draft202012Validator(answer_schema(PATIENT, CDM)).is_valid
    assert allows(json.loads(reply(Born=[f"{YEAR} 90"], sex=[])))
    for wrong in (reply(Born=[]), reply(Born=[], age=[]), reply(Born=["person.age 9"], sex=[])):
        assert not allows(json.loads(wrong))


@pytest.mark.parametrize(
    "wrapping",
    [
        "{}",
        "```json\n{}\n```",
        "<think>{{a}}</think>{}",
        '[THINK]{{"columns": []}}[/THINK]{}',
        "As {{name, fields}}: {} See [1] and {{2}}.",
    ],
)
def test_an_answer_keeps_only_real_fields_of_the_columns_asked(wrapping):
    born = [f"{YEAR.upper()} 90%", f"{YEAR} 5", "person.age 50", f"{GENDER} 900", GENDER, 7, None]
    text = wrapping.format(reply(born=born, sex=[], other=[f"{GENDER} 90"]))
    assert read_answer(text, PATIENT, CDM) == [{field(YEAR): 90}, {}]


@pytest.mark.parametrize("chance", [" 90", ": 90%", " (90 %)", " 0.9", " 90.2"])
def test_a_bare_list_and_the_usual_ways_to_write_a_chance_are_read(chance):
    text = json.dumps([{"name": "Born", "fields": [YEAR + chance]}])
    assert read_answer(text, PATIENT, CDM) == [{field(YEAR): 90}, None]


def test_a_column_that_is_skipped_or_garbled_is_unanswered_and_not_unmapped():
    for text in (reply(sex=[]), reply(sex=[], Born=["person.age 50"])):
        assert by_position([(PATIENT, read_answer(text, PATIENT, CDM))]) == {1: {}}


WORDS = st.sampled_from(["columns", "name", "fields", "sex", f"{YEAR} 90"])
JSON = st.recursive(
    st.none() | st.floats() | WORDS, lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner)
)


@given(st.text() | JSON.map(lambda columns: json.dumps({"columns": columns})))
def test_no_reply_makes_reading_fail(text):
    answer = read_answer(text, PATIENT, CDM)
    assert answer is None or len(answer) == 2
