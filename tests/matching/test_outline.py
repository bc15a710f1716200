"""What the network is told of a source's structure, and what the bundled one makes of it."""

from itertools import compress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from omopmap.matching.keys import SourceKeys
from omopmap.matching.known import Known
from omopmap.matching.lexicon import load_lexicon
from omopmap.matching.live import rerank
from omopmap.matching.matcher import Matcher
from omopmap.matching.outline import FACTS, SourceOutline
from omopmap.matching.reasons import reason
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.meanings import meaning_of
from omopmap.training.evaluation.measures import in_mapping
from tests.matching.beliefs import CDM, field


def source(**tables):
    """Columns are written `name`, `*name` for a primary key, or `name>table` for a foreign one."""

    def column(table, text):
        name, _, target = text.lstrip("*").partition(">")
        return Column(table, name, primary_key=text[0] == "*", references=target)

    return Dictionary(
        tuple(Table(n, tuple(column(n, c) for c in own.split())) for n, own in tables.items())
    )


@pytest.mark.parametrize(
    ("people", "key", "link"),
    [
        ("patients", "id", "patient_id"),
        ("tbl_Patient", "PatID", "pt_no"),
        ("dim_facility", "id", "facility_key"),
        ("facilities", "id", "facility"),
        ("t1", "*zq", "zq"),
        ("t1", "*zq", "other>T1.zq"),
    ],
)
def test_a_key_and_the_links_to_it_have_its_table_as_their_home(people, key, link):
    dictionary = source(**{people: f"{key} sex", "lab": f"{link} result"})
    assert SourceKeys(dictionary, load_lexicon()).homes == [0, None, 0, None]


def test_a_name_recurs_whatever_its_tables_prefix_but_each_id_is_its_own():
    dictionary = source(a="A1_ZQ A1_SEX A1_DOB A1_ID", b="b2Zq b2Code b2Day b2Id")
    assert SourceOutline(dictionary, load_lexicon()).recurrence.tolist() == [2, 1, 1, 1] * 2


@example([["t", "dx1", "dx2"], ["t", "dx3"]])  # Augmentation can give two tables one name.
@given(st.lists(st.lists(st.text(min_size=1, max_size=30), min_size=1), min_size=1, max_size=4))
def test_any_source_has_bounded_facts_and_links_within_it(names):
    tables = (Table(own[0], tuple(Column(own[0], name) for name in own)) for own in names)
    outline = SourceOutline(Dictionary(tuple(tables)), load_lexicon()).arrays()
    rows = sum(map(len, names)) + len(names)
    assert outline.facts.shape == (rows, FACTS)
    assert ((outline.facts >= 0) & (outline.facts <= 2.001)).all()
    assert max(outline.groups.max(), outline.links.max()) < rows


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("drug_exposure.drug_concept_id", "drug_exposure.drug_source_value", True),
        ("measurement.measurement_date", "measurement.measurement_datetime", True),
        ("person.person_id", "person.person_source_value", True),
        ("drug_exposure.drug_concept_id", "drug_exposure.drug_type_concept_id", False),
        ("measurement.measurement_id", "measurement.measurement_concept_id", False),
        ("measurement.unit_concept_id", "observation.unit_concept_id", False),
        ("visit_detail.visit_detail_start_date", "visit_detail.visit_detail_end_date", False),
    ],
)
def test_only_companions_share_a_meaning(one, other, same):
    assert (meaning_of(CDM.fields[field(one)]) == meaning_of(CDM.fields[field(other)])) == same


@pytest.fixture(scope="module")
def clinic():
    audit = "date_created date_voided voided_by"
    return Matcher().score(
        source(
            register=f"kvx sex birth_date postcode {audit}",
            diagnoses=f"kvx icd_code onset_date {audit}",
            prescriptions=f"kvx atc_code start_date quantity {audit}",
            baseline=f"kvx exam_date weight height diabetes hypertension {audit}",
        ),
        CDM,
    )


def test_a_cryptic_column_in_every_table_is_the_person_key_and_the_reason_says_why(clinic):
    at = clinic.dictionary.index["diagnoses", "kvx"]
    (best,) = clinic.best(1)[at]
    assert best == field("condition_occurrence.person_id")
    assert "in 4 of 4 tables" in reason(rerank(clinic, Known()), Known(), at, best)


def test_a_reason_quotes_the_telling_word(clinic):
    at = clinic.dictionary.index["diagnoses", "onset_date"]
    text = reason(rerank(clinic, Known()), Known(), at, clinic.best(1)[at, 0])
    assert text.startswith("Reads as: start time, from “")
    assert "tables" not in text


def test_a_reason_quotes_no_lone_letter():
    scores = Matcher().score(source(baseline="kvx exam_date weight hba1c"), CDM)
    scores.cues[3, :-2] = 0b11  # Both of its words, for every role.
    text = reason(rerank(scores, Known()), Known(), 3, field("measurement.value_as_number"))
    assert "from “hba”;" in text


def test_the_items_of_a_study_form_are_no_rivals():
    history = "diabetes hypertension asthma copd stroke heart_failure cancer dementia"
    study = source(
        demographics="record_id sex dob",
        baseline="visit_date weight height bmi systolic_bp diastolic_bp heart_rate",
        comorbidities=history,
    )
    scores = Matcher().score(study, CDM)
    proposed = {c.name for c in compress(study.columns, in_mapping(scores).any(axis=1))}
    assert proposed >= {"weight", "height", *history.split()}


def test_a_forms_items_are_proposed_and_the_audit_columns_of_events_are_not(clinic):
    columns = compress(clinic.dictionary.columns, in_mapping(clinic).any(axis=1))
    proposed = {column.name for column in columns if column.table != "register"}
    assert proposed >= {"weight", "height", "diabetes", "hypertension"}
    assert not proposed & {"date_created", "date_voided", "voided_by"}
