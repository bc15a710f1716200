"""Extracts that look like dictionaries. Each `~` is a patient's value, which must get nowhere."""

import contextlib
import csv
import sqlite3

import pytest

from omopmap.errors import InputError
from omopmap.readers.dictionary import read_dictionary
from tests.readers.files import notes, outline, refusal, write

MARKER = "Zqx"
TYPED = "Column,Type,Description\nsurname,varchar,Family name\ndob,date,Birth\ndx,varchar,Diagnosis"
UNTYPED = "Variable,Label\nsurname,Family name\ndx,Diagnosis"
TABLES = "Table,Column,Type,Description\np,surname,text,Name\np,dob,date,Born\np,dx,text,Ill"
EXTRACTS = [
    # Lists of people
    "NAME,WARD,NOTES\nZQXDWTGM,B,~ HIV positive\nZQXMJFMX,A,~ fell at home",
    "Name,Description\n~_smith,~ frail and confused\n~_jones,~ awaiting a scan",
    "Name,Type,Details\n~ Ann,Appointment,~ chest pain\n~ Bo,Internal,~ rash",
    "Name,Type,Comment\n~Ann,Text message,~ told of the result\n~Bo,Text message,~ no reply",
    "Name,Title,Notes\n~ANN,Mrs,~ has dementia\n~BO,Mr,~ nil by mouth",
    "Item,Description\nP001~,~ insulin overdose\nP002~,~ stroke",
    "File,Name,Description\n~1.pdf,~Ann,~ discharge letter\n~2.pdf,~Bo,~ biopsy report",
    "Form,Name,Notes\nconsent,~Ann,~ signed by her son\nconsent,~Bo,~ withdrew",
    "Nom,Commentaire\n~DUPONT,~ diabète de type 2\n~MARTIN,~ chute",
    "Field,Notes\n~Ann,~ seen at home\n~Bo,~ moved away",
    "Name,Notes\nName 1 ~,~ seen at home\nName 2 ~,~ moved away",
    "Name,Description,Doctor\nOKAFOR,~ weight loss,Dr A\nPATEL,~ awaiting procedure,Dr B",
    "Name,Label\n~ Quorn,diabetic\n~ Quill,control",
    "Name,Label\n~QUORN,diabetic\n~QUILL,control",
    "Name,Type,Notes\n~ Quorn,Text,Ring her\n~ Quill,Text,Ring him\n~ Li,Email,Chase it",
    "Name,Type\n~-Lee,Text\nO'~,Text",
    "Name,Description\n~ Key,Seen at home\n~ Quill,Fell at home",
    "Name,Description\n~_001,Seen at home\n~_002,Fell at home",
    "Name,Ward,Doctor,Description\nquorn,A,Dr A,~ has a cough\nquill,B,Dr B,~ is well",
    # Long format, forms and logs
    "Field,Description\nPatient name,~ Quorn\nDate of birth,1961-03-04\nDiagnosis,HIV",
    "Item,Description\nName,~ Quorn\nAddress,12 ~ Road\nSex,F",
    "Name,Description\ndob,4 March 1961\ndiagnosis,~ chest pain",
    "pseudo_id,variable,value,unit,comment\n~a1,hb,13,g/dl,~ haemolysed Mr Smith\n~a1,hiv,pos,,~ x",
    "who,variable,result,notes\n~1,hb,13,~ taken at home\n~2,na,140,~ repeat in a week",
    "study_id,field,type,value,description\n1,hb,numeric,13,~ low\n1,dx,text,~,~ confirmed",
    "table,field,value,comment\npeople,surname,~,~ as on the card\npeople,dx,~,~ per the letter",
    "Field,Details\nName,~ Smith\nDate of birth,1970-01-01\nDiagnosis,~ chest pain at rest",
    "Item,Information\nName,~ Smith\nAddress,12 ~ Road\nSex,F",
    "Attribute,Text\nsurname,~\ndiagnosis,~ HIV",
    "when,table,field,description\n2020-01-02 10:11,people,dob,~ wrong\n2020-01-03 09:00,a,b,~ x",
    "user,table,column,old,new,comment\nann,people,dx,~,~,~ corrected for Mr Smith",
    "site,form,variable,comment\n3,intake,hb,~ refused the test\n4,intake,sbp,~ was too ill",
    "table,field,type,new value,notes\npeople,dx,update,~,~ is now in remission",
    "entity,attribute,val_text,description\nP17~,dx,x,~ told by GP\nP18~,smoker,yes,~ a lot",
    "Date,Table,Column,Description\n02/01/2020,pts,dx,Set to ~\n03/01/2020,pts,dob,Fixed for ~",
    # Example values under a vague header
    "Table,Column,Type,Content\np,surname,varchar,~_surname\np,dob,varchar,~_dob",
    "Column,Type,Details\nsurname,text,~\ndob,date,1970-01-01\ndx,text,~ lung cancer\nr,text,~ a b",
    "Column,Type,Info\nfull_name,text,~ Smith\ntown,text,~ Green",
    "Column,Type,Notes\nsurname,text,~\ndob,date,\ndx,text,",
    "Column,Format,Description\nsurname,~,Family name\ndob,1970-01-01,Birth",
    "Column,Type\nward,\"enum('~','b')\"\nflags,\"set('~ (old)')\"",
    # Sample rows below and beside
    f"{TYPED}\n,,\nExample data:,,\nsurname,dob,dx\n~Smith,1970-01-01,~ HIV",
    f"{TYPED}\nsurname,dob,dx\n~Smith,unknown,~ HIV",
    f"{TYPED}\n~Smith,01/02/1970,~ HIV",
    f"{TYPED}\n\n~,F,~ HIV\nBo ~,M,~ cancer",
    f"{UNTYPED}\n\nSample rows\n~Smith,~ HIV\n~Jones,~ cancer",
    f"{UNTYPED}\nsurname,dx\n~Smith,~ HIV",
    f"{UNTYPED}\n\nTest patients\nMaria ~,~ sepsis\nTom ~,~ gout",
    f"{TABLES}\n\n1,~,Dr ~,4\n2,~B,Dr ~,5",
    f"{TABLES}\n\n~Smith,1970-01-01,~ HIV",
    "Column,Type,,Name,DOB,Notes\nid,int,,~ Ann,1970-01-01,~ has a cough\nx,int,,~ Bo,,~ is well",
    "Column,Type,,surname,description\nsurname,text,,~,~ fell\ndescription,text,,~,~ cough",
    "Column,Type,Description,~ Smith,Sample ~\nsex,text,At birth,F,M",
]
WORKBOOKS = [
    {"Columns": TYPED, "Sheet2": "Name,Type,Notes\n~ Ann,Appointment,~ has a cough"},
    {"Columns": TYPED, "Sheet2": "Column,Type,Description\nx,int,Y\n~,1970-01-01,~ HIV"},
    {"Columns": TYPED, "Letters": "File,Description\n~.pdf,~ biopsy"},
    {"A": "Name,Description\nvisit_id,The visit", "B": "Name,Description\n~_ann,~ has a cough"},
]
SQL = [
    "CREATE TABLE `p` (`a` enum('~','b') DEFAULT '~', `s` set('~')) ENGINE=InnoDB;",
    "CREATE TABLE `p` (`a` ENUM (\"~\") NOT NULL); ALTER TABLE `p` MODIFY `a` enum('~)');",
    "CREATE TABLE p (a text CHECK (a IN ('~')), b text DEFAULT '~', CHECK (b <> '~'));",
    "CREATE TYPE who AS ENUM ('~'); CREATE TABLE p (a who, b Nullable(Enum8('~' = 1)));",
    "CREATE TABLE p (a text) PARTITION BY LIST (a); CREATE TABLE q PARTITION OF p FOR VALUES IN "
    "('~');",
]


def everything_said(*inputs):
    try:
        reading = read_dictionary(inputs)
        return f"{reading} {[column.codes for column in reading.dictionary.columns]}".casefold()
    except InputError as error:
        return str(error).casefold()


def as_sheet(text):
    return list(csv.reader(text.replace("~", MARKER).split("\n")))


@pytest.mark.parametrize("text", EXTRACTS)
def test_no_patient_value_is_kept_or_quoted(tmp_path, text):
    delimited = write(tmp_path / "a.csv", text.replace("~", MARKER))
    workbook = write(tmp_path / "a.xlsx", {"Sheet1": as_sheet(text)})
    second = write(tmp_path / "b.xlsx", {"Columns": as_sheet(TABLES), "More": as_sheet(text)})
    for path in (delimited, workbook, second):
        assert MARKER.casefold() not in everything_said(path)


@pytest.mark.parametrize("sheets", WORKBOOKS)
def test_a_sheet_of_patients_beside_a_dictionary_is_not_kept_or_quoted(tmp_path, sheets):
    path = write(tmp_path / "a.xlsx", {name: as_sheet(text) for name, text in sheets.items()})
    assert MARKER.casefold() not in everything_said(path)


@pytest.mark.parametrize("sql", SQL)
def test_values_in_ddl_are_left_out(tmp_path, sql):
    path = write(tmp_path / "a.sql", sql.replace("~", MARKER))
    assert outline(path)[0].startswith("p.a|")
    assert MARKER.casefold() not in everything_said(path)


def test_values_in_a_live_catalogue_are_left_out(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.execute(f"create table p (a text default '{MARKER}' check (a in ('{MARKER}')))")
    assert outline(f"sqlite:///{tmp_path}/a.db") == ["p.a|TEXT"]


@pytest.mark.parametrize(
    ("text", "vague", "settling", "read"),
    [
        (
            "Name,Description\nPulse,Beats\nSmoker,Cigarettes",
            "Name",
            "Column name",
            "a.Pulse||Beats",
        ),
        ("Column,Type,Details\nsbp,int,Systolic", "Details", "Description", "a.sbp|int|Systolic"),
        ("Column,Type,Details\nsbp,int,120", "Details", "Example", "a.sbp|int"),
    ],
)
def test_the_refusal_names_the_header_that_settles_it(tmp_path, text, vague, settling, read):
    (fault,) = refusal(write(tmp_path / "a.csv", text)).faults
    assert f'"{vague}"' in fault.problem
    assert f'"{settling}"' in fault.remedy
    assert outline(write(tmp_path / "a.csv", text.replace(vague, settling)))[0] == read


def test_sample_rows_are_refused_by_their_first_row(tmp_path):
    (fault,) = refusal(write(tmp_path / "a.csv", f"{TYPED}\n\nAnn,1970-01-01,Flu")).faults
    assert (fault.row, "sample" in fault.problem) == (6, True)


@pytest.mark.parametrize(
    "text",
    [
        "Name,Description\nvisit_id,Which visit\nsbp,Systolic pressure",
        "Name,Type,Comment\nhb,float,In blood\nsbp,int,Systolic pressure",
        "Name,Description\nhgb,Haemoglobin\nsbp,Systolic pressure",
        "Name,Description\nq1,How old are you?\nq2,Systolic pressure",
        "Name,Description\nwardRef,Where\nsysPress,Systolic pressure",
        "Name,Type,Description\nSmoker,boolean,Smokes\nUpper Reading,integer,Systolic pressure",
        "Field,Description\nName,Full name\nSex,1=male 2=female\nSBP,Systolic pressure",
        "Name,Label\nHB,Haemoglobin\nSBP,Systolic pressure",
        "Field,Details\nbirth_date,Day of birth\nsbp,Systolic pressure",
        "Table,Name,Description\nobs,hb,Haemoglobin\nobs,sbp,Systolic pressure",
        "Variable,Label\nage,Age\n\nSamples\ntube_id,The tube\nsbp,Systolic pressure",
        "Column,Type,Description\nhb,float,Iron\n\nSample data\nsbp,int,Systolic pressure",
        "Variable,Label,Date added\nhb,Haemoglobin,2020-01-02\nsbp,Systolic pressure,2020-01-02",
    ],
)
def test_a_dictionary_whose_cells_bear_out_a_vague_header_is_read(tmp_path, text):
    assert outline(write(tmp_path / "a.csv", text))[-1].endswith("|Systolic pressure")


def test_a_few_notes_that_may_be_values_are_passed_over(tmp_path):
    path = write(tmp_path / "a.csv", "Column,Type,Notes\na,int,7\nb,int,\nc,int,")
    assert outline(path) == ["a.a|int", "a.b|int", "a.c|int"]
    assert "passed over columns: Notes" in notes(path)
