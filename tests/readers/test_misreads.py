"""Files that would be read wrongly, with no fault, if they were taken at face value."""

import openpyxl
import pytest
from openpyxl.styles import Font

import omopmap
from omopmap.errors import InputError
from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.document import Upload
from omopmap.readers.mapping import inspect_mapping
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.hints import Hints
from tests.readers.files import descriptions, notes, outline, refusal, write, zipped
from tests.readers.test_mappings import arrows

SOURCE = "table,column\nguest,guest_id\nguest,born_on\nguest,sex\ncandidates,seen_on"
HEADER = "Source table|Source column|CDM table|CDM column"
BORN = "guest.born_on>person.birth_datetime"


def mapping(tmp_path, path, **hints):
    dictionary = read_dictionary([write(tmp_path / "d.csv", SOURCE)]).dictionary
    return inspect_mapping(path, dictionary, load_cdm(), hints=Hints(**hints))


@pytest.mark.parametrize(
    "upper", ["Table||Column|||", "Table|Table|Column|Column|Column|", "Source table||Field|||"]
)
def test_a_header_may_have_two_rows(tmp_path, upper):
    rows = "Name|Description|Name|Type|Description|Nullable\nstay|Stays|came_on|date|Arrival|N"
    path = write(tmp_path / "a.xlsx", {"All": f"{upper}\n{rows}"})
    assert outline(path) == ["stay.came_on|date|Arrival"]
    assert descriptions(path) == {"stay": "Stays"}


def test_a_first_row_of_header_words_is_no_second_header(tmp_path):
    path = write(tmp_path / "a.csv", "Table,Column,Type,Description\nfile,name,text,File name")
    assert outline(path) == ["file.name|text|File name"]


def test_a_list_beside_the_first_does_not_describe_it(tmp_path):
    rows = "Column|Type|Description||Column|Type|Description\nsex|char|Sex||came_on|date|Arrival"
    path = write(tmp_path / "a.xlsx", {"guest": rows})
    assert outline(path) == ["guest.sex|char|Sex"]
    assert "passed over columns: Column, Type, Description" in notes(path)


def test_a_logical_models_names_give_way_to_the_databases(tmp_path):
    rows = "Entity Name,Table Name,Attribute Name,Column Name,Type\nGuest,GST,Sex,SX_CD,char"
    assert outline(write(tmp_path / "a.csv", rows)) == ["GST.SX_CD|char"]


def test_a_sheet_of_removed_columns_adds_none(tmp_path):
    sheets = {
        "Columns": "Table|Column|Type\nguest|sex|char",
        "Deprecated": "Table|Column|Reason\nguest|room|No longer kept",
    }
    assert outline(write(tmp_path / "a.xlsx", sheets)) == ["guest.sex|char"]


def test_named_values_take_the_labels_beside_them(tmp_path):
    rows = "Column,Type,National code,National code definition\nsex,char,1,Male\n,,2,Female"
    hints = Hints(columns=(("National code", "values"),))
    (column,) = read_dictionary([write(tmp_path / "a.csv", rows)], hints).dictionary.columns
    assert [(each.code, each.name) for each in column.codes] == [("1", "Male"), ("2", "Female")]


def test_a_caption_that_names_the_table_wins_over_a_plain_heading(tmp_path):
    page = (
        "<!DOCTYPE html><h1>Guests</h1><table><caption>Table 1: GST_MAIN</caption>"
        "<tr><th>Column<th>Type<tr><td>sex<td>char</table>"
    )
    assert outline(write(tmp_path / "a.html", page)) == ["GST_MAIN.sex|char"]


def test_nested_types_add_no_column_and_partitions_do(tmp_path):
    sql = (
        "CREATE TABLE `p.d.lab` (a MAP<STRING, ARRAY<INT>>, b STRUCT<x INT, y INT>, c INT)\n"
        "PARTITIONED BY (site STRING, c, bucket(4, c));"
    )
    assert outline(write(tmp_path / "a.sql", sql)) == [
        *("lab.a|MAP<STRING, ARRAY<INT>>", "lab.b|STRUCT<x INT, y INT>"),
        *("lab.c|INT", "lab.site|STRING"),
    ]


def test_an_undefined_variable_is_listed_and_the_rest_is_read(tmp_path):
    xml = (
        '<ODM><Study><MetaDataVersion><ItemGroupDef Name="DM"><ItemRef ItemOID="a"/>'
        '<ItemRef ItemOID="lost"/></ItemGroupDef><ItemDef OID="a" Name="SEX"/>'
        "</MetaDataVersion></Study></ODM>"
    )
    path = write(tmp_path / "define.xml", xml)
    assert outline(path) == ["DM.SEX"]
    assert "lost of DM" in notes(path)


@pytest.mark.parametrize(
    "row",
    [
        "Ada Okafor,Patient,Date of birth,corrected",
        "Okafor,Weight,Unit,Visit",
        "okafor,weight,unit,visit",
        "Weight,Ada Okafor,Unit,Visit",
        "Weight,Okafor,Unit",
        "Diagnosis,Status,Visit,Okafor-Smith",
        "Okafor,visit_date,late",
        "OKAFOR,ward_id,changed",
    ],
)
def test_a_name_among_column_like_words_is_no_header(row):
    with pytest.raises(InputError) as caught:
        read_dictionary([Upload("a.csv", row.encode())], Hints(extract=True))
    assert "okafor" not in str(caught.value).lower()


def test_a_named_header_row_does_not_make_a_table_of_a_readme(tmp_path):
    write(tmp_path / "README.txt", "Extracted for Ada Okafor.\n")
    write(tmp_path / "beds.csv", "ward,beds\n")
    reading = read_dictionary([tmp_path], Hints(header_row=1, extract=True))
    assert [table.name for table in reading.dictionary.tables] == ["beds"]


def test_refused_rows_point_to_extracts(tmp_path):
    assert "--extract" in str(refusal(write(tmp_path / "a.csv", "patient_id,dob\n1,1970-01-01")))


@pytest.mark.parametrize("name", ["Old (do not use)", "Rejected", "v1 archive"])
def test_an_outdated_sheet_gives_no_decisions_unless_it_is_named(tmp_path, name):
    sheets = {
        name: f"{HEADER}\nguest|born_on|death|death_date",
        "Map": f"{HEADER}\nguest|born_on|person|birth_datetime",
        "candidates": f"{HEADER}\ncandidates|seen_on|note|note_date",
    }
    path = write(tmp_path / "m.xlsx", sheets)
    reading = mapping(tmp_path, path)
    assert arrows(reading.pairs) == [BORN, "candidates.seen_on>note.note_date"]
    assert name in reading.notes[0]
    assert len(mapping(tmp_path, path, sheets=(name,)).pairs) == 1


@pytest.mark.parametrize("cells", ["BCDEF", "C", "E"])
def test_a_struck_out_row_is_no_decision(tmp_path, cells):
    rows = f"|{HEADER}|Comment\n|guest|sex|person|race_source_value|\n||born_on||birth_datetime|2"
    path = write(tmp_path / "m.xlsx", {"Cover": "Mapping", "Map": rows})
    book = openpyxl.load_workbook(path)
    for address in (*(f"{letter}2" for letter in cells), "F3"):
        book["Map"][address].font = Font(strike=True)
    book.save(path)
    reading = mapping(tmp_path, path)
    assert arrows(reading.pairs) == [BORN]
    assert reading.notes[0].endswith("struck out: 2")


@pytest.mark.parametrize("between", [" / ", " and ", ", and ", " & "])
def test_fields_may_be_listed_as_in_prose(tmp_path, between):
    rows = f"{HEADER}\nguest|born_on|person|birth_datetime{between}year_of_birth"
    pairs = mapping(tmp_path, write(tmp_path / "m.xlsx", {"Map": rows})).pairs
    assert arrows(pairs) == [BORN, "guest.born_on>person.year_of_birth"]


@pytest.mark.parametrize(("first", "second"), [("guest", "intake"), ("export", "export")])
def test_a_mapping_of_a_redcap_exports_own_columns_builds(tmp_path, first, second):
    project = write(
        tmp_path / "d.csv",
        "field_name,form_name,field_type,field_label,select_choices_or_calculations\n"
        "id,guest,text,Id,\nborn,guest,text,Year,\nseen,intake,text,Day,\n"
        'aches,intake,checkbox,Aches,"1, Knee | 2, Hip"',
    )
    rows = [
        "source_table,source_column,target_table,target_column",
        *(f"{first},id,person,person_id", f"{first},born,person,year_of_birth"),
        *(f"{second},id,observation,person_id", f"{second},seen,observation,observation_date"),
        *(f"{second},aches___{n},observation,observation_source_value" for n in (1, 2)),
        *(f"{second},intake_complete,,", f"{second},redcap_event_name,,"),
    ]
    (tmp_path / "rows").mkdir()
    write(
        tmp_path / "rows" / "export.csv",
        "id,born,seen,aches___1,aches___2,intake_complete\n"
        "1,1970,2020-01-01,1,1,2\n2,1980,2020-01-02,0,1,2\n",
    )
    read = omopmap.read_mapping(write(tmp_path / "m.csv", "\n".join(rows)), project)
    assert [f"{row['source_table']}.{row['source_column']}" for row in read.rows] == [
        *("guest.id", "guest.born", "guest.id", "intake.seen", "intake.aches")
    ]
    vocabulary = "examples/vocabulary"
    built = omopmap.build(read, tmp_path / "rows", tmp_path / "o.duckdb", vocabulary=vocabulary)
    assert (built.tables["person"], built.tables["observation"]) == (2, 3)


def test_repeated_blank_cells_count_towards_the_limit_only_before_content(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    gap = '<table:table-cell table:number-columns-repeated="39"/>'
    row = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'

    def book(last):
        rows = [(1, cell.format("Column")), (1, cell.format("sex")), (10**6, gap), (1, last)]
        content = "".join(row.format(*each) for each in rows)
        parts = {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f'<table:table table:name="guest">{content}</table:table>',
        }
        return write(tmp_path / "a.ods", zipped(parts))

    assert outline(book(gap)) == ["guest.sex"]
    assert "spans more than" in str(refusal(book(gap + cell.format("x"))))


def test_a_footnotes_mark_is_no_part_of_a_name(tmp_path):
    page = (
        "##\xa0guest\n\n|Column|Description|\n|-|-|\n"
        "|`bmi`<sup>1</sup>|kg/m<sup>2</sup>|\n|area|cm<sup>2</sup>|"
    )
    assert outline(write(tmp_path / "a.md", page)) == ["guest.bmi||kg/m2", "guest.area||cm2"]


@pytest.mark.parametrize("source", ["32817", "YEAR(born_on)", "YEAR(guest.born_on)"])
def test_sql_in_place_of_a_column_is_pointed_to_the_expression(tmp_path, source):
    rows = f"Source,Target\nguest.sex,person.gender_source_value\n{source},person.year_of_birth"
    with pytest.raises(InputError, match=r"row 3: .* headed expression"):
        mapping(tmp_path, write(tmp_path / "m.csv", rows))


def test_a_struck_out_rejection_is_kept(tmp_path):
    rows = f"{HEADER}|Status\nguest|born_on|death|death_date|rejected"
    book = openpyxl.load_workbook(path := write(tmp_path / "m.xlsx", {"Map": rows}))
    book["Map"]["D2"].font = Font(strike=True)
    book.save(path)
    assert [pair.status for pair in mapping(tmp_path, path).pairs] == ["rejected"]
