"""Encodings and quotation marks: text is read rightly, or the file is refused."""

import pytest

from tests.readers.files import notes, outline, refusal, write

ENGLISH = "table,column,description\n" + "".join(
    f"t,c{i},The date on which the patient was seen\n" for i in range(200)
)


@pytest.mark.parametrize(
    ("encoding", "description"),
    [
        ("cp1251", "Value in Дата рождения"),
        ("cp1250", "Imię i nazwisko użytkownika"),
        ("cp1252", "The patient\u2019s temperature in °C"),
        ("cp1252", "Âge à la visite"),
        ("cp1253", "Ημερομηνία γέννησης"),
        ("cp949", "환자 번호"),
        ("gb18030", "出生日期"),
    ],
)
def test_a_few_words_in_an_english_file_read_rightly_and_the_encoding_is_named(
    tmp_path, encoding, description
):
    path = write(tmp_path / "a.csv", f"{ENGLISH}t,x,{description}".encode(encoding))
    assert outline(path)[-1] == f"t.x||{description}"
    assert "assumed the encoding" in notes(path)


def test_unicode_is_no_assumption(tmp_path):
    assert notes(write(tmp_path / "a.csv", f"{ENGLISH}t,x,Größe")) == ""


@pytest.mark.parametrize("word", ["Größe", "患者の生年月日", "it\u2019s"])
def test_utf8_with_a_stray_byte_is_refused_by_row(tmp_path, word):
    content = f"table,column,description\nt,a,{word}\nt,b,In ".encode() + b"\xb0C"
    (fault,) = refusal(write(tmp_path / "a.csv", content)).faults
    assert (fault.row, "UTF-8" in fault.remedy) == (3, True)


@pytest.mark.parametrize(
    "rows",
    [
        "Variable,Label\ncreat,Creatinine (µmol/L)\nage,Patient\u2019s age\nbmi,BMI (kg/m²)",
        "Variable,Label\nsjog,Sjögren syndrome\nmen,Ménière disease\nage,Age in years",
        "Variable;Label\neta;Età del paziente\ncitta;Città di residenza",
        f"{ENGLISH}t,x,Cost in £",
    ],
    ids=["units", "eponyms", "Italian", "pounds"],
)
def test_western_text_reads_though_other_encodings_fit_as_well(tmp_path, rows):
    path = write(tmp_path / "a.csv", rows.encode())
    expected = outline(path)
    assert outline(write(path, rows.replace("\n", "\r\n").encode("cp1252"))) == expected
    assert "assumed the encoding" in notes(path)


@pytest.mark.parametrize(
    ("encoding", "description"),
    [("cp1251", "Пол"), ("cp1250", "Płeć"), ("cp1250", "Věk"), ("cp1255", "גיל")],
)
def test_other_text_that_two_encodings_fit_alike_is_refused(tmp_path, encoding, description):
    header = "table,column,type,primary_key,references,table_description,column_description"
    path = write(tmp_path / "a.csv", f"{header}\npatients,x,int,,,,{description}".encode(encoding))
    assert "Its encoding could be" in str(refusal(path))


@pytest.mark.parametrize("delimiter", [",", ";", "\t", ", "])
@pytest.mark.parametrize(
    "rows",
    [
        't,a,"Height in inches,int\nt,b,Weight,int\n\nt,d,Needle of 2",int\nt,e,Age,int',
        't,a,Height,"int\nt,b,Weight,int"',
        '"t,a,Height,int\nt",b,Weight,int',
    ],
)
def test_an_open_quote_that_a_later_one_closes_is_refused(tmp_path, rows, delimiter):
    text = f"table,column,description,type\n{rows}".replace(",", delimiter)
    (fault,) = refusal(write(tmp_path / "a.csv", text)).faults
    assert (fault.row, "quotation mark" in fault.problem) == (2, True)


@pytest.mark.parametrize("cell", ["Sex\n1,male\n2,female", "One of:\nred, green, or blue"])
def test_a_cell_may_have_several_lines_with_commas(tmp_path, cell):
    assert outline(write(tmp_path / "a.csv", f'column,description\nx,"{cell}"')) == [f"a.x||{cell}"]


@pytest.mark.parametrize("start", ["#" * 90 + "\n", "\n" * 12])
def test_ascii_that_starts_without_letters_is_text(tmp_path, start):
    path = write(tmp_path / "a.yml", f"{start}models:\n- name: t\n  columns: [{{name: id}}]")
    assert outline(path) == ["t.id"]
