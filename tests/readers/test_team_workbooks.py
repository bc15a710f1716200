"""Dictionaries and mappings in further shapes that teams publish."""

from datetime import datetime

import pytest

from omopmap.errors import InputError
from omopmap.readers import limits
from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.mapping import inspect_mapping
from omopmap.schema.catalogue import load_cdm
from tests.readers.files import MARKER, keys, notes, outline, refusal, specification, write
from tests.readers.test_mappings import arrows

HEADER = "Table|Column|Type|Description"
FIELDS = (
    f"{HEADER}\nguest|guest_id|int|Who it is\nguest|sex|char|Sex at birth\n"
    "stay|came_on|date|Arrival"
)
COLUMNS = [
    "guest.guest_id|int|Who it is",
    "guest.sex|char|Sex at birth",
    "stay.came_on|date|Arrival",
]
SIDE_SHEETS = {
    "Rules": "Table|Column|Description\nguest|guest_id|Unique\nguest|sex|Required\n"
    "stay|came_on + guest_id|Unique",
    "Checks": "TABLE_NAME|FIELD_NAME|CHECK\nguest|sex|required\n"
    "guests|guest_id|unique\nstay|came_on|required",
    "Coding": "Table|Column|Item|Description\nguest|sex|F|Female\nguest|sex|M|Male",
    "Indexes": "Name|Type|Definition\nguest_pk|PRIMARY KEY|PRIMARY KEY (guest_id)\n"
    "ix_sex|INDEX|btree (sex)",
    "Triggers": "Name|Type|Definition\nset_date|TRIGGER|Runs on insert",
    "Wegweiser": "Spalte|Beschreibung\nTable|Die Tabelle\nColumn|Der Name\nType|Der Datentyp",
    "How to use": "Column name|Meaning\nTable|Where it is\nColumn|What it is called\n"
    "Description|What it holds",
    "Release 2": "Table|Column|Change\nguest|sex|New codes\n"
    "stay|came_on|Now required\nstay|ward|Removed",
    "Categories": "variable|name|missing|label\nsex|F|0|Female\nsex|M|0|Male",
}


@pytest.mark.parametrize("name", SIDE_SHEETS)
@pytest.mark.parametrize("order", [1, -1])
def test_a_side_sheet_neither_adds_columns_nor_blocks_them(tmp_path, name, order):
    sheets = dict([("Fields", FIELDS), (name, SIDE_SHEETS[name])][::order])
    assert outline(write(tmp_path / "a.xlsx", sheets)) == COLUMNS


def test_a_legend_beside_a_sheet_for_each_table_is_no_table(tmp_path):
    sheets = {
        "Start": "Field|Description\nVariable|Its name\nLabel|Its text",
        "guest": "Variable|Label\nsex|Sex",
    }
    assert outline(write(tmp_path / "a.xlsx", sheets)) == ["guest.sex||Sex"]


@pytest.mark.parametrize("name", ["Constraints", "Integrity"])
def test_a_side_sheet_gives_its_keys(tmp_path, name):
    side = (
        "Table|Column|Constraint\nguest|guest_id|PRIMARY KEY\nguest|sex|required\n"
        "guest|a + b|unique"
    )
    path = write(tmp_path / "a.xlsx", {"Fields": FIELDS, name: side})
    assert (outline(path), keys(path)[0]) == (COLUMNS, ["guest.guest_id"])
    assert "passed over 1 that they do not define" in notes(path)


def test_a_sheet_of_other_columns_is_read_whatever_its_headers(tmp_path):
    more = "Table|Field|Label\nguest|town|Home town\nstay|ward|Ward"
    assert len(outline(write(tmp_path / "a.xlsx", {"Core": FIELDS, "Local": more}))) == 5


@pytest.mark.parametrize(
    "header",
    [
        "Acme Table|Column|Type|Description",
        "Acme Health Warehouse Table Name|Column|Type|Description",
        "Acme Table|Acme Column|Acme Type|Acme Description",
        "Acme Table|Acme Field|Type|Description",
        "Table|Column|Stored as|Description",
        "Table|Column|Type|Wording shown",
    ],
)
def test_headers_with_unknown_words_are_told_by_their_cells(tmp_path, header):
    path = write(
        tmp_path / "a.csv", FIELDS.replace(HEADER, header).replace("Arrival", "Day of arrival")
    )
    assert outline(path) == [c.replace("Arrival", "Day of arrival") for c in COLUMNS]


@pytest.mark.parametrize("header", ["Patient 1", "Example text", "Reason", "Latest value", "Quorn"])
def test_prose_that_does_not_describe_the_columns_is_not_read(tmp_path, header):
    rows = (
        f"complaint,text,{MARKER} pain at rest\nhistory,text,fell at home\nplan,text,see in a week"
    )
    assert (
        outline(write(tmp_path / "a.csv", f"Column,Type,{header}\n{rows}"))[0] == "a.complaint|text"
    )


def test_a_few_doubled_rows_are_listed_once_and_many_are_refused(tmp_path):
    rows = [f"t,c{i},int,Number {i}" for i in range(40)]
    doubled = [f"t,c{i},int,Another {i}" for i in range(40)]
    path = write(tmp_path / "a.csv", "\n".join([HEADER.replace("|", ","), *rows, *doubled[:2]]))
    assert outline(path) == [f"t.c{i}|int|Number {i}" for i in range(40)]
    (note,) = read_dictionary([path]).notes
    assert note.endswith("row 42 repeats t.c0 of row 2, row 43 repeats t.c1 of row 3")
    write(path, "\n".join([HEADER.replace("|", ","), *rows, *doubled]))
    assert "--column HEADER=table" in refusal(path).faults[0].remedy


def test_a_csv_past_the_cell_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CELLS", 16)
    assert outline(write(tmp_path / "a.csv", FIELDS.replace("\n", "||\n"))) == COLUMNS
    assert "more than 16 cells" in str(refusal(write(tmp_path / "a.csv", f"{FIELDS}\nstay|ward")))


SOURCE = (
    "table,column\nGuestList,guest_id\nGuestList,sex\nGuestList,born_on\n"
    "WardStay,guest_id\nWardStay,came_on"
)
PAIRS = [
    "GuestList.guest_id>person.person_id",
    "GuestList.born_on>person.birth_datetime",
    "WardStay.came_on>visit_occurrence.visit_start_date",
]
BY_COLUMN = (
    "GuestList|guest_id|person|person_id\nGuestList|born_on|person|birth_datetime\n"
    "WardStay|came_on|visit_occurrence|visit_start_date"
)
PLAIN = "source_table,source_column,target_table,target_column"


@pytest.fixture
def read(tmp_path):
    def read(content, source=SOURCE):
        if isinstance(content, str | dict):
            content = write(tmp_path / ("m.csv" if isinstance(content, str) else "m.xlsx"), content)
        dictionary = read_dictionary([write(tmp_path / "d.csv", source)]).dictionary
        return inspect_mapping(content, dictionary, load_cdm())

    return read


@pytest.mark.parametrize(
    "sheets",
    [
        {"Map": f"Acme v2||OMOP CDM v5.3.1|\nTable|Field|Table|Field\n{BY_COLUMN}"},
        {"Map": f"Acme v2||Common model|\nTable|Field|Table|Field\n{BY_COLUMN}"},
        {"Map": f"Acme to OMOP mapping\nVersion|3\n\nTable|Field|Table|Field\n{BY_COLUMN}"},
        {"Map": f"Acme Table|Acme Field|OMOP v5.4 Table|OMOP v5.4 Field\n{BY_COLUMN}"},
        {"Map": f"Lähde|Tieto|Kohde|Kohdetieto\n{BY_COLUMN}"},
        {
            "Map": "Table|Field|OMOP table|OMOP field\n"
            + BY_COLUMN.replace("GuestList", "Guest List")
            .replace("born_on", "Born On")
            .replace("visit_occ", "Visit Occ")
        },
        {
            "Read me": "Field|Meaning\nLogic|How it is made",
            "1. PERSON": "Field|Required|Comes from|FK\nperson_id|Yes|GuestList.guest_id|\n"
            "birth_datetime|No|born_on|\nrace_concept_id|Yes|Not available|concept.concept_id",
            "Visit Occurrence mapping": "Field|Required|Comes from\n"
            "person_id|Yes|TBD\nvisit_start_date|Yes|WardStay.came_on",
            "Change log": "Field|Was\nperson.person_id|WardStay.guest_id",
        },
        {
            "Sheet1": "Table: person\nCDM field|Source table|Source field\n"
            "person_id|GuestList|guest_id\n"
            "birth_datetime||GuestList.born_on\nVISIT_OCCURRENCE\nvisit_start_date|WardStay|came_on"
        },
        {
            "Guest List": "Variable|Type|Goes to\nguest_id|int|person.person_id\n"
            "born_on|date|birth_datetime\nsex|char|TBD",
            "ward_stay": "Variable|Type|Goes to\ncame_on|date|VISIT_OCCURRENCE.VISIT_START_DATE",
        },
        {
            "Map": "Source|Target\nGuestList\nguest_id|person.person_id\n"
            "born_on|person.birth_datetime\nWardStay\ncame_on|visit_start_date"
        },
    ],
)
def test_mapping_workbooks_of_many_shapes_give_the_same_pairs(read, sheets):
    assert arrows(read(sheets).pairs) == PAIRS


@pytest.mark.parametrize(
    "content",
    [
        "Item,First,Second\nborn_on,person.birth_datetime,person.year_of_birth",
        "Item,Suggested field\nborn_on,person.birth_datetime",
        "Table,Column,References\nWardStay,guest_id,person.person_id",
        "Item,Goes to,Approval\nborn_on,person.birth_datetime,rejected",
        "born_on,person.birth_datetime\nsex,person.gender_source_value",
        {"Rejected": "Item|Goes to\nborn_on|person.birth_datetime"},
    ],
)
def test_a_sheet_that_may_not_hold_decided_pairs_is_refused_with_a_way_to_say(read, content):
    with pytest.raises(InputError, match="--mapping-column HEADER="):
        read(content)


@pytest.mark.parametrize("word", ["Ignore", "not needed", "Do not map", "N/A", "Skip (free text)"])
def test_words_for_no_target_map_to_nothing(read, word):
    rows = f"GuestList,sex,,{word}\nGuestList,born_on,{word},\nWardStay,came_on,{word},{word}"
    assert [pair.kind for pair in read(f"{PLAIN}\n{rows}").pairs] == ["none"] * 3


def test_no_sheet_of_a_workbook_is_lost_because_its_names_are_wrong(read):
    header = "Field|Comes from\n"
    sheets = {"PERSON": f"{header}birth_datetime|born_on", "DEATH": f"{header}death_date|died_on"}
    with pytest.raises(InputError, match="sheet 'DEATH', row 2"):
        read(sheets)


def test_a_remark_above_the_header_does_not_name_the_table_note(read):
    sheets = {"Sheet1": "Note: see the wiki\nCDM field|Source field\nperson_id|GuestList.guest_id"}
    with pytest.raises(InputError, match="in no table of the CDM"):
        read(sheets)


def test_an_undecided_target_leaves_its_column_open(read):
    reading = read(f"{PLAIN}\nGuestList,sex,person,TBD\nGuestList,born_on,?,")
    assert reading.pairs == []
    assert reading.notes[0].endswith("not decided: GuestList.sex, GuestList.born_on")


def test_a_cell_may_list_several_columns_or_several_fields_but_not_both(read):
    header = ["Destination field", "Source field"]
    sheet = [header, ["birth_datetime", "GuestList.born_on\nWardStay.came_on"]]
    assert [pair.source_column for pair in read({"person": sheet}).pairs] == ["born_on", "came_on"]
    with pytest.raises(InputError, match="several columns and several fields"):
        read({"person": [header, ["birth_datetime, gender_source_value", "born_on, sex"]]})


def test_pairs_to_tables_that_the_cdm_lacks_are_listed_once_by_column(read, tmp_path):
    gone = ["drug_cost.paid_copay", "visit_cost.total_paid"]
    ends = [
        ("GuestList.sex", "person.gender_source_value"),
        *(("WardStay.came_on", f) for f in gone),
    ]
    drawn = specification(tmp_path / "a.json", {}, [(*end, {}) for end in ends])
    for content in (drawn, "\n".join(["Source,Target", *map(",".join, ends)])):
        reading = read(content)
        assert arrows(reading.pairs) == [">".join(ends[0])]
        (note,) = reading.notes
        assert note.endswith(f"does not have: WardStay.came_on ({', '.join(gone)})")


def test_one_mistake_on_many_rows_is_one_fault(read):
    with pytest.raises(InputError) as caught:
        read(
            f"{PLAIN}\nGuestList,sex,persn,gender_source_value\n"
            ",born_on,,birth_datetime\n,guest_id,,person_id"
        )
    (fault,) = caught.value.faults
    assert (fault.row, fault.remedy) == (2, "Did you mean person?")
    assert fault.problem.endswith("Other rows with this fault: 3, 4.")


REDCAP = (
    "field_name,form_name,field_type,field_label,select_choices_or_calculations\n"
    "id,intake,text,Id,\n"
    'aches,intake,checkbox,Aches,"1, Knee | -2, Hip"'
)


@pytest.mark.parametrize(
    ("second", "status"),
    [
        ("aches____2,observation.value_as_string", "reviewed"),
        ("aches____2,Ignore", "proposed"),
        ("redcap_event_name,", "proposed"),
    ],
)
def test_a_checkbox_is_decided_only_if_all_its_choices_agree(read, second, status):
    content = f"Table,Source,Target\nintake,aches___1,observation.value_as_string\nintake,{second}"
    (pair,) = read(content, REDCAP).pairs
    assert (pair.source_column, pair.status) == ("aches", status)


def test_a_choice_that_the_checkbox_lacks_is_a_fault(read):
    with pytest.raises(InputError, match="no column 'aches___7'"):
        read("Table,Source,Target\nintake,aches___7,observation.value_as_string", REDCAP)


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("02.01.2027 10:20", "2027-01-02 10:20"),
        ("2027/1/2 10:20:30", "2027-01-02 10:20:30"),
        ("2-Jan-27 10:20", "2027-01-02 10:20"),
        ("January 2, 2027", "2027-01-02"),
        ("46412.6388888889", "2027-01-25 15:20"),
        ("13/01/2027", "2027-01-13"),
        ("1/13/27 12:05 AM", "2027-01-13 00:05"),
        ("02/01/2027 10:20", None),
    ],
)
def test_decided_at_is_read_as_spreadsheets_save_it_unless_it_could_be_two_days(read, text, time):
    reading = read(f'{PLAIN},decided_by,decided_at\nGuestList,sex,,,ann,"{text}"')
    assert reading.pairs[0].decided_at == (time and datetime.fromisoformat(time))
    assert bool(reading.notes) == (time is None)
