"""What the exported script builds from arrows alone. Only the command line is used."""

import duckdb
import pytest
from typer.testing import CliRunner

from omopmap.cli.app import app
from omopmap.schema.catalogue import load_cdm

HEADER = "source_table,source_column,target_table,target_column,kind,group,logic,status\n"
PEOPLE = "CREATE TABLE patients (id int, born date);"
PERSON = "patients,id,person,person_id\npatients,born,person,year_of_birth\n"
TWO = "INSERT INTO patients VALUES (1, '1980-01-01'), (2, '1990-01-01');"
CODED = PEOPLE + "CREATE TABLE dx (patient int, day date, code text);"
VISITS = """
encounters,patient,visit_occurrence,person_id
encounters,start,visit_occurrence,visit_start_date
encounters,start,visit_occurrence,visit_end_date
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.setenv("OMOPMAP_HOME", str(tmp_path / "home"))

    def export(dictionary, arrows, dialect="duckdb", name="source.sql", header=HEADER):
        rows = (line.split(",") for line in arrows.splitlines() if line)
        lines = (",".join([*r, *[""] * (7 - len(r)), *["reviewed"] * (len(r) < 8)]) for r in rows)
        (tmp_path / name).write_text(dictionary)
        (tmp_path / "map.csv").write_text(header + "\n".join(lines))
        files = ["--dictionary", tmp_path / name, "--mapping", tmp_path / "map.csv"]
        out = tmp_path / f"{dialect}.sql"
        options = ["--format", "sql", "--dialect", dialect, "--out", out]
        done = CliRunner().invoke(app, ["export", *map(str, [*files, *options])])
        if done.exception:
            raise done.exception
        return out.read_text()

    return export


def run(rows, script):
    """Into a CDM whose tables exist and take anything."""
    connection = duckdb.connect()
    connection.execute(f"CREATE SCHEMA cdm; {rows}")
    for table in load_cdm().tables:
        fields = ", ".join(f'"{f.name}" {f.type.replace("(max)", "")}' for f in table.fields)
        connection.execute(f"CREATE TABLE cdm.{table.name} ({fields})")
    connection.execute(script)
    return lambda query: connection.execute(query).fetchall()


def test_an_event_lands_on_its_own_visit_though_no_column_is_drawn_to_the_id(script):
    ddl = f"""{PEOPLE} CREATE TABLE encounters (id int PRIMARY KEY, patient int, start date);
    CREATE TABLE conditions (patient int, encounter int REFERENCES encounters(id), start date);"""
    arrows = """conditions,patient,condition_occurrence,person_id
conditions,encounter,condition_occurrence,visit_occurrence_id
conditions,start,condition_occurrence,condition_start_date"""
    rows = """INSERT INTO encounters VALUES (2, 1, '2020-01-01'), (1, 2, '2021-01-01');
    INSERT INTO conditions VALUES (1, 2, '2020-01-01'), (2, 1, '2021-01-01');"""
    fetch = run(ddl + TWO + rows, script(ddl, PERSON + VISITS + arrows))
    assert fetch(
        "SELECT c.person_id = v.person_id AND condition_start_date = visit_start_date FROM "
        "cdm.condition_occurrence c LEFT JOIN cdm.visit_occurrence v USING (visit_occurrence_id)"
    ) == [(True,), (True,)]


def test_encounters_are_neither_deaths_nor_each_an_observation_period(script):
    ddl = PEOPLE + "CREATE TABLE encounters (patient int, start date, stop date);"
    arrows = """encounters,patient,death,person_id
encounters,start,death,death_date
encounters,patient,observation_period,person_id
encounters,start,observation_period,observation_period_start_date
encounters,stop,observation_period,observation_period_end_date"""
    rows = "INSERT INTO encounters VALUES (1, '2020-01-01', '2020-01-02'), (1, '2022-01-01', NULL);"
    text = script(ddl, PERSON + arrows)
    fetch = run(ddl + TWO + rows, text)
    assert fetch("SELECT count(*) FROM cdm.death") == [(0,)]
    assert fetch("SELECT COLUMNS('date')::text FROM cdm.observation_period") == [
        ("2020-01-01", "2022-01-01")
    ]
    assert "State a filter that keeps only the deaths" in text[: text.index("CREATE")]


def test_a_person_has_an_id_though_the_key_is_drawn_only_to_the_source_value(script):
    ddl = "CREATE TABLE patients (id text, born date);"
    arrows = "patients,id,person,person_source_value\npatients,born,person,year_of_birth"
    fetch = run(ddl + "INSERT INTO patients VALUES ('x', '1980-01-01');", script(ddl, arrows))
    assert fetch("SELECT person_id, person_source_value FROM cdm.person") == [(1, "x")]


def test_two_tables_that_make_one_row_are_joined(script):
    ddl = f"""{PEOPLE} CREATE TABLE orders (id int PRIMARY KEY, patient int, day date);
    CREATE TABLE drug_order (id int PRIMARY KEY REFERENCES orders(id), quantity float);"""
    arrows = """orders,patient,drug_exposure,person_id
orders,day,drug_exposure,drug_exposure_start_date
drug_order,id,drug_exposure,drug_exposure_id
drug_order,quantity,drug_exposure,quantity"""
    rows = """INSERT INTO orders VALUES (5, 1, '2020-01-01'), (6, 1, '2020-01-01');
    INSERT INTO drug_order VALUES (5, 30);"""
    fetch = run(ddl + TWO + rows, script(ddl, PERSON + arrows))
    assert fetch("SELECT person_id, quantity FROM cdm.drug_exposure") == [(1, 30)]


def test_a_code_drawn_to_several_event_tables_makes_one_event(script):
    tables = {
        "condition_occurrence": ("condition_concept_id", "condition_start_date"),
        "procedure_occurrence": ("procedure_concept_id", "procedure_date"),
        "observation": ("observation_concept_id", "observation_date"),
    }
    arrows = "".join(
        f"dx,patient,{table},person_id\ndx,code,{table},{concept}\ndx,day,{table},{date}\n"
        for table, (concept, date) in tables.items()
    )
    rows = "INSERT INTO dx VALUES (1, '2020-01-01', 'x');"
    fetch = run(CODED + TWO + rows, script(CODED, PERSON + arrows))
    assert [fetch(f"SELECT count(*) FROM cdm.{table}")[0][0] for table in tables] == [1, 0, 0]


def test_the_forms_of_a_redcap_project_share_one_export_and_its_record_id(script):
    dictionary = """Variable / Field Name,Form Name,Field Type,Field Label
record_id,screening,text,Study ID
dob,demographics,text,Date of birth
seen,vitals,text,Visit date
weight,vitals,text,Weight"""
    arrows = """screening,record_id,person,person_id
demographics,dob,person,birth_datetime
vitals,seen,measurement,measurement_date
vitals,weight,measurement,value_as_number"""
    rows = """CREATE TABLE redcap_export (record_id text, dob text, seen text, weight text);
    INSERT INTO redcap_export VALUES ('1', '1980-01-01', '', ''), ('1', '', '2020-01-01', '70');
    CREATE VIEW screening AS FROM redcap_export; CREATE VIEW demographics AS FROM screening LIMIT 1;
    CREATE VIEW vitals AS FROM screening OFFSET 1;"""
    fetch = run(rows, script(dictionary, arrows, name="project.csv"))
    assert fetch("SELECT person_id, value_as_number FROM cdm.measurement") == [(1, 70)]
    assert fetch("SELECT person_id, year_of_birth FROM cdm.person") == [(1, 1980)]


def test_a_guess_does_not_override_a_reviewed_constant(script):
    arrows = "patients,id,person,race_source_value,copy,,,proposed\n"
    arrows += ",,person,race_source_value,constant,,'unasked'"
    fetch = run(PEOPLE + TWO, script(PEOPLE, PERSON + arrows))
    assert fetch("SELECT DISTINCT race_source_value FROM cdm.person") == [("unasked",)]


def test_a_constant_that_is_typed_plainly_is_its_value(script):
    arrows = ",,person,race_source_value,constant,,MA\n,,person,birth_datetime,constant,,2020-01-01"
    header = HEADER.replace("logic", "expression")
    fetch = run(PEOPLE + TWO, script(PEOPLE, PERSON + arrows, header=header))
    query = "SELECT DISTINCT race_source_value, birth_datetime::date::text FROM cdm.person"
    assert fetch(query) == [("MA", "2020-01-01")]


def test_a_fraction_is_not_rounded_unremarked(script):
    ddl = PEOPLE + "CREATE TABLE rx (patient int, day date, days decimal(5,2));"
    arrows = """rx,patient,drug_exposure,person_id
rx,day,drug_exposure,drug_exposure_start_date
rx,days,drug_exposure,days_supply"""
    text = script(ddl, PERSON + arrows)
    fetch = run(
        f"{ddl}{TWO}INSERT INTO rx VALUES (1, '2020-01-01', 2.5), (2, '2020-01-01', 3);", text
    )
    assert fetch("SELECT days_supply FROM cdm.drug_exposure ORDER BY person_id") == [(None,), (3,)]
    assert "fractions in days" in text


def test_a_second_table_that_lacks_a_required_field_is_named_and_writes_nothing(script):
    ddl = CODED + "CREATE TABLE problems (patient int, code text);"
    arrows = """dx,patient,condition_occurrence,person_id
dx,day,condition_occurrence,condition_start_date
problems,patient,condition_occurrence,person_id
problems,code,condition_occurrence,condition_source_value"""
    text = script(ddl, PERSON + arrows)
    rows = "INSERT INTO dx VALUES (1, '2020-01-01', 'x'); INSERT INTO problems VALUES (1, 'y');"
    fetch = run(ddl + TWO + rows, text)
    assert fetch("SELECT condition_start_date::text FROM cdm.condition_occurrence") == [
        ("2020-01-01",)
    ]
    assert "problems -> condition_occurrence: Nothing feeds condition_start_date" in text


@pytest.mark.parametrize("dialect", ["oracle", "snowflake"])
def test_offset_is_spelled_as_ohdsi_creates_it(script, dialect):
    text = script(CODED, "dx,code,note_nlp,offset", dialect)
    assert ('"offset"' in text, '"OFFSET"' in text) == (True, False)
