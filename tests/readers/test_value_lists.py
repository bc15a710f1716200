"""The values that a dictionary lists for its columns."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from omopmap.readers.choices.text import find_list
from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.formats.scan_report import scanned_codes
from omopmap.schema.codes import Code
from tests.readers.files import MARKER, write

SEX = {"sex": "1=male|2=female"}
COLUMNS = "Variable|Type|Label\nid|int|Number\nsex|int|Sex at birth"


def listed(codes):
    return "|".join(f"{each.code}={each.name}".rstrip("=") for each in codes)


@pytest.fixture
def lists(tmp_path):
    def lists(*contents):
        suffixes = (".xlsx" if isinstance(content, dict) else ".csv" for content in contents)
        paths = [write(tmp_path / f"f{i}{s}", contents[i]) for i, s in enumerate(suffixes)]
        columns = read_dictionary(paths).dictionary.columns
        return {column.name: listed(column.codes) for column in columns if column.codes}

    return lists


@pytest.mark.parametrize(
    ("text", "question", "codes"),
    [
        ("1 = male, 2 = female", "", SEX["sex"]),
        ("Smoker? 0=No; 1=Yes. Asked at entry.", "Smoker?", "0=No|1=Yes"),
        ("Sex M: male / F: female", "Sex", "M=male|F=female"),
        ("Sex\n1 male\n2 female", "Sex", SEX["sex"]),
        ("Sex:\n- 1: male\n- 2: female\nAs on the card", "Sex", SEX["sex"]),
        ("Sex\n1. male\n2. female", "Sex", SEX["sex"]),
        ("Sex (male = 1, female = 2)", "Sex", SEX["sex"]),
        ("I=INPT S=SAME DAY", "", "I=INPT|S=SAME DAY"),
        ("Fed (1 for breast (any), 0 for not), at birth", "Fed", "1=breast (any)|0=not"),
        ("'01' = mild, or none; '-9' = not asked", "", "01=mild, or none|-9=not asked"),
        ("Age: 1 = <18 years, 2 = >=18 years", "Age", "1=<18 years|2=>=18 years"),
        ("M - male, F - female", "", "M=male|F=female"),
    ],
)
def test_a_list_in_a_description(text, question, codes):
    found = find_list(text)
    assert (found[0], listed(found[1])) == (question, codes)


@pytest.mark.parametrize(
    "text",
    [
        "Pain (0 = none to 10 = worst)",
        "Note 1: asked twice. Note 2: often empty",
        "NB: often empty; PK: yes",
        "min = 0, max = 1",
        "Seen between 08:00, 17:00",
        "Type 1 or type 2 diabetes",
        "Directions, e.g. 1 tablet, 2 puffs",
        "1 tablet, 2 tablets",
        "Ages 1-4, 2-5 and 18 - 65",
        "A = B + C = total",
        "N = 120, M = 45",
        "1 = yes",
        "Address line 1 - street, line 1 - town",
    ],
)
def test_prose_is_no_list(text):
    assert find_list(text) == (text, ())


@given(
    st.lists(st.sampled_from(["no", "yes", "not known", "type 2"]), min_size=2, unique=True),
    st.sampled_from(["=", " = ", ": "]),
    st.sampled_from([", ", "; ", " | ", "\n", " / "]),
)
def test_any_usual_punctuation_gives_the_same_list(names, sign, between):
    text = between.join(f"{code}{sign}{name}" for code, name in enumerate(names))
    assert find_list(text)[1] == tuple(Code(str(code), name) for code, name in enumerate(names))


@pytest.mark.parametrize("piece", ["1=a ", " ", "a (", "a", ", ", "1=a, , "])
def test_a_long_odd_text_is_quick(piece):
    start = time.process_time()
    find_list("0=b " + piece * (19_000 // len(piece)) + "x=(", declared=True)
    assert time.process_time() - start < 1


def test_redcaps_choices_have_their_question_and_calculations_are_none(tmp_path):
    text = (
        "Variable / Field Name,Form Name,Field Type,Field Label,"
        '"Choices, Calculations, OR Slider Labels",Field Note\n'
        "id,f,text,Id,,\n"
        'race,f,checkbox,<b>Race</b>,"2028-9, Asian, or part | 2, <i>Black</i>",Tick all\n'
        "well,f,yesno,Well?,,\n"
        'bmi,f,calc,BMI,"round([w], 1) | 2, x",\n'
        "pain,f,slider,Pain,low | high,\n"
    )
    _, race, well, *rest = read_dictionary([write(tmp_path / "r.csv", text)]).dictionary.columns
    assert race.codes == (Code("2028-9", "Asian, or part", "Race"), Code("2", "Black", "Race"))
    assert (race.description, listed(well.codes)) == ("Race (Tick all)", "1=Yes|0=No")
    assert not any(column.codes for column in rest)


@pytest.mark.parametrize(
    "sheets",
    [
        {"Categories": "variable|name|isMissing|label\nsex|1|no|male\nsex|2|no|female"},
        {"Categories": "table|variable|name|code|label:en\nV|sex|1||male\nV|sex|2||female"},
        {"Codes": "Value lists\n\nField name|Value|Meaning\nSEX|1|male\n|2|female"},
        {"Sex": "Code|Description\n1|male\n2|female"},
    ],
)
def test_a_value_sheet(lists, sheets):
    assert lists({"V": COLUMNS, **sheets}) == SEX


@pytest.mark.parametrize(
    "values",
    [
        "csv_file_name,field_name,code,value\nf0.csv,sex,1,male\nf0.csv,sex,2,female",
        "variable,code,label\nsex,1,male\nsex,2,female",
    ],
)
def test_a_value_sheet_in_a_file_of_its_own(lists, values):
    assert lists(COLUMNS.replace("|", ","), values) == SEX


@pytest.mark.parametrize(
    ("columns", "header"),
    [
        ("Variable|Type|Code list\na|int|YN\nb|int|yn\nc|int|", "Code list|Code|Decode"),
        ("Variable|Type|Format\na|int|YN.\nb|int|$yn.\nc|int|8.", "FMTNAME|START|LABEL"),
        ("type|name|label\nselect_one yn|a|A\nselect_one yn|b|B\ndate|c|C", "list_name|name|label"),
    ],
)
def test_a_list_that_several_columns_name(lists, columns, header):
    found = lists({"V": columns, "choices": f"{header}\nYN|0|no\nYN|1|yes\nZ|1|a\nZ|2|b"})
    assert found == dict.fromkeys("ab", "0=no|1=yes")


@pytest.mark.parametrize(
    ("header", "cells", "codes"),
    [
        ("Values", '"1=male, 2=female"', SEX["sex"]),
        ("Coding", '"1, male | 2, female"', SEX["sex"]),
        ("Value labels", '"male: a man\nfemale: a woman"', "male=a man|female=a woman"),
        ("Allowed values", "Male; Female", "Male|Female"),
        ("Values", "M/F", "M|F"),
        ("Value,Meaning", "1,male\n,,,2,female", SEX["sex"]),
        ("Code,Value label", "1,male\nsex,int,Sex,2,female", SEX["sex"]),
        ("Allowed values", '"0-120, 999"', ""),
    ],
)
def test_a_column_of_values(lists, header, cells, codes):
    found = lists(f"Variable,Type,Label,{header}\nid,int,Number\nsex,int,Sex,{cells}")
    assert found.get("sex", "") == codes


def test_codes_change_neither_a_description_nor_the_dictionarys_hash(tmp_path):
    bare = write(tmp_path / "a.xlsx", {"V": COLUMNS})
    coded = write(tmp_path / "b.xlsx", {"V": COLUMNS, "Sex": "Code|Label\n1|male\n2|female"})
    before, after = (read_dictionary([path]).dictionary for path in (bare, coded))
    assert before.digest == after.digest
    assert after.columns[1].codes[0] == Code("1", "male", "Sex at birth")


@pytest.mark.parametrize(
    "sheets",
    [
        {"V": "Variable|Type|Example values\ndx|text|1=~, 2=~b"},
        {"V": "Variable|Type|Values\ndx|text|~ cancer, ~ gout"},
        {"V": "Variable|Type|Allowed values\nsurname|text|~a, ~b"},
        {"V": "Variable|Type|Label|Notes\ndx|text|Diagnosis|1: ~ fell; 2: ~ died"},
        {"S": "patient_id|variable|value|label\n1|sex|1|~\n2|sex|2|~b"},
        {"S": "who|variable|value|label\nann|sex|1|~\nbo|sex|2|~b"},
        {"S": "variable|value|comment\nsex|1|~\nsex|2|~b"},
        {"S": "variable|value|label\nsex|1|~\nsex|1|~b\nsex|2|~c"},
        {"S": "variable|value|label|taken\nsex|1|~|2020-01-01 10:00\nsex|2|~b|2020-01-01 11:00"},
        {"Samples": "variable|value|label\nsex|1|~\nsex|2|~b"},
        {"Patients": "code|name\n1|~\n2|~b"},
    ],
)
def test_what_may_be_patients_values_is_no_list(tmp_path, sheets):
    sheets = {name: text.replace("~", MARKER) for name, text in ({"V": COLUMNS} | sheets).items()}
    reading = read_dictionary([write(tmp_path / "d.xlsx", sheets)])
    assert MARKER not in f"{reading} {[column.codes for column in reading.dictionary.columns]}"


def test_a_scan_gives_only_common_values_of_the_columns_that_are_asked_for(tmp_path):
    long = "0_" + "t" * 35
    fields = "\n".join(f"{long}|{name}" for name in ("sex", "name", "note"))
    values = [
        ["sex", "Frequency", "name", "Frequency", "note", "Word count"],
        ["", 50, MARKER, 9, MARKER, 9],
        ["F", 5],
        ["007", 12.0],
        [MARKER, 4],
        ["List truncated..."],
    ]
    path = write(
        tmp_path / "s.xlsx", {"Field Overview": f"Table|Field\n{fields}", long[:31]: values}
    )
    sex, note = (("t" * 35, name) for name in ("sex", "note"))
    found = scanned_codes(path, [sex, note, ("other", "sex")])
    assert found == {sex: (Code("007", frequency=12), Code("F", frequency=5))}
    assert not any(column.codes for column in read_dictionary([path]).dictionary.columns)
    assert scanned_codes(write(tmp_path / "d.csv", "Variable\nsex"), [sex]) == {}


def test_words_before_commas_on_later_lines_are_no_list():
    assert find_list("\nid,int,Number\nsex,int,Sex,", declared=True)[1] == ()
