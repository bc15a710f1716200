"""The user names the sheet, the header row and the columns, and still no patient row gets in."""

import contextlib
import csv
import itertools
import json

import pytest
from hypothesis import given as given_any
from hypothesis import settings
from hypothesis import strategies as st

import omopmap
from omopmap.errors import OmopmapError
from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.document import Upload
from omopmap.readers.mapping import inspect_mapping
from omopmap.readers.sheets.hinting import RefusedFileError
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.hints import DICTIONARY_ROLES, MAPPING_ROLES, Hints
from tests.readers.files import write
from tests.readers.test_mappings import DICTIONARY, HEADER, PLAIN, ROWS, arrows
from tests.readers.test_patient_rows import EXTRACTS, MARKER

UNKNOWN = "Bereich|Kenmerk|Soort|Uitleg"
BODY = (
    "stay|stay_id|N|Number of the stay\nstay|came_on|D|Date of admission\nstay|hb|N|Iron in blood"
)
COLUMNS = [
    "stay.stay_id|N|Number of the stay",
    "stay.came_on|D|Date of admission",
    "stay.hb|N|Iron in blood",
]
ROLES = "table", "column", "type", "description"


def hints(*sheets, row=None, **columns):
    return Hints(sheets, row, tuple(columns.items()))


def outline(path, given):
    columns = read_dictionary([path], given).dictionary.columns
    return [f"{c.table}.{c.name}|{c.type}|{c.description}".rstrip("|") for c in columns]


def refusal(path, given):
    with pytest.raises(RefusedFileError) as caught:
        read_dictionary([path], given)
    return caught.value


@pytest.mark.parametrize(
    ("above", "keys", "row"),
    [
        (f"{UNKNOWN}\n", UNKNOWN.upper().split("|"), None),
        (f"Codeboek\n\n{UNKNOWN}\n", "ABCD", None),
        ("a|b|c|d\n" * 70 + f"{UNKNOWN}\n", "abcd", 71),
        ("", "ABCD", 0),
        ("Description|Table|Column|Type\n", "ABCD", None),
    ],
    ids=["headers", "letters", "far down", "no header", "misleading header"],
)
def test_named_columns_are_read_whatever_their_headers(tmp_path, above, keys, row):
    given = Hints(header_row=row, columns=tuple(zip(keys, ROLES, strict=True)))
    assert outline(write(tmp_path / "a.xlsx", {"Blad1": above + BODY}), given) == COLUMNS
    for delimiter in ",;\t":
        path = write(tmp_path / "a.csv", (above + BODY).replace("|", delimiter))
        assert outline(path, given) == COLUMNS


def test_what_is_not_named_is_still_guessed(tmp_path):
    path = write(
        tmp_path / "a.csv", "Table,Field,Alias,Label,Answers\np,sx,sex,Wrong,1=man; 2=woman"
    )
    (column,) = read_dictionary([path], hints(Alias="column", Label="ignore")).dictionary.columns
    assert (column.table, column.name, column.description) == ("p", "sex", "")


def test_a_column_of_values_can_be_named(tmp_path):
    path = write(tmp_path / "a.csv", "Column,Type,Keuzes\nsex,int,1=man; 2=woman")
    (column,) = read_dictionary([path], hints(Keuzes="values")).dictionary.columns
    assert [code.name for code in column.codes] == ["man", "woman"]


def test_only_the_named_sheets_are_read_whatever_they_are_called(tmp_path):
    sheets = {"v1": "Table|Column|Type\np|old|int", "Change log": "Table|Column\np|visit_id"}
    assert outline(write(tmp_path / "a.xlsx", sheets), hints("change LOG")) == ["p.visit_id"]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (hints("Feilds"), "There is no sheet 'Feilds'. Name one of: Fields, Cover."),
        (hints("Fields", "Cover"), "sheet 'Cover': This is not a data dictionary"),
        (hints(row=9), "Row 9 was named as the header"),
        (hints(row=2), "Row 2 was named as the header"),
        (hints(Labl="description"), "There is no column 'Labl'"),
        (hints(Z="description"), "There is no column 'Z'"),
    ],
)
def test_a_hint_that_does_not_fit_is_refused(tmp_path, given, said):
    sheets = {"Fields": "Table|Column|Type\np|a|int", "Cover": "Our study"}
    assert said in str(refusal(write(tmp_path / "a.xlsx", sheets), given))


def test_an_unknown_role_is_refused_with_the_known_ones(tmp_path):
    with pytest.raises(OmopmapError, match="Use one of: table, column"):
        read_dictionary([tmp_path / "a.csv"], hints(A="target_column"))


def test_a_hint_need_fit_only_one_of_several_files(tmp_path):
    first = write(tmp_path / "a.csv", "Table,Column\np,visit_id")
    second = write(tmp_path / "b.xlsx", {"Old": "Column\nx", "New": "Table|Kenmerk\nq|ward_id"})
    reading = read_dictionary([first, second], hints("New", Kenmerk="column"))
    assert [column.name for column in reading.dictionary.columns] == ["visit_id", "ward_id"]


def test_how_each_sheet_was_read_is_told_also_after_a_refusal(tmp_path):
    sheets = {"Cover": "Study", "Fields": "Title\nName|Description|Ann Quorn\nPulse|Beats|71"}
    cover, fields = refusal(write(tmp_path / "a.xlsx", sheets), Hints()).sheets
    assert (cover.sheet, cover.used_for, fields.header_row) == ("Cover", "", 2)
    assert [(c.key, c.header, c.role) for c in fields.columns] == [
        ("Name", "Name", "column"),
        ("Description", "Description", "description"),
        ("C", "", ""),
    ]
    (sheet,) = read_dictionary([write(tmp_path / "a.csv", "Column,Type\nhb,int")]).sheets
    assert (sheet.used_for, [c.role for c in sheet.columns]) == ("columns", ["column", "type"])


def test_hints_are_stored_as_json():
    given = Hints(("a",), 0, (("B", "type"),), extract=True)
    assert Hints.from_json(json.loads(json.dumps(given.to_json()))) == given


@pytest.mark.parametrize("text", EXTRACTS)
def test_no_naming_lets_a_patients_value_in(tmp_path, text):
    path = write(tmp_path / "a.csv", text.replace("~", MARKER))
    rows = list(csv.reader(text.split("\n")))
    letters = "ABCDEFG"[: len(rows[0])]
    namings = [
        *(Hints(columns=((letter, role),)) for letter in letters for role in (*ROLES, "ignore")),
        *(
            Hints(columns=tuple(zip(it, ROLES[1::2], strict=True)))
            for it in itertools.permutations(letters, 2)
        ),
        *(Hints((), row, (("A", "column"), ("B", "description"))) for row in range(len(rows) + 1)),
    ]
    for given in namings:
        try:
            reading = read_dictionary([path], given)
            said = f"{reading} {[column.codes for column in reading.dictionary.columns]}"
        except RefusedFileError as error:
            said = f"{error} {error.sheets}"
        assert MARKER.casefold() not in said.casefold(), given


def read_pairs(tmp_path, content, given):
    path = write(tmp_path / ("m.csv" if isinstance(content, str) else "m.xlsx"), content)
    return inspect_mapping(path, DICTIONARY, load_cdm(), hints=given).pairs


@pytest.mark.parametrize(
    ("content", "given"),
    [
        (
            ROWS,
            hints(row=0, A="source_table", B="source_column", C="target_table", D="target_column"),
        ),
        (
            "Van,Eerst,Naar\npts.id,person.person_source_value,person.person_id\n"
            "pts.born,person.birth_datetime,person.year_of_birth\npts.shoe,,",
            hints(Naar="target_column"),
        ),
        (f"{HEADER.replace('target_c', 'suggested c')}\n{ROWS}", hints(D="target_column")),
        (f"{HEADER},In sample\n" + ROWS.replace("\n", ",yes\n"), hints(E="ignore")),
        (
            {
                "v1": f"{HEADER}\npts,id,death,person_id".replace(",", "|"),
                "v2": f"{HEADER}\n{ROWS}".replace(",", "|"),
            },
            hints("v2"),
        ),
    ],
)
def test_a_mapping_that_needs_hints_is_read_with_them(tmp_path, content, given):
    assert arrows(read_pairs(tmp_path, content, given)) == PLAIN


def test_a_column_of_statuses_can_be_named(tmp_path):
    content = f"{HEADER},Statut\npts,id,person,person_id,rejected"
    assert [p.status for p in read_pairs(tmp_path, content, hints(Statut="status"))] == ["rejected"]


@pytest.mark.parametrize("role", ["ignore", "comment", "logic", "group", "decided_by"])
@pytest.mark.parametrize("header", ["status", "Anna"])
def test_no_naming_makes_a_decision_of_a_rejected_row(tmp_path, header, role):
    with pytest.raises(RefusedFileError, match="verdicts"):
        read_pairs(tmp_path, f"{HEADER},{header}\npts,id,person,person_id,rejected", hints(E=role))


def test_patient_rows_named_as_a_mapping_are_not_quoted(tmp_path):
    content = f"NAME,WARD,NOTES\n{MARKER},B,{MARKER} fell\n{MARKER}o,A,is well"
    for row in (None, 0, 2):
        with pytest.raises(RefusedFileError) as caught:
            read_pairs(tmp_path, content, hints(row=row, A="source_column", C="target_column"))
        assert MARKER not in f"{caught.value} {caught.value.sheets}"


def test_python_takes_hints_as_people_type_them(tmp_path):
    path = write(tmp_path / "a.xlsx", {"Old": "Column\nx", "New": f"{UNKNOWN}\n{BODY}"})
    given = omopmap.Hints(sheets="New", columns=dict(zip("ABCD", ROLES, strict=True)))
    mapping = write(tmp_path / "m.csv", "hb,measurement.value_as_number")
    ends = omopmap.Hints(header_row=0, columns={"A": "source_column", "B": "target_column"})
    (row,) = omopmap.read_mapping(mapping, path, hints=given, mapping_hints=ends).rows
    assert (row["source_table"], row["target_column"]) == ("stay", "value_as_number")
    with pytest.raises(OmopmapError, match="are `mapping_hints`"):
        omopmap.read_mapping(mapping, omopmap.read_dictionary(path, hints=given), hints=ends)
    for wrong in (
        "New",
        omopmap.Hints(columns="A"),
        omopmap.Hints(header_row="3"),
        omopmap.Hints(sheets=1),
    ):
        with pytest.raises(OmopmapError, match="`hints"):
            omopmap.read_dictionary(path, hints=wrong)


WORDS = "Table|Column|Type|Notes|Value|Source|Target|status|Acme Table|int|7|pts|id|labs.code|TBD|"
CELLS = st.sampled_from([*WORDS.split("|"), "person", "person.person_id", "Date of birth", "-"])


@settings(max_examples=50, derandomize=True, deadline=None)
@given_any(st.lists(st.lists(CELLS, min_size=1, max_size=4), min_size=1, max_size=5), st.data())
def test_any_hints_on_any_rows_give_a_reading_or_a_refusal(rows, data):
    file = Upload("a.csv", "\n".join(map(",".join, rows)).encode())

    def drawn(roles):
        columns = st.dictionaries(st.sampled_from("ABC"), st.sampled_from(roles))
        return hints(row=data.draw(st.none() | st.integers(0, 3)), **data.draw(columns))

    with contextlib.suppress(RefusedFileError):
        assert read_dictionary([file], drawn(DICTIONARY_ROLES)).dictionary.columns
    with contextlib.suppress(RefusedFileError):
        pairs = inspect_mapping(file, DICTIONARY, load_cdm(), hints=drawn(MAPPING_ROLES)).pairs
        assert all(pair.source in DICTIONARY.index for pair in pairs if pair.source_column)
