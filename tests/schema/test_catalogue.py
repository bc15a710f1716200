import csv
import shutil

import pytest

from omopmap.readers.cdm import read_cdm_definition
from omopmap.schema.catalogue import VERSIONS, load_cdm, translate


def ohdsi(data, version, level="Field"):
    return data / "cdm" / f"OMOP_CDMv{version}_{level}_Level.csv"


def ohdsi_rows(data, version, level="Field"):
    return list(csv.DictReader(ohdsi(data, version, level).read_text("utf-8").splitlines(True)))


def field(cdm, name):
    return cdm.fields[cdm.index[tuple(name.split("."))]]


@pytest.mark.parametrize("version", VERSIONS)
def test_the_built_in_facts_are_ohdsis(data, version):
    theirs = [
        (
            row["cdmTableName"].lower(),
            row["cdmFieldName"].strip('\\"').lower(),
            row["cdmDatatype"].lower(),
            row["isRequired"] == "Yes",
            row["isPrimaryKey"] == "Yes",
            "" if row["fkTableName"] == "NA" else row["fkTableName"].lower(),
        )
        for row in ohdsi_rows(data, version)
    ]
    cdm = load_cdm(version)
    assert [(*f.key, f.type, f.required, f.primary_key, f.references) for f in cdm.fields] == theirs
    tables = {row["cdmTableName"].lower() for row in ohdsi_rows(data, version, "Table")}
    assert {table.name for table in cdm.tables} == tables
    assert read_cdm_definition(str(ohdsi(data, version))) == cdm


@pytest.mark.parametrize(("version", "fields"), [("5.4", 432), ("5.3", 396)])
def test_everything_has_a_short_description_of_its_own(version, fields):
    cdm = load_cdm(version)
    assert len({f.description for f in cdm.fields}) == len(cdm.fields) == fields
    assert all(8 <= len(f.description.split()) <= 18 for f in cdm.fields)
    assert all(8 <= len(t.description.split()) <= 30 for t in cdm.tables)


def test_every_field_of_5_3_is_in_5_4_but_for_the_dropped_table():
    old, new = load_cdm("5.3"), load_cdm()
    carried = {f.key: translate(f.key, new) for f in old.fields}
    assert {name[0] for name, to in carried.items() if to is None} == {"attribute_definition"}
    renamed = {name: to for name, to in carried.items() if to not in (None, name)}
    assert len(renamed) == 9
    assert all(translate(to, old) == name for name, to in renamed.items())
    assert renamed["visit_occurrence", "admitting_source_value"][1] == "admitted_from_source_value"


def test_translation_ignores_case_and_invents_nothing():
    assert translate(("PERSON", "Death_Datetime"), load_cdm()) == ("death", "death_datetime")
    assert translate(("observation", "value_as_datetime"), load_cdm()) is None


def test_6_0_keeps_our_text_for_known_fields_and_ohdsis_for_new_ones(data, tmp_path):
    for level in ("Field", "Table"):
        shutil.copy(ohdsi(data, "6.0", level), tmp_path)
    cdm, ours = read_cdm_definition(str(tmp_path)), load_cdm()
    assert (cdm.version, len(cdm.fields)) == ("6.0", 433)
    for name in ("note_nlp.offset", "visit_detail.discharge_to_concept_id"):
        same = ours.fields[ours.index[translate(field(cdm, name).key, ours)]]
        assert field(cdm, name).description == same.description
    assert "survey" in field(cdm, "survey_conduct.survey_concept_id").description.lower()
    assert next(table for table in cdm.tables if table.name == "survey_conduct").description
