import csv
import shutil

import pytest

from omopmap.errors import InputError, OmopmapError
from omopmap.schema.catalogue import VERSIONS, load_cdm, translate

EXTENSION = """\
cdmTableName,cdmFieldName,isRequired,cdmDatatype,userGuidance,isPrimaryKey,fkTableName
PERSON,person_id,TRUE,Integer,Their words,TRUE,NA
image,image_id,Yes,integer,NA,Yes,NA
image,person_id,No,integer,"Whose image,
café included",NA,PERSON
"""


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
    assert load_cdm(str(ohdsi(data, version))) == cdm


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
    cdm, ours = load_cdm(str(tmp_path)), load_cdm()
    assert (cdm.version, len(cdm.fields)) == ("6.0", 433)
    for name in ("note_nlp.offset", "visit_detail.discharge_to_concept_id"):
        same = ours.fields[ours.index[translate(field(cdm, name).key, ours)]]
        assert field(cdm, name).description == same.description
    assert "survey" in field(cdm, "survey_conduct.survey_concept_id").description.lower()
    assert next(table for table in cdm.tables if table.name == "survey_conduct").description


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_extension_loads_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "imaging_Field_Level.csv"
    path.write_text(EXTENSION + ",,,\n", encoding, newline="\r\n")
    tables = "cdmTableName;isRequired;tableDescription\nIMAGE;FALSE;Scans\n"
    (tmp_path / "imaging_Table_Level.csv").write_text(tables, encoding)
    cdm = load_cdm(str(path))
    assert (cdm.version, cdm.tables[1].description) == ("imaging", "Scans")
    assert cdm.fields[0] == load_cdm().fields[0]
    facts = [(f.description, f.required, f.primary_key, f.references) for f in cdm.fields[1:]]
    assert facts == [("", True, True, ""), ("Whose image, café included", False, False, "person")]


def test_all_faults_of_a_definition_come_together_with_their_rows(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text(EXTENSION + "image,IMAGE_ID,No,date\nimage,,No,date\nimage,at,maybe,date\n")
    with pytest.raises(InputError) as raised:
        load_cdm(str(path))
    assert [(fault.row, fault.problem) for fault in raised.value.faults] == [
        (5, "image.image_id is listed twice."),
        (6, "The table or the field has no name."),
        (7, "isRequired is neither yes nor no."),
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "holds no"),
        ({"a_Field_Level.csv": EXTENSION, "b_Field_Level.csv": EXTENSION}, "Give one of them"),
        ({"a_Field_Level.csv": "table,column\na,b\n"}, "lacks the headers cdmTableName"),
        ({"a_Field_Level.csv": EXTENSION.splitlines()[0]}, "lists no fields"),
        ({"a_Field_Level.csv": EXTENSION + 'a,b,No,date,"open\n'}, "row 5: A quotation mark"),
    ],
)
def test_a_folder_without_one_sound_definition_is_refused(tmp_path, files, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        load_cdm(str(tmp_path))


def test_an_unknown_version_names_the_known_ones():
    with pytest.raises(OmopmapError, match=r"5\.4, 5\.3"):
        load_cdm("5.5")
