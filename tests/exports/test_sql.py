import io
import re
import zipfile
from datetime import date, datetime

import duckdb
import jinja2
import psycopg
import pytest
import sqlglot
import yaml

from omopmap.exports.formats import DIALECTS
from omopmap.schema.mapping import Kind
from tests.exports.mappings import AWKWARD, CDM, awkward, example, exported, pair, small
from tests.postgres import new_database

ROWS = """
INSERT INTO staff (staff_id, full_name) VALUES (7, 'A Doctor');
INSERT INTO patients (pat_id, mrn, dob, sex, died_on, pcp_id) VALUES
  (1, 'M001', '1980-02-29', 'F', NULL, 7), (2, 'M002', '1951-12-03', 'M', '2024-06-01', NULL);
INSERT INTO visits (visit_no, pat_id, visit_class, arrived_at, left_at) VALUES
  (10, 1, 'I', '2024-01-05 23:30', '2024-01-08 09:00');
INSERT INTO diagnoses (visit_no, pat_id, dx_date, dx1, dx2) VALUES
  (10, 1, '2024-01-06', 'I10', 'E11');
INSERT INTO vitals (round_id, pat_id, visit_no, taken_at, sbp, dbp, temp_c) VALUES
  (1, 1, 10, '2024-01-06 08:00', 120, 80, 36.6), (2, 1, 10, '2024-01-07 08:00', 135, NULL, NULL);
"""
EXPECTED = {
    "SELECT person_id, year_of_birth, month_of_birth, day_of_birth, gender_concept_id, "
    "gender_source_value, person_source_value FROM cdm.person ORDER BY 1": [
        (1, 1980, 2, 29, 0, "F", "M001"),
        (2, 1951, 12, 3, 0, "M", "M002"),
    ],
    "SELECT visit_occurrence_id, person_id, visit_start_date, visit_end_datetime, "
    "visit_concept_id, visit_type_concept_id, visit_source_value FROM cdm.visit_occurrence": [
        (10, 1, date(2024, 1, 5), datetime(2024, 1, 8, 9), 0, 32817, "I")
    ],
    "SELECT value_as_number, measurement_concept_id, unit_concept_id, measurement_date, "
    "person_id, visit_occurrence_id FROM cdm.measurement ORDER BY 1": [
        (36.6, 3020891, 586323, date(2024, 1, 6), 1, 10),
        (80, 3012888, 8876, date(2024, 1, 6), 1, 10),
        (120, 3004249, 8876, date(2024, 1, 6), 1, 10),
        (135, 3004249, 8876, date(2024, 1, 7), 1, 10),
    ],
    "SELECT measurement_id FROM cdm.measurement ORDER BY 1": [(1,), (2,), (3,), (4,)],
    "SELECT condition_source_value FROM cdm.condition_occurrence ORDER BY 1": [("E11",), ("I10",)],
    "SELECT person_id, death_date FROM cdm.death": [(2, date(2024, 6, 1))],
}


@pytest.fixture(params=["duckdb", pytest.param("postgres", marks=pytest.mark.services)])
def database(request):
    """A dialect's name, and a connection that speaks it."""
    if request.param == "duckdb":
        connection = duckdb.connect()
    else:
        url = new_database(request.getfixturevalue("postgres_url"))
        connection = psycopg.connect(url.replace("+psycopg", ""), autocommit=True)
    with connection:
        connection.execute("CREATE SCHEMA cdm")
        yield request.param, connection


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def create_source(connection, spec):
    for table in spec.dictionary.tables:
        columns = ", ".join(f"{quoted(c.name)} {c.type}" for c in table.columns)
        connection.execute(f"CREATE TABLE {quoted(table.name)} ({columns})")


def create_cdm(connection, spec, constraints=True):
    types = {"datetime": "timestamp", "varchar(max)": "text", "float": "float8"}
    for table in spec.fed_tables:
        fields = (
            f"{quoted(f.name)} {types.get(f.type, f.type)}"
            + " NOT NULL" * (f.required and constraints)
            + " PRIMARY KEY" * f.primary_key
            for f in table.fields
        )
        connection.execute(f"CREATE TABLE cdm.{table.name} ({', '.join(fields)})")


def run_dbt(connection, content):
    """Build a project's models as dbt does: render each with Jinja, staging first."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    [(default,)] = connection.execute("SELECT current_schema()").fetchall()
    sources = {
        (source["name"], table["name"]): jinja2.Template(
            f"{source['schema']}.{table['identifier']}"
        ).render(var=lambda name, default: default, target={"schema": default})
        for source in yaml.safe_load(archive.read("models/sources.yml"))["sources"]
        for table in source["tables"]
    }
    for folder, schema in (("staging", ""), ("cdm", "cdm.")):
        for path in zipfile.Path(archive, f"models/{folder}/").iterdir():
            template = jinja2.Template(path.read_text("utf-8"))
            select = template.render(source=lambda *name: sources[name], ref=str)
            connection.execute(f"CREATE TABLE {schema}{path.stem} AS {select}")


def load(format, database, spec, constraints=True):
    dialect, connection = database
    content = exported(format, spec, dialect=dialect)
    if format == "dbt":
        run_dbt(connection, content)
    else:
        create_cdm(connection, spec, constraints)
        connection.execute(content.decode())
    return lambda query: connection.execute(query).fetchall()


@pytest.mark.parametrize("format", ["sql", "dbt"])
def test_the_examples_queries_fill_the_cdm(database, format):
    create_source(database[1], example())
    database[1].execute(ROWS)
    fetch = load(format, database, example())
    assert {query: fetch(query) for query in EXPECTED} == EXPECTED


@pytest.mark.parametrize("format", ["sql", "dbt"])
def test_awkward_names_and_notes_stay_text_and_ids_stay_unique(database, format):
    _, connection = database
    create_source(connection, awkward())
    connection.execute('CREATE SCHEMA a; CREATE VIEW a.b AS SELECT * FROM "a.b"')
    for number, text in enumerate(AWKWARD):
        connection.execute(f"INSERT INTO {quoted(text)} VALUES ('{number}')")
    fetch = load(format, database, awkward(), constraints=False)
    ids, values = zip(
        *fetch("SELECT observation_id, value_as_string FROM cdm.observation"), strict=True
    )
    assert sorted(map(int, values)) == [id - 1 for id in sorted(ids)] == list(range(len(AWKWARD)))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_parses_as_one_insert_for_each_pair_of_tables(dialect):
    for spec, count in ((example(), 8), (awkward(), len(AWKWARD))):
        statements = sqlglot.parse(exported("sql", spec, dialect=dialect).decode(), read=dialect)
        assert [statement.key for statement in statements] == ["insert"] * count


def line_of(field, *pairs, **types):
    script = exported("sql", small(*pairs, **types)).decode()
    return re.search(rf"\S.* AS {field}\b.*", script)[0].replace(f" AS {field},", f" AS {field}")


@pytest.mark.parametrize("kind", [Kind.LOOKUP, Kind.COPY, Kind.KEY, Kind.DERIVED])
def test_a_source_code_never_goes_into_a_concept_id(kind):
    fields = [field for field in CDM.fields if "concept_id" in field.name]
    pairs = [pair("t.code", ".".join(field.key), kind=kind) for field in fields]
    script = exported("sql", small(*pairs, code="integer")).decode()
    assert not re.search(r's\."code".* AS ', script)
    assert script.count("TODO look up code") == len(fields)


@pytest.mark.parametrize(
    ("column", "type", "field", "start", "todo"),
    [
        ("born", "date", "year_of_birth", "EXTRACT(YEAR FROM", ""),
        ("dob", "", "month_of_birth", "EXTRACT(MONTH FROM", "reads as a date"),
        ("birth_year", "int", "year_of_birth", 'CAST(s."birth_year" AS INT)', ""),
        ("birth_year", "int", "month_of_birth", "CAST(NULL", "derive"),
        ("age_years", "int", "year_of_birth", "CAST(NULL", "derive"),
        ("birth_date", "int", "year_of_birth", "CAST(NULL", "derive"),
        ("yob", "int", "birth_datetime", "CAST(NULL", "derive"),
        ("uuid", "char(36)", "person_id", 'CAST(s."uuid" AS INT)', "key table"),
        ("MRN", "int", "person_source_value", 'CAST(s."mrn" AS TEXT)', ""),
        ("Mrn", "varchar(99)", "person_source_value", 's."Mrn" AS', ""),
    ],
)
def test_a_value_is_converted_only_where_that_is_safe(column, type, field, start, todo):
    line = line_of(field, pair(f"t.{column}", f"person.{field}"), **{column: type})
    assert line.startswith(start)
    assert todo in line.partition("TODO")[2] if todo else "TODO" not in line


@pytest.mark.parametrize(
    ("field", "logic", "sql"),
    [
        ("unit_concept_id", "8876", "8876"),
        ("unit_concept_id", "8480-6", "0"),
        ("unit_concept_id", "'8876'", "0"),
        ("unit_source_value", "'mmHg'", "'mmHg'"),
        ("unit_source_value", '"o\'clock"', "'o''clock'"),
        ("unit_source_value", "ask the lab", "CAST(NULL AS TEXT)"),
    ],
)
def test_a_constant_is_a_number_or_quoted_text_and_otherwise_a_note(field, logic, sql):
    value = pair("t.sbp", "measurement.value_as_number")
    line = line_of(field, value, pair(".", f"measurement.{field}", expression=logic))
    assert line.startswith(f"{sql} AS")
    assert ("TODO" in line) == (sql in ("0", "CAST(NULL AS TEXT)"))


def test_several_columns_for_one_field_are_left_to_a_person():
    pairs = [pair(f"t.{name}", "location.city") for name in ("town", "village")]
    line = line_of("city", *pairs)
    assert line.startswith("CAST(NULL AS TEXT) AS city  -- TODO several feed it (town, village)")


def test_a_source_id_that_groups_would_repeat_is_numbered_anew():
    values = [pair(f"t.{n}", "measurement.value_as_number", group=n) for n in ("sbp", "dbp")]
    script = exported("sql", small(pair("t.id", "measurement.measurement_id"), *values)).decode()
    assert 's."id"' not in script
    assert "measurement_id is numbered anew" in script


def test_no_one_dies_where_nothing_tells_of_a_death():
    assert "WHERE 1 = 0;" in exported("sql", small(pair("t.id", "death.person_id"))).decode()


def test_referred_tables_come_first_and_unused_constants_are_listed():
    order = re.findall(r"INSERT INTO cdm\.(\w+)", exported("sql", example()).decode())
    assert order[:4] == ["location", "provider", "person", "visit_occurrence"]
    spec = small(pair("patients.x", "note.note_text"), pair(".", "cdm_source.cdm_holder"))
    assert "no query uses the constant for cdm_source.cdm_holder" in exported("sql", spec).decode()
