from datetime import UTC, date, datetime

import openpyxl
import pytest

from omopmap.errors import InputError
from omopmap.readers import limits
from omopmap.readers.codes import read_codes
from omopmap.schema.codes import Code
from omopmap.schema.mapping import Status

SODIUM = Code("007", "Sodium, serum", "blood", 1200)
USAGI = (
    "sourceCode,sourceName,sourceFrequency,sourceAutoAssignedConceptIds,ADD_INFO:fluid,matchScore,"
    "mappingStatus,equivalence,statusSetBy,statusSetOn,conceptId,conceptName,domainId,mappingType,"
    "comment,createdBy,createdOn,assignedReviewer\n"
    "na,Sodium,12,,blood,0.91,APPROVED,EQUAL,ann,1893456000000,401,Sodium,Measurement,MAPS_TO,,ann,1,\n"
    "na,Sodium,12,,blood,0.91,APPROVED,EQUAL,ann,1893456000000,501,mmol/L,Unit,MAPS_TO_UNIT,,ann,1,\n"
    "k,Potassium,-1,,,0.80,UNCHECKED,UNREVIEWED,,0,402,Potassium,Measurement,MAPS_TO,,<auto>,1,\n"
    "x,Junk,3,,,0.00,APPROVED,UNMATCHED,ann,0,0,Unmapped,,MAPS_TO,,ann,1,\n"
    "y,Odd,3,,,0.50,FLAGGED,UNREVIEWED,ann,0,402,Potassium,Measurement,MAPS_TO,,ann,1,\n"
)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "codes.csv").write_text(text, encoding="utf-8")
        return read_codes(tmp_path / "codes.csv", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        'code,name,context,frequency\n007,"Sodium, serum",blood,1200',
        "Lab codes\n\nCount;Test Code;Test Name;Specimen\n1.200;007;Sodium, serum;blood\n",
        'ROW_ID,ITEMID,LABEL,FLUID,LOINC_CODE,n\n1,007,"Sodium, serum",blood,1-1,"1,200"',
        "Code\tBezeichnung\tMaterial\tAnzahl\n007\tSodium, serum\tblood\t1200.0",
        'code,name,unit,n\n----,----\n007,"Sodium, serum",blood,1200\nTotal,,,1200\n(1 row)',
        'value,label,unit,n_rows,last_used\n007,"Sodium, serum",blood,1200,2020-01-01',
    ],
)
def test_a_code_list_is_read_under_the_headers_that_people_write(read, text):
    found = read(text)
    assert (found.codes, found.answers) == ((SODIUM,), {})


@pytest.mark.parametrize("header", ["", "name\n", "Drug name\n", "Our drugs\n\nDescription\n"])
def test_a_column_of_names_alone_is_its_own_codes(read, header):
    found = read(f"{header}Folic acid\nSodium, serum\nNA\nOther text\n")
    assert [c.code for c in found.codes] == ["Folic acid", "Sodium, serum", "NA", "Other text"]
    assert bool(found.notes) == (not header)


def test_a_columns_values_with_their_counts(read):
    assert read("sex;count\nF;9\nM;<5\n").codes == (Code("F", "F", "", 9), Code("M", "M"))


def test_a_code_that_stands_twice_is_one_code(read):
    found = read("code,name,unit,count\nglu,Glucose,mg/dL,5\nglu,Glucose,mmol/L,7\n")
    assert found.codes == (Code("glu", "Glucose", "mg/dL; mmol/L", 12),)


def test_two_columns_that_share_a_code_keep_it_apart(read):
    found = read("source_table,source_column,code,concept_id\nt,a,Y,1\nt,b,Y,2\n")
    assert found.answers == {"t.a:Y": (1,), "t.b:Y": (2,)}


def test_a_workbook_keeps_text_codes_and_refuses_those_that_excel_changed(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("labs")
    for row in (["code", "name"], ["007", "Sodium"], [12, "Potassium"]):
        sheet.append(row)
    book.save(path := tmp_path / "codes.xlsx")
    assert [code.code for code in read_codes(path).codes] == ["007", "12"]
    sheet.append([date(2020, 3, 1), "MARCH1"])
    book.save(path)
    with pytest.raises(InputError, match="row 4: A spreadsheet has turned the code into a date"):
        read_codes(path)


def test_of_usagis_rows_only_the_approved_are_decisions(read):
    found = read(USAGI)
    assert found.answers == {"na": (401,), "x": ()}
    assert found.codes[:2] == (Code("na", "Sodium", "blood", 12), Code("k", "Potassium"))
    unit = found.rows[1]
    assert (unit.field, unit.concept_id, unit.decided_by) == ("unit", 501, "ann")
    assert unit.decided_at == datetime(2030, 1, 1, tzinfo=UTC)
    assert (found.rows[2].status, found.rows[2].concept_id) == (Status.PROPOSED, 402)


def test_an_older_usagi_file(read):
    header = "sourceCode,sourceName,sourceFrequency,matchScore,mappingStatus,conceptId,comment\n"
    found = read(header + ",Sodium,1,0.9,APPROVED,401,\n,Other,1,0.9,AUTO_MAPPED_TO_1,402,\n")
    assert found.answers == {"Sodium": (401,)}


@pytest.mark.parametrize(
    "text",
    [
        "sourceCode,sourceName,matchScore,targetConceptId,targetConceptName\nna,Sodium,0.9,401,x",
        "code,concept_id,rank,probability,concept_name\nna,401,1,0.99,x",
    ],
)
def test_usagis_export_for_review_and_our_candidates_are_guesses(read, text):
    found = read(text, known=True)
    assert (found.answers, found.rows[0].concept_id) == ({}, 401)
    assert "guesses" in found.notes[0]


def test_an_invalid_row_of_source_to_concept_map_is_no_answer(read):
    found = read(
        "source_code,source_concept_id,source_vocabulary_id,source_code_description,"
        "target_concept_id,target_vocabulary_id,valid_start_date,valid_end_date,invalid_reason\n"
        "na,0,LAB,Sodium,400,LOINC,1970-01-01,2020-01-01,U\n"
        "na,0,LAB,Sodium,401,LOINC,2020-01-01,2099-12-31,NULL\n"
    )
    assert (found.codes, found.answers) == ((Code("na", "Sodium"),), {"na": (401,)})


def test_a_benchmarks_key_is_read_only_as_known_answers(read):
    text = "code,name,context,concept_ids\n1,Sodium,,401 402\n"
    assert {row.concept_id for row in read(text).rows} == {0}
    assert read(text).answers == {}
    assert read(text, known=True).answers == {"1": (401, 402)}


@pytest.mark.parametrize(
    "text",
    [
        "patient_id,code,name\nP1,na,Okafor\n",
        "SUBJECT_ID,ITEMID,VALUE\n17,na,Okafor\n",
        "NAME,WARD,NOTES\nOkafor,7B,falls\n",
        "id,name,age,sex\n1,Okafor,71,F\n",
        "Patient name\nOkafor\n",
        "taken,code,description\n2020-01-01,na,Okafor\n",
        "who,code,result\nOkafor,na,1\nLee,na,2\n",
        "Okafor,1950-01-01,F\nLee,1951-01-01,M\n",
    ],
)
def test_patient_rows_are_refused_and_not_quoted(read, text):
    with pytest.raises(InputError, match=r"patient data|not a code list") as refused:
        read(text)
    assert "Okafor" not in str(refused.value)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("code,name\n1,Sodium, serum", "row 2: The row has more cells"),
        ("code,name\n1.23457E+11,Sodium", "row 2: A spreadsheet has turned"),
        ("code,name,count\n1,Sodium,many", "row 2: The frequency cannot be read"),
        ("code,concept_id\n1,male", "row 2: The concept_id is not an id"),
        ("code,concept_id\n1,8 507", "row 2: The concept_id is not an id"),
        ("code,concept_id,Approved?\n1,8507,no", "row 2: Column 3 seems to say"),
        ("code,concept_id,mappingStatus\n1,8507,FINE", "row 2: The mappingStatus is not known"),
        ("table,column,description\nt,a,Sodium", "not a code list"),
        ("code,name\n", "lists no codes"),
    ],
)
def test_a_fault_names_its_row(read, text, fault):
    with pytest.raises(InputError, match=fault):
        read(text)


def test_known_answers_need_concepts(read):
    with pytest.raises(InputError, match="gives no concepts"):
        read("code,name\n1,Sodium", known=True)


def test_a_list_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "CODE_ROWS", 2)
    assert len(read("code,name\n1,a\n2,b").codes) == 2
    with pytest.raises(InputError, match="more than 2 rows"):
        read("code,name\n1,a\n2,b\n3,c")


def test_a_code_on_several_rows_keeps_all_its_names_and_counts(read):
    rows = "d,Calcium,1\nd,Magnesium,9\nd,CALCIUM,20\ng,Glucose,1200\ng,Glucose,5\ng,Glucose,5\n"
    assert read(f"code,name,count\n{rows}").codes == (
        Code("d", "Calcium; Magnesium", frequency=30),
        Code("g", "Glucose", frequency=1205),
    )


def test_two_names_of_a_code_must_have_one_answer(read):
    assert read("code,name,concept_id\n7,Sodium,401\n7,Na,401\n").answers == {"7": (401,)}
    for other in ("402", ""):
        with pytest.raises(InputError, match=r"row 3.*another name and answer on row 2.*zeros"):
            read(f"code,name,concept_id\n7,Sodium,401\n7,Glucose,{other}\n")
