import csv
import io

import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.formulas import guard, unguard
from tests.readers.files import MARKER, descriptions, keys, notes, outline, refusal, write

PLAIN = ["pts.id|int|Who it is", "pts.born|date|Day of birth", "labs.id|int|Which test"]
ROWS = "pts,id,int,Who it is\npts,born,date,Day of birth\nlabs,id,int,Which test"
HEADER = "table,column,type,description"


@pytest.fixture
def file(tmp_path):
    return lambda content: write(
        tmp_path / ("study.xlsx" if isinstance(content, dict) else "study.csv"), content
    )


@pytest.mark.parametrize(
    "header",
    [
        "TABLE_NAME,COLUMN_NAME,DATA_TYPE,COLUMN_COMMENT",
        "Table name,Field name,Data type,Definition",
        "Dataset,Variable,Format,Label",
        "TableName,ColumnName,ColumnType,ColumnDesc",
        "Entity,Attribute,Datatype,Business definition",
        "File,Data element,Type (SQL),Description of the field",
        "Source table*,Source field*,Type,Notes",
        "memname,name,type,label",
        "Data set,Data item,Format,What it means",
        "Form,Item,Type,Question text",
        "Warehouse table name,Extract field name,Teradata type,Plain description",
        "Table,Code,Type,Libellé",
        "Tabellenname,Feldname,Datentyp,Beschreibung",
        "Nom de la table,Nom du champ,Type de données,Libellé",
        "Tabla,Nombre del campo,Tipo de dato,Descripción",
        "Tabela,Nome da coluna,Tipo,Descrição",
        "Tabel,Kolomnaam,Gegevenstype,Omschrijving",
        "Tabell,Variabelnamn,Datatyp,Beskrivning",
        "テーブル名,カラム名,データ型,説明",
        "테이블명,컬럼명,데이터 타입,설명",
        "表名,字段名,数据类型,描述",
        "Tabelle / Table,Spalte / Column,Typ / Type,Beschreibung (Description)",
    ],
)
def test_the_usual_header_spellings_are_understood(file, header):
    assert outline(file(f"{header}\n{ROWS}")) == PLAIN


@pytest.mark.parametrize(
    "text",
    [
        f"Data dictionary\nVersion 2, March\n\n{HEADER}\n{ROWS}",
        f"Variables,,,\n,,,\n{HEADER}\n{ROWS}\n,,,\nNote: dates are local.\n(3 rows)",
        f"{HEADER}\n{ROWS}\nLast updated,2020-01-02,,\nContact:,The data office,,",
        f"sep=;\n{HEADER}\n{ROWS}".replace(",", ";"),
        f"{HEADER}\n{ROWS}".replace(",", "\t"),
        f"{HEADER}\n{ROWS}".replace(",", " , ").replace("\n", "\r"),
        "|" + f"{HEADER}\n---,---,---,---\n{ROWS}".replace(",", "|").replace("\n", "|\n|") + "|",
        f"{HEADER}\n{ROWS}".replace("\npts,born", "\n,born"),
        f"{HEADER}\n{ROWS}".replace("\npts,born", "\nPTS,born"),
        f"{HEADER}\n{ROWS}".replace("\nlabs", f"\n\n{HEADER.upper()}\nlabs"),
        f"{HEADER}\n{ROWS}".replace("\npts,born", "\nDemographics,,,\n,born"),
        f"{HEADER}\n{ROWS}".replace("\npts,born", "\n,Dates of life,,\npts,born"),
        f"{HEADER}\npts\n,id,int,Who it is\n,born,date,Day of birth\nlabs\n,id,int,Which test",
        f"{HEADER}\n{ROWS}".replace("pts,id", "pts,pts.id"),
        "column,type,description\n" + ROWS.replace("pts,", "pts.").replace("labs,", "dbo.labs."),
        "Table: pts\nField,Type,Label\nid,int,Who it is\nborn,date,Day of birth\n\n"
        "Table: labs\nField,Label,Type\nid,Which test,int",
        "Our data\npts\nField,Type,Label\nid,int,Who it is\nborn,date,Day of birth\n"
        "labs\nField,Type,Label\nid,int,Which test",
        "Field,Type,Label\npts\nid,int,Who it is\nborn,date,Day of birth\n\n"
        "labs\nid,int,Which test",
        "Table name,pts\nField,Type,Label\nid,int,Who it is\nborn,date,Day of birth\n"
        "Table name,labs\nField,Type,Label\nid,int,Which test",
        "Table,Variable,Type,Label,Value,Meaning\npts,id,int,Who it is,1,One\n,,,,2,Two\n"
        "pts,born,date,Day of birth,,\nlabs,id,int,Which test,1,A\nlabs,id,int,Which test,2,B",
    ],
)
def test_layouts_that_people_type_give_the_same_columns(file, text):
    assert outline(file(text)) == PLAIN


@pytest.mark.parametrize(
    ("encoding", "description"),
    [
        ("cp1252", "Größe des Patienten \u2013 in µm, „geschätzt“"),
        ("cp1252", "The patient\u2019s temperature in °C"),
        ("cp1250", "Imię i nazwisko użytkownika, który złożył wniosek"),
        ("cp932", "患者の生年月日①"),
        ("utf-16", "患者の生年月日"),
        ("utf-16-le", "Größe"),
        ("utf-8-sig", "환자 번호"),
    ],
)
def test_text_reads_rightly_in_the_encodings_that_excel_saves(file, encoding, description):
    text = f'{HEADER}\r\npts,x,int,"{description}"\r\n'
    assert outline(file(text.encode(encoding))) == [f"pts.x|int|{description}"]


def test_one_accent_at_the_end_of_a_long_file_reads_rightly(file):
    rows = "".join(f"pts,c{i},int,A column that says nothing much\n" for i in range(6000))
    assert outline(file(f"{HEADER}\n{rows}pts,x,,Café".encode("cp1252")))[-1] == "pts.x||Café"


def test_without_a_table_column_the_file_names_the_table_and_headings_are_sections(file):
    path = file("Variable,Label\nAbout the person\nage,In years\nsex\nAt the visit\nsbp,Systolic")
    assert outline(path) == ["study.age||In years", "study.sex", "study.sbp||Systolic"]
    assert "rows that name no column: 2, 5" in notes(path)


def test_a_list_of_bare_names_is_a_dictionary(file):
    assert outline(file("Field name\nage\nDate of birth")) == ["study.age", "study.Date of birth"]


@pytest.mark.parametrize(
    "text",
    [
        "Name,Description\nid,\nDate of birth,\nSex,",
        "Table,Column\nstudy,id\n,Date of birth\n,Sex",
        "Variable,Allowed values\nid,\nDate of birth,\nSex,1 or 2",
    ],
)
def test_names_in_words_are_columns_where_nothing_else_is_given(file, text):
    assert outline(file(text)) == ["study.id", "study.Date of birth", "study.Sex"]


def test_columns_may_be_named_like_headers_and_missing_values(file):
    path = file(f"{HEADER}\nt,type,text,Type\nt,column,text,NULL\nt,NA,int,Sodium\nt,no,,")
    assert outline(path) == ["t.type|text|Type", "t.column|text", "t.NA|int|Sodium", "t.no"]


def test_a_label_and_a_definition_make_one_description(file):
    path = file("Data item name,Field,Definition,Notes\nBirth date,dob,As on the card,Ask IT")
    assert outline(path) == ["study.dob||Birth date. As on the card"]
    assert "passed over columns: Notes" in notes(path)


def test_the_schema_is_kept_only_where_it_tells_tables_apart(file):
    path = file("table_schema,table_name,column_name\na,pts,id\nb,pts,id\nb,labs,id")
    assert outline(path) == ["a.pts.id", "b.pts.id", "labs.id"]


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("IsPK,IsFK,FK", "YES,NO,", 'NO,YES,"[pts, id]"'),
        ("Key", "PK", "FK -> pts.id"),
        ("主キー,外部キー", "\uff30\uff2b,", ",pts.id"),
        ("Constraints", "PRIMARY KEY", "FOREIGN KEY REFERENCES pts(id)"),
        ("Primary key?,References", "x,", ",dbo.pts.id"),
        ("PK,FK table,FK column", "1,NULL,NULL", "0,pts,id"),
    ],
)
def test_keys_are_read_however_they_are_marked(file, header, first, second):
    path = file(f"table,column,{header}\npts,id,{first}\nlabs,who,{second}")
    assert keys(path) == (["pts.id"], {"labs.who": "pts.id"})


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\npts,,,All people\npts,id,int,Who it is",
        "Table,Description,Column,Type,Description\npts,All people,id,int,Who it is",
    ],
)
def test_a_table_is_described_on_its_own_row_or_beside_its_name(file, text):
    path = file(text)
    assert (descriptions(path), outline(path)) == ({"pts": "All people"}, PLAIN[:1])


def test_a_workbook_may_have_a_sheet_for_each_table(file):
    long = "a_table_whose_name_is_longer_than_a_sheets"
    path = file(
        {
            "Read me": "Column|Meaning\nField|The name in the database",
            "Tables": "Name|Description\npts|All people",
            "pts": "Field|Type|Domain\nid|int|Identity",
            "notes": "Description:|Letters\n\nField|Type|Domain\ntext|text|Clinical",
            long[:31]: f"{long} - Odds and ends\nField|Type|Domain\nx|int|",
        }
    )
    assert outline(path) == ["pts.id|int", "notes.text|text", f"{long}.x|int"]
    assert descriptions(path) == {"pts": "All people", "notes": "Letters", long: "Odds and ends"}


def test_one_sheet_of_columns_is_found_among_others_which_are_listed(file):
    path = file(
        {
            "Cover": "Our warehouse\nAsk the data office",
            "Overview": "Table|Description|Columns\npts|All people|2\nlabs|Tests|1\nold|Gone|4",
            "Columns": f"{HEADER},Example\n{ROWS}".replace(",", "|"),
            "Domains": "Table|Column|Code|Description\npts|sex|1|Male\npts|sex|2|Female",
            "Change log": "Date|Table|Column|Description\n2020|pts|gone|Removed",
            "Terms": "Field|Meaning\nType|How it is stored",
        }
    )
    assert outline(path) == PLAIN
    assert descriptions(path) == {"pts": "All people", "labs": "Tests"}
    for passed_over in (
        "'Cover'",
        "'Domains'",
        "'Change log'",
        "'Terms'",
        "Example",
        "no columns: 1",
    ):
        assert passed_over in notes(path)


def test_merged_cells_hold_for_every_row_and_hidden_sheets_are_passed_over(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for i, header in enumerate(["Table", "Column", "Description"], 2):
            sheet.merge_range(1, i, 2, i, header)
        sheet.merge_range("C4:C6", "claims")
        sheet.write_column("D4", ["dx1", "dx2", 2020])
        sheet.merge_range("E4:E5", "A diagnosis")
        old = book.add_worksheet("Old")
        old.write_column("A1", ["Column", "gone"])
        old.hide()
    expected = ["claims.dx1||A diagnosis", "claims.dx2||A diagnosis", "claims.2020"]
    assert outline(tmp_path / "a.xlsx") == expected
    assert "'Old': passed over: it is hidden" in notes(tmp_path / "a.xlsx")


def test_all_faults_of_all_files_are_reported_with_their_rows(file, tmp_path):
    rows = ",x,int,Early\npts,id,int,Who\n\npts,,int,Lost\npts,id,text,Other\npts,y,int,One, two"
    error = refusal(file(f"{HEADER}\n{rows}"), tmp_path / "absent.csv")
    found = [(fault.row, fault.problem) for fault in error.faults]
    assert found == [
        (2, "The column has no table."),
        (5, "The column has no name."),
        (6, "pts.id is a duplicate: row 3 defines it otherwise."),
        (7, "The row has more cells than the header."),
        (None, "No such file or directory."),
    ]


def test_a_row_that_is_merely_repeated_is_noted(file):
    path = file(f"{HEADER}\n{ROWS}\npts,id,int,Who it is")
    assert outline(path) == PLAIN
    assert "row 5 repeats pts.id of row 2" in notes(path)


def test_sheets_that_disagree_about_a_column_are_noted(file):
    path = file({"New": "Table|Field|Type\npts|id|int", "Old": "Table|Field|Type\npts|id|text"})
    assert outline(path) == ["pts.id|int"]
    assert "'Old': pts.id stays as an earlier sheet defines it" in notes(path)


def test_an_open_quotation_mark_does_not_swallow_rows(file):
    (fault,) = refusal(file(f'{HEADER}\npts,a,int,"Open\npts,b,int,"Next" one\npts,c,,')).faults
    assert (fault.row, "quotation mark" in fault.problem) == (2, True)
    assert outline(file(f'{HEADER}\npts,a,int,"Big" one\npts,b,,6" tall')) == [
        "pts.a|int|Big one",
        'pts.b||6" tall',
    ]


@pytest.mark.parametrize(
    "text",
    [
        "patient_id,birth_date,sex\n1,1980-01-02,M\n2,1975-03-04,F",
        "1,M,1980-01-02,F\n2,M,1975-03-04,M",
        "Field,M,1980-01-02\nM,M,1975-03-04",
        "Colin,M,Note,100234\nMax,M,Note,100235",
        "Name,Notes\nAnn M,Fell at home\nPat,Cough",
        "name,type,description\nM Ann,inpatient,M\nM Bo,outpatient,M",
        "Name,DOB,Description\nM,1980-01-02,M",
        "name,age,comments\nM,43,M",
        "subject_id,item,label\n1,M,M",
        "record_id,form_name,field_name,value\n1,intake,age,M",
        "id,variable,value,comment\n1,sbp,M,M\n1,dbp,M,M\n2,sbp,M,M\n2,dbp,M,M",
        "DATE,PATIENT,CODE,DESCRIPTION,VALUE,TYPE\n2020-01-02,M,M,M,1,numeric",
        "MRN,File,Comment\n77,M,M",
        "name,Frequency,description,Frequency\nM_1,3,M,2",
        '[{"name": "M", "description": "M"}]',
        'id,note\n1,"M\n2,M',
    ],
)
@pytest.mark.parametrize("as_workbook", [False, True])
def test_patient_rows_are_refused_without_quoting_a_cell(file, text, as_workbook):
    text = text.replace("MRN", "mrn").replace("M", MARKER)
    message = str(refusal(file({"Sheet1": text.replace(",", "|")} if as_workbook else text)))
    assert MARKER not in message
    assert "Field" not in message


def test_a_dictionary_may_say_where_and_for_whom_a_variable_is_collected(file):
    path = file("Variable,Label,Patient,Visit,Sex\npsa,PSA level,x,Baseline,Men")
    assert outline(path) == ["study.psa||PSA level"]


TEXT = st.text("ab=+-@'\",;|\t\n <>é患", max_size=12).map(str.strip)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(TEXT, min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_any_description_reads_back_as_it_was(file, texts, delimiter):
    out = io.StringIO()
    rows = [["t", f"c{i}", "", guard(text)] for i, text in enumerate(texts)]
    csv.writer(out, delimiter=delimiter).writerows([HEADER.split(","), *rows])
    columns = read_dictionary([file(out.getvalue())]).dictionary.columns
    assert [column.description for column in columns] == texts


@given(st.text("'=+-@a\t"))
def test_guarded_text_never_starts_a_formula_and_is_restored(text):
    assert not guard(text).startswith(("=", "+", "-", "@", "\t"))
    assert unguard(guard(text).removeprefix("\u2060")) == text
