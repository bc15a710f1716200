"""A user's own CDM, in OHDSI's CSVs."""

import pytest

from omopmap.errors import InputError, OmopmapError
from omopmap.readers.cdm import read_cdm_definition
from omopmap.schema.catalogue import load_cdm

EXTENSION = """\
cdmTableName,cdmFieldName,isRequired,cdmDatatype,userGuidance,isPrimaryKey,fkTableName
PERSON,person_id,TRUE,Integer,Their words,TRUE,NA
image,image_id,Yes,integer,NA,Yes,NA
image,person_id,No,integer,"Whose image,
café included",NA,PERSON
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_extension_loads_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "imaging_Field_Level.csv"
    path.write_text(EXTENSION + ",,,\n", encoding, newline="\r\n")
    tables = "cdmTableName;isRequired;tableDescription\nIMAGE;FALSE;Scans\n"
    (tmp_path / "imaging_Table_Level.csv").write_text(tables, encoding)
    cdm = read_cdm_definition(str(path))
    assert (cdm.version, cdm.tables[1].description) == ("imaging", "Scans")
    assert cdm.fields[0] == load_cdm().fields[0]
    facts = [(f.description, f.required, f.primary_key, f.references) for f in cdm.fields[1:]]
    assert facts == [("", True, True, ""), ("Whose image, café included", False, False, "person")]


def test_all_faults_of_a_definition_come_together_with_their_rows(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text(EXTENSION + "image,IMAGE_ID,No,date\nimage,,No,date\nimage,at,maybe,date\n")
    with pytest.raises(InputError) as raised:
        read_cdm_definition(str(path))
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
        ({"a_Field_Level.csv": "table,column\na,b\n"}, "needs the headers cdmTableName"),
        ({"a_Field_Level.csv": EXTENSION.splitlines()[0]}, "lists no fields"),
        ({"a_Field_Level.csv": EXTENSION + 'a,b,No,date,"open\n'}, "row 5: A quotation mark"),
    ],
)
def test_a_folder_without_one_sound_definition_is_refused(tmp_path, files, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_cdm_definition(str(tmp_path))


def test_an_unknown_version_names_the_known_ones():
    with pytest.raises(OmopmapError, match=r"5\.4, 5\.3"):
        read_cdm_definition("5.5")
