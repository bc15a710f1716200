"""What a build, and the SQL that is exported, make of value maps."""

from dataclasses import replace

import pytest

from omopmap.etl.value_lists import value_lists
from omopmap.schema.codes import Code
from omopmap.schema.dictionary import Table
from omopmap.schema.mapping import Status
from omopmap.schema.values import ValueRow, overridden
from omopmap.service.export_files import Exportable
from tests.building import harness
from tests.building.harness import PERSON, Case, arrows, constant, table
from tests.exports.mappings import CDM

MORE_CONCEPTS = """601,Race,Race,Race,S,5,White,
602,Ethnicity,Ethnicity,Ethnicity,S,H,Hispanic,
701,Meas Value,LOINC,Answer,S,LA1,Often,
801,Condition,SNOMED,Finding,,1801,Old,U
"""
YES_NO = Code("1", "Yes"), Code("0", "No"), Code("9", "Not known")


def coded(listed, **codes):
    columns = (replace(c, codes=codes.get(c.name, ())) for c in listed.columns)
    return Table(listed.name, tuple(columns))


def events(source, target, group="", **fields):
    own = {name: (column, {"group": group}) for name, column in fields.items()}
    date = {"condition_occurrence": "condition_start_date"}.get(target, f"{target}_date")
    shared = arrows(source, target, person_id="who", **{date: "day"})
    return shared + arrows(source, target, **own)


TABLES = [
    table("people", "id* sex born:date origin"),
    table("labs", "who day lab_code lab_name result"),
    table("dx", "who day item>items.id"),
    table("items", "id* label"),
    coded(
        table("form", "who day sbp:number smokes asthma gout:boolean"),
        smokes=(Code("1", "Often"), Code("2", "Never")),
        asthma=YES_NO,
    ),
]
PAIRS = [
    *PERSON,
    *arrows("people", "person", race_concept_id="origin", ethnicity_concept_id="origin"),
    *events("labs", "measurement", measurement_concept_id="lab_code", value_as_number="result"),
    *events("dx", "condition_occurrence", condition_concept_id="item"),
    *events("form", "measurement", "sbp", value_as_number="sbp"),
    *events("form", "observation", "smokes", value_as_string="smokes"),
    *events("form", "condition_occurrence", "asthma", condition_concept_id="asthma"),
    *events("form", "condition_occurrence", "gout", condition_source_value="gout"),
    *constant("condition_occurrence.condition_concept_id", 102, "form", group="gout"),
]
PAIRS = list(dict.fromkeys(PAIRS))
VALUES = [
    ValueRow("people", "origin", "hw", 601, field="race"),
    ValueRow("people", "origin", "hw", 602, field="ethnicity"),
    ValueRow("people", "origin", "w", 601),
    ValueRow("labs", "lab_code", "two", 401),
    ValueRow("labs", "lab_code", "two", 402),
    ValueRow("labs", "lab_code", "two", 501, field="unit"),
    ValueRow("labs", "lab_code", "junk", 0),
    ValueRow("labs", "lab_code", "guess", 401, status=Status.PROPOSED),
    ValueRow("dx", "item", "old", 801),
    ValueRow("dx", "item", "gone", 999),
    ValueRow("form", "sbp", "", 402),
    ValueRow("form", "sbp", "", 501, field="unit"),
    ValueRow("form", "smokes", "", 103),
    ValueRow("form", "smokes", "1", 701, field="value"),
    ValueRow("form", "asthma", "1", 101),
    ValueRow("form", "asthma", "0", 0),
    ValueRow("form", "gout", "t", 0, makes_row=True),
    ValueRow("form", "gout", "f", 0, makes_row=False),
]
FIVE = "abcde"
ROWS = {
    "people": [[who, "F", "1980-01-01", "hw" if who == "a" else "w"] for who in FIVE],
    "labs": [
        ["a", "2020-01-01", "two", "Pair", "5"],
        *([who, "2020-01-01", "junk", "Junk", "1"] for who in FIVE),
        *([who, "2020-01-01", "guess", "Sodium", "1"] for who in FIVE),
        *([who, "2020-01-01", "rare", f"Seen by Dr {who}", "1"] for who in FIVE),
    ],
    "dx": [[who, "2020-01-01", item] for who in FIVE for item in ("old", "gone")],
    "items": "old,An old finding",
    "form": "a,2021-01-01,120,1,1,f\nb,2021-01-01,,2,0,t\nc,2021-01-01,,,9,",
}


@pytest.fixture(scope="module", params=["build", "script"])
def built(request, tmp_path_factory):
    case, folder = Case(TABLES, PAIRS, VALUES, **ROWS), tmp_path_factory.mktemp("values")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(harness.VOCABULARY, "concept", harness.VOCABULARY["concept"] + MORE_CONCEPTS)
        script = request.param == "script"
        return case.run_script(folder / "warehouse.duckdb") if script else case.build(folder)


def test_a_column_that_feeds_two_fields_has_the_right_concept_in_each(built):
    query = "SELECT race_concept_id, ethnicity_concept_id FROM person ORDER BY person_source_value"
    assert built(query)[:2] == [(601, 602), (601, 0)]


def test_several_concepts_make_several_rows_and_a_guess_is_not_used(built):
    assert built(
        "SELECT DISTINCT measurement_source_value, measurement_concept_id, unit_concept_id "
        "FROM measurement ORDER BY 1, 2"
    ) == [
        *(("guess", 0, None), ("junk", 0, None), ("rare", 0, None)),
        *(("sbp", 402, 501), ("two", 401, 501), ("two", 402, 501)),
    ]


def test_an_answer_has_its_questions_concept_and_its_own(built):
    query = "SELECT value_as_string, observation_concept_id, value_as_concept_id FROM observation"
    assert sorted(built(query)) == [("1", 103, 701), ("2", 103, 0)]


def test_only_marked_values_make_rows_and_no_unusable_concept_gets_in(built):
    assert built(
        "SELECT condition_source_value, condition_concept_id, COUNT(*) FROM condition_occurrence "
        "GROUP BY 1, 2 ORDER BY 1"
    ) == [("1", 101, 1), ("gone", 0, 5), ("old", 0, 5), ("t", 102, 1)]


@pytest.mark.parametrize("built", ["build"], indirect=True)
def test_the_result_names_what_is_still_to_map(built):
    unmapped = {
        c.column: [(u.code, u.name, u.rows) for u in c.unmapped] for c in built.result.codes
    }
    assert unmapped["lab_code"] == [("guess", "Sodium", 5), ("rare", "", 5)]
    assert unmapped["item"] == [("gone", "", 5), ("old", "An old finding", 5)]
    notes = "\n".join(built.result.notes)
    assert "lacks concept 999, named by the value map of dx.item" in notes
    assert "has retired concept 801, named by the value map of dx.item" in notes


def test_a_mapping_says_which_lists_it_needs():
    lists = value_lists(Case(TABLES, PAIRS).spec.dictionary, CDM, PAIRS)
    assert [(v.column.name, v.field, v.target.name, v.own, v.marks) for v in lists] == [
        ("sex", "gender", "gender_concept_id", False, False),
        ("origin", "race", "race_concept_id", False, False),
        ("origin", "ethnicity", "ethnicity_concept_id", False, False),
        ("lab_code", "concept", "measurement_concept_id", False, False),
        ("item", "concept", "condition_concept_id", False, False),
        ("sbp", "concept", "measurement_concept_id", True, False),
        ("sbp", "unit", "unit_concept_id", True, False),
        ("smokes", "concept", "observation_concept_id", True, False),
        ("smokes", "value", "value_as_concept_id", False, False),
        ("asthma", "concept", "condition_concept_id", False, True),
        ("gout", "concept", "condition_concept_id", False, True),
    ]


def test_a_checkbox_makes_rows_only_for_its_marked_choices(tmp_path):
    choices = Code("A-1", "Asthma"), Code("2", "None of these"), Code("3", "Other")
    form = coded(table("form", "id*:text sex:text born:date day:date ills:checkbox"), ills=choices)
    pairs = arrows("form", "person", person_id="id", birth_datetime="born")
    fields = {"person_id": "id", "condition_start_date": "day", "condition_concept_id": "ills"}
    pairs += arrows("form", "condition_occurrence", **fields)
    values = [ValueRow("form", "ills", "A-1", 101), ValueRow("form", "ills", "2", 0)]
    case = Case([form], pairs, values)
    header = ["id", "sex", "born", "day", "ills___a_1", "ills___2", "ills___3"]
    case.rows = {}
    case.set_rows("redcap_export", header, "a,F,1980-01-01,2020-01-01,1,1,1")
    query = "SELECT condition_source_value, condition_concept_id FROM condition_occurrence"
    assert case.build(tmp_path)(query) == [("A-1", 101)]
    assert case.run_script(tmp_path / "warehouse.duckdb")(query) == [("A-1", 101)]


def test_a_file_overrides_decisions_code_by_code_but_its_guesses_do_not():
    male, female = ValueRow("t", "sex", "M", 1), ValueRow("t", "sex", "F", 2)
    later = [replace(male, concept_id=3), replace(female, concept_id=4, status=Status.PROPOSED)]
    assert overridden([male, female], later) == (female, later[0])


def test_a_file_that_names_no_field_overrides_the_mappings_own_rows(tmp_path):
    (path := tmp_path / "values.csv").write_text(
        "source_table,source_column,code,concept_id\npeople,origin,hw,7\nform,smokes,1,8\n"
    )
    mapping = Exportable(Case(TABLES, PAIRS, VALUES).spec, "a release").with_values(path)
    found = mapping.specification.value_maps
    assert found["people", "origin"].concepts == {"concept": {"w": (601,), "hw": (7,)}}
    assert found["form", "smokes"].concepts == {"concept": {"": (103,)}, "value": {"1": (8,)}}
