from dataclasses import replace

import numpy as np
import pytest

from omopmap.schema.catalogue import load_cdm
from omopmap.schema.cdm import Cdm, CdmTable, Field
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.labelled import LabelledSource
from omopmap.schema.mapping import Kind, Pair, Status
from omopmap.service import validation
from tests.workspaces import Believer, dictionary_of


def findings(check, *arguments):
    """What each failed expectation says, after its opening words, without the remedy."""
    with pytest.raises(validation.InvalidDataError) as raised:
        check(*arguments)
    return [line.partition("expected ")[2] for line in str(raised.value).splitlines()[:-1]]


def test_the_dictionary_suite_names_blank_and_repeated_columns():
    assert findings(validation.check_dictionary, "s", dictionary_of(["t.a", "t. ", "t.A"])) == [
        "a column name, but not so in row 2 (t. ).",
        "each column only once, but not so in row 1 (t.a), row 3 (t.A).",
    ]
    assert "1 to 200,000 columns." in findings(validation.check_dictionary, "s", Dictionary(()))


def test_the_scores_suite_names_the_columns_whose_scores_are_no_probabilities():
    scores = Believer().score(dictionary_of(), load_cdm())
    scores.probability[[0, 1, 2], 5] = np.nan, 1.5, -0.1
    scores.nothing[3], scores.vectors[3, 0] = np.nan, np.inf
    assert [
        line.partition(" in ")[2] for line in findings(validation.check_scores, "s", scores)
    ] == [
        *("row 1 (patient.id).", "row 3 (patient.sex).", "row 2 (patient.born)."),
        *("row 4 (stay.origin).", "row 4 (stay.origin)."),
    ]


def test_a_long_finding_names_ten_rows_and_counts_the_rest():
    scores = Believer().score(dictionary_of(), load_cdm())
    [line] = findings(
        validation.check_scores, "s", replace(scores, probability=scores.probability[:, 1:])
    )
    assert line.endswith("row 10 (stay.dx3_date) and 7 more.")


def test_the_mapping_suite_names_each_faulty_pair():
    good = Pair("patient", "born", "person", "year_of_birth", Status.AUTO, Kind.COPY, 0.9)
    good = replace(good, decided_by="model")
    pairs = [
        good,
        good,
        replace(good, source_column="absent"),
        replace(good, target_column="absent"),
        replace(good, source_column="id", probability=2),
        replace(good, source_column="sex", decided_by=""),
        replace(good, target_table="", target_column="", kind=Kind.NONE),
        replace(good, source_table="", source_column=""),
    ]
    lines = findings(validation.check_mapping, "s", pairs, dictionary_of(), load_cdm())
    assert [line.split("row ")[1][0] for line in lines] == list("3415876")


def test_labels_must_name_columns_and_fields_that_exist():
    answers = {("patient", "born"): frozenset({("person", "age")}), ("no", "such"): frozenset()}
    assert findings(
        validation.check_labelled, LabelledSource("s", "s", dictionary_of(), answers)
    ) == [
        "a column of the dictionary, but not so in row 2 (no.such -> nothing).",
        "a field of the CDM, but not so in row 1 (patient.born -> person.age).",
    ]


def test_the_cdm_suite_passes_the_catalogue_and_names_a_field_with_no_type():
    validation.check_cdm(load_cdm("5.3"))
    cdm = Cdm("x", (CdmTable("t", (Field("t", "a", "date"), Field("t", "b", ""))),))
    assert findings(validation.check_cdm, cdm) == ["a data type, but not so in row 2 (t.b)."]
