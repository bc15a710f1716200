import io
import zipfile

import jinja2
import pytest
import sqlglot

from omopmap.exports.formats import DIALECTS
from omopmap.schema.mapping import Status
from tests.building.clinic import clinic
from tests.building.harness import PEOPLE, PERSON, Case, arrows, connect, hostile, table
from tests.exports.mappings import AWKWARD, exported
from tests.postgres import new_database


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return clinic().build(tmp_path_factory.mktemp("clinic")).tables()


@pytest.fixture(params=["duckdb", pytest.param("postgres", marks=pytest.mark.services)])
def warehouse(request, tmp_path):
    if request.param == "duckdb":
        return tmp_path / "warehouse.duckdb"
    return new_database(request.getfixturevalue("postgres_url"))


def grown():
    """With a person and a visit whose keys sort first."""
    case = clinic()
    case.rows["patients"].append(["0", "m0", "F", "1970-01-01", "", "", "", ""])
    case.rows["visits"].append(["0", "0", "2020-01-01", "", "I", ""])
    return case


def assert_ids_lasted(first, second):
    for name in ("person", "visit_occurrence", "observation_period"):
        assert second.pop(name)[:-1] == first[name]
    assert second.items() <= first.items()


def test_the_script_gives_the_rows_of_a_build_and_keeps_ids_when_run_again(warehouse, built):
    assert clinic().run_script(warehouse).tables() == built
    assert_ids_lasted(built, grown().run_script(warehouse).tables())


def test_the_script_leaves_rows_that_it_did_not_make(tmp_path):
    case, out = Case([PEOPLE], PERSON, people="a,F,1980-01-01"), tmp_path / "warehouse.duckdb"
    case.run_script(out)
    with connect(out) as connection:
        connection.execute(
            "INSERT INTO cdm.person SELECT * REPLACE (99 AS person_id) FROM cdm.person"
        )
    assert case.run_script(out)("SELECT person_id FROM person ORDER BY 1") == [(1,), (99,)]


@pytest.mark.services
def test_dbt_gives_the_rows_of_a_build_passes_its_tests_and_keeps_ids(tmp_path, built):
    first = clinic().run_dbt(tmp_path)
    assert first.tables() == built
    for test in ("unique_person_person_id", "measurement_links_resolve", "periods_do_not_overlap"):
        assert test in first.result
    assert_ids_lasted(built, grown().run_dbt(tmp_path).tables())


def test_hostile_text_stays_text_in_the_script(warehouse):
    case = hostile(AWKWARD)
    values = case.run_script(warehouse)("SELECT value_as_string FROM observation")
    assert sorted(value for (value,) in values) == sorted(AWKWARD)


def test_hostile_text_is_not_run_as_jinja():
    texts = ["{{ 1 + 1 }}", "{% raise %}", "{# x", "{{{{", "}}{"]
    project = zipfile.ZipFile(io.BytesIO(exported("dbt", hostile(texts).spec)))
    names = (name for name in project.namelist() if name.startswith("models/staging/rows_obs"))
    sql = "".join(jinja2.Template(project.read(name).decode()).render(ref=str) for name in names)
    assert all(f"'{text}'" in sql for text in texts)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_parses_and_leaves_nothing_to_do(dialect, caplog):
    case = hostile(AWKWARD[-9:]) if dialect in ("mysql", "bigquery", "databricks") else clinic()
    script = exported("sql", case.spec, dialect=dialect).decode()
    assert not caplog.records
    assert ("TODO" in script, "ETL_" in script.replace("CDM_ETL_", "")) == (False, False)
    statements = sqlglot.parse(script[script.index("DELETE FROM") :], read=dialect)
    kinds = {statement.key for statement in statements if statement}
    assert "insert" in kinds
    assert kinds <= {"delete", "drop", "create", "insert", "select", "analyze"}


def test_what_rests_on_a_guess_is_marked():
    guess = arrows("people", "person", race_source_value=("sex", {"status": Status.PROPOSED}))
    script = exported("sql", Case([PEOPLE], PERSON + guess).spec).decode()
    assert "-- PROPOSED, not settled by a person: sex -> race_source_value" in script
    assert "PROPOSED" not in exported("sql", Case([PEOPLE], PERSON).spec).decode()


def test_a_key_that_is_stored_as_a_float_still_links(warehouse):
    pairs = arrows("dx", "condition_occurrence", person_id="who", condition_start_date="day")
    rows = {"people": "7,F,1980-01-01\n7.0,F,1990-01-01", "dx": "7,2020-01-01"}
    case = Case([PEOPLE, table("dx", "who day")], PERSON + pairs, **rows)
    case.load(warehouse)
    with connect(warehouse) as connection:
        connection.execute("ALTER TABLE dx ALTER who TYPE FLOAT8 USING who::FLOAT8")
    case.rows.clear()
    query = "SELECT person_source_value FROM condition_occurrence JOIN person USING (person_id)"
    assert case.run_script(warehouse)(query) == [("7",)]


def test_a_checkbox_is_read_by_its_value_map_and_left_out_if_it_has_none(tmp_path):
    form = table("form", "record_id*:text dob:date ill:checkbox past:checkbox race:checkbox")
    pairs = [
        *arrows("form", "person", birth_datetime="dob", race_source_value="race"),
        *arrows("form", "condition_occurrence", condition_start_date="dob"),
        *arrows("form", "condition_occurrence", condition_concept_id="ill"),
        *arrows("form", "observation", observation_date="dob", observation_concept_id="past"),
    ]
    case = Case([form], pairs, {("form", "ill"): {"1": (101,), "2": (102,)}})
    header = ["record_id", "dob", "ill___1", "ill___2", "past___1", "race___1"]
    case.set_rows("redcap_export", header, "1,1980-01-01,0,1,1,1")
    assert case.run_script(tmp_path / "warehouse.duckdb")(
        "SELECT condition_concept_id FROM condition_occurrence", "SELECT * FROM observation"
    ) == [[(102,)], []]
    script = exported("sql", case.spec).decode()
    assert all(f"The choices of {name} are not known" in script for name in ("past", "race"))
