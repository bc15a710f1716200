import pytest

from omopmap.errors import InputError
from omopmap.readers.values import read_values
from omopmap.schema.codes import Code
from omopmap.schema.dictionary import Column, Dictionary, Table
from tests.exports.mappings import example, pair

HEADER = "source_table,source_column,code,concept_id,status\n"


def read(tmp_path, text):
    (tmp_path / "values.csv").write_text(text)
    return read_values(tmp_path / "values.csv", example().dictionary)


def test_only_decided_rows_count_and_codes_stay_text(tmp_path):
    rows = [
        "007,1,reviewed",
        "007,2.0,Reviewed",
        "NA,0,reviewed",
        "x,3,proposed",
        "y,,reviewed",
        ",4,reviewed",
    ]
    found = read(tmp_path, HEADER + "\n".join(f"Patients,SEX,{row}" for row in rows))
    assert [(r.code, r.concept_id) for r in found if r.settled] == [
        ("007", 1),
        ("007", 2),
        ("NA", 0),
        ("", 4),
    ]


def test_each_fault_is_given_with_its_row(tmp_path):
    rows = "patients,gender,F,1,reviewed\npatients,sex,F,female,reviewed\npatients,sex,M,1,ok"
    with pytest.raises(InputError) as refused:
        read(tmp_path, HEADER + rows)
    assert [fault.row for fault in refused.value.faults] == [3, 4]


def test_an_unknown_column_is_a_fault_once(tmp_path):
    with pytest.raises(InputError, match=r"row 2: The dictionary has no patients\.gender") as fault:
        read(tmp_path, HEADER + "patients,gender,F,1,reviewed\npatients,gender,M,2,reviewed")
    assert len(fault.value.faults) == 1


USAGI = "sourceCode,sourceName,mappingStatus,conceptId\nF,Female,APPROVED,8532\n"
STCM = "source_code,source_vocabulary_id,target_concept_id\nF,SEX,8532\n"
FEMALE = [("patients", "sex", "F", 8532)]


def ends(rows):
    return [(r.source_table, r.source_column, r.code, r.concept_id) for r in rows if r.settled]


@pytest.mark.parametrize("text", [USAGI, STCM, "code,concept_id\nF,8532"])
def test_a_file_that_names_no_column_is_told_its_own(tmp_path, text):
    dictionary = example().dictionary
    (path := tmp_path / "theirs.csv").write_text(text)
    with pytest.raises(InputError, match=r"TABLE\.COLUMN=FILE"):
        read_values(path, dictionary)
    with pytest.raises(InputError, match=r"has no patients\.gender"):
        read_values(f"patients.gender={path}", dictionary)
    assert ends(read_values(f"Patients.SEX={path}", dictionary)) == FEMALE
    path = path.rename(tmp_path / "patients.sex.csv")
    assert ends(read_values(path, dictionary)) == ends(read_values(tmp_path, dictionary)) == FEMALE


def test_a_pairs_vocabulary_finds_its_rows_in_source_to_concept_map(tmp_path):
    (path := tmp_path / "map.csv").write_text(STCM + "x,OTHER,1\n")
    pairs = [pair("patients.sex", "person.gender_concept_id", vocabulary="sex")]
    with pytest.raises(InputError, match=r"row 3: No column is known for .* OTHER"):
        read_values(f"patients.sex={path}", example().dictionary, pairs)
    path.write_text(STCM)
    assert ends(read_values(path, example().dictionary, pairs)) == FEMALE


def test_a_checkboxs_choice_may_be_written_as_its_column(tmp_path):
    race = Column("form", "race", "checkbox", codes=(Code("2028-9"), Code("2")))
    rows = "form,race___2028_9,1,8515,reviewed\nform,race,race___2,8516,reviewed\n"
    (path := tmp_path / "values.csv").write_text(HEADER + rows + "form,race___2,0,0,reviewed")
    found = read_values(path, Dictionary((Table("form", (race,)),)))
    assert ends(found) == [("form", "race", "2028-9", 8515), ("form", "race", "2", 8516)]


def test_an_assumed_encoding_is_named(tmp_path, caplog):
    text = "source_table,source_column,code,concept_id,name\npatients,sex,F,8532,Féminin à vérifier"
    (tmp_path / "values.csv").write_text(text, "cp1252")
    read_values(tmp_path / "values.csv", example().dictionary)
    assert "1252" in caplog.text
