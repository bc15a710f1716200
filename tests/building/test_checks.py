"""Each check fails on a CDM that is broken in just that way, on DuckDB and on PostgreSQL."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import duckdb
import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omopmap import vocabulary
from omopmap.building.checks.kinds import Check
from omopmap.building.checks.running import run_checks
from omopmap.schema.catalogue.versions import VERSIONS, load_cdm
from omopmap.schema.cdm import CdmTable, Field
from tests.postgres import new_database

SOUND = """
INSERT INTO concept (concept_id, domain_id, concept_class_id, standard_concept, invalid_reason)
VALUES (0, 'Metadata', 'Undefined', NULL, NULL), (1, 'Gender', 'Gender', 'S', NULL),
    (2, 'Race', 'Race', 'S', ''), (3, 'Ethnicity', 'Ethnicity', 'S', NULL),
    (4, 'Type Concept', 'Type Concept', 'S', NULL), (5, 'Visit', 'Visit', 'S', NULL),
    (6, 'Condition', 'Disorder', 'S', NULL), (7, 'Condition', 'Code', NULL, NULL),
    (8, 'Condition', 'Disorder', 'S', 'D'), (9, 'Drug', 'Ingredient', 'S', NULL),
    (10, 'Drug', 'Clinical Drug', 'S', NULL);
INSERT INTO person (person_id, gender_concept_id, race_concept_id, ethnicity_concept_id,
    year_of_birth, month_of_birth, day_of_birth)
VALUES (1, 1, 2, 3, 2020, 3, 10), (2, 1, 2, 3, 2020, NULL, NULL);
INSERT INTO observation_period VALUES (1, 1, '2020-03-10', '2020-12-31', 4),
    (2, 2, '2020-01-01', '2020-12-31', 4), (3, 2, '2021-01-01', '2021-06-30', 4);
INSERT INTO visit_occurrence (visit_occurrence_id, person_id, visit_concept_id,
    visit_type_concept_id, visit_start_date, visit_end_date)
VALUES (1, 1, 5, 4, '2020-03-10', '2020-03-12'), (2, 2, 5, 4, '2020-03-10', '2020-03-12');
INSERT INTO condition_occurrence (condition_occurrence_id, person_id, visit_occurrence_id,
    condition_concept_id, condition_source_concept_id, condition_type_concept_id,
    condition_start_date, condition_end_date)
VALUES (1, 1, 1, 6, 7, 4, '2020-03-19', '2020-03-19'), (2, 1, NULL, 6, 0, 4, '2020-03-10', NULL),
    (3, 1, NULL, 6, 0, 4, '2021-03-01', NULL);
INSERT INTO condition_era VALUES (1, 1, 6, '2020-03-10', '2020-03-19', 2);
INSERT INTO drug_era VALUES (1, 1, 9, '2020-03-10', '2020-03-19', 1, 0);
INSERT INTO death (person_id, death_date) VALUES (1, '2020-12-31');
"""
NEEDED = {*re.findall(r"INTO (\w+)", SOUND), "provider", "location"}
CDM = replace(load_cdm(), tables=tuple(t for t in load_cdm().tables if t.name in NEEDED))


def condition(change, row=1):
    return f"UPDATE condition_occurrence SET {change} WHERE condition_occurrence_id = {row}"


CONCEPT = "condition_occurrence.condition_concept_id"
START = "condition_occurrence.condition_start_date"
VISIT = "condition_occurrence.visit_occurrence_id"
# The check, the change that breaks it, where it then fails, and for how many of how many.
BROKEN = [
    (Check.TABLE, "DROP TABLE death", "death", 1, 1),
    (Check.TABLE, "DROP TABLE concept", "concept", 1, 1),
    (Check.FIELD, "ALTER TABLE person DROP year_of_birth", "person.year_of_birth", 1, 1),
    (Check.DATATYPE, "ALTER TABLE death ALTER person_id TYPE text", "death.person_id", 1, 1),
    (Check.DATATYPE, "ALTER TABLE death ALTER death_date TYPE timestamp", "death.death_date", 1, 1),
    (Check.REQUIRED, condition("condition_start_date = NULL"), START, 1, 3),
    (Check.REQUIRED, condition("condition_concept_id = NULL"), CONCEPT, 1, 3),
    (
        Check.PRIMARY_KEY,
        "INSERT INTO person SELECT * FROM person WHERE person_id = 1",
        "person.person_id",
        1,
        3,
    ),
    (Check.FOREIGN_KEY, condition("visit_occurrence_id = 9", 2), VISIT, 1, 2),
    (Check.FOREIGN_KEY, "UPDATE person SET provider_id = 1", "person.provider_id", 2, 2),
    (Check.FOREIGN_KEY, condition("condition_concept_id = 99"), CONCEPT, 1, 3),
    (
        Check.OVERLAP,
        "INSERT INTO observation_period VALUES (4, 2, '2021-06-30', '2021-07-01', 4)",
        "observation_period",
        1,
        2,
    ),
    (Check.PEOPLE, "".join(f"DELETE FROM {t};" for t in sorted(NEEDED)), "person", 1, 1),
    (Check.STANDARD, condition("condition_concept_id = 7"), CONCEPT, 1, 3),
    (Check.STANDARD, condition("condition_concept_id = 8"), CONCEPT, 1, 3),
    (Check.DOMAIN, condition("condition_concept_id = 9"), CONCEPT, 1, 3),
    (Check.CLASS, "UPDATE drug_era SET drug_concept_id = 10", "drug_era.drug_concept_id", 1, 1),
    (Check.MAPPED, condition("condition_concept_id = 0"), CONCEPT, 1, 3),
    (
        Check.PERIODS,
        "DELETE FROM observation_period WHERE person_id = 2",
        "observation_period",
        1,
        2,
    ),
    (Check.EVENTS, "DELETE FROM visit_occurrence WHERE person_id = 2", "person", 1, 2),
    (Check.ERAS, "DELETE FROM condition_era", "condition_era", 1, 1),
    (Check.OWN_VISIT, condition("visit_occurrence_id = 2"), VISIT, 1, 1),
    (Check.AFTER_BIRTH, condition("condition_start_date = '2020-03-09'", 2), START, 1, 3),
    (Check.BEFORE_DEATH, condition("condition_start_date = '2021-03-02'", 3), START, 1, 3),
    (Check.WITHIN_VISIT, condition("visit_occurrence_id = 1", 3), START, 1, 2),
    (
        Check.WITHIN_VISIT,
        "UPDATE visit_occurrence SET visit_start_date = '2020-03-27', "
        "visit_end_date = '2020-03-27'",
        START,
        1,
        1,
    ),
    (
        Check.START_BEFORE_END,
        condition("condition_end_date = '2020-03-18'"),
        "condition_occurrence.condition_end_date",
        1,
        1,
    ),
]


def create(cdm):
    types = {"datetime": "timestamp", "varchar(max)": "text"}
    fields = {
        table.name: ", ".join(f'"{f.name}" {types.get(f.type, f.type)}' for f in table.fields)
        for table in cdm.tables
    }
    tables = "".join(f"CREATE TABLE {name} ({own});" for name, own in fields.items())
    return f"CREATE SCHEMA cdm; SET search_path = 'cdm'; {tables}"


@pytest.fixture(
    scope="module", params=["duckdb", pytest.param("postgres", marks=pytest.mark.services)]
)
def checked_after(request):
    """Gives the results after a change to a sound CDM, and undoes the change."""
    if request.param == "duckdb":
        connection = duckdb.connect(config={"threads": 1})
    else:
        url = new_database(request.getfixturevalue("postgres_url")).replace("+psycopg", "")
        connection = psycopg.connect(url, autocommit=True, options="-c jit=off")
    connection.execute(create(CDM) + SOUND)

    def check(change, cdm=CDM):
        connection.execute(f"BEGIN; {change}")
        try:
            return run_checks(cdm, lambda q: connection.execute(q.sql(request.param)).fetchall())
        finally:
            connection.execute("ROLLBACK")

    with connection:
        yield check


def broken(results):
    return [(r.check, r.place, r.breaking, r.checked, r.failed) for r in results if r.breaking]


def test_a_sound_cdm_passes_every_check_at_its_very_limit(checked_after):
    results = checked_after("")
    assert broken(results) == []
    assert {result.check for result in results} == set(Check) == {case[0] for case in BROKEN}


@pytest.mark.parametrize("case", BROKEN, ids=[case[0].name.lower() for case in BROKEN])
def test_a_fault_fails_its_own_check_and_no_other(checked_after, case):
    check, change, *expected = case
    assert broken(checked_after(change)) == [(check, *expected, True)]


@settings(max_examples=8)
@given(st.lists(st.sampled_from([-(2**31), -33, -32, -1, 0, 1, 31, 32, 33, 2**31 - 1]), min_size=1))
def test_repeated_ids_are_counted_wherever_they_lie(checked_after, ids):
    rows = ", ".join(f"({id})" for id in ids)
    results = checked_after(f"INSERT INTO location (location_id) VALUES {rows}")
    assert sum(result.breaking for result in results) == len(ids) - len(set(ids))


def test_a_birth_date_that_cannot_be_stops_no_check(checked_after):
    change = "UPDATE person SET year_of_birth = person_id - 1, month_of_birth = 13"
    assert broken(checked_after(change)) == []


def test_an_extension_is_checked_whatever_its_names(checked_after):
    table = 'we"ird; --'
    fields = (
        Field(table, "person_id", "integer", references="person"),
        Field(table, "se'lect\"", "date", required=True),
    )
    extended = replace(CDM, tables=(*CDM.tables, CdmTable(table, fields)))
    change = """CREATE TABLE "we""ird; --" AS
        SELECT 1 AS person_id, DATE '1999-01-01' AS "se'lect""\""""
    assert broken(checked_after(change, extended)) == [
        (Check.AFTER_BIRTH, f"{table}.se'lect\"", 1, 1, True)
    ]


def test_a_file_named_cdm_is_checked_and_not_the_current_database(tmp_path):
    cdm = load_cdm("5.3")
    with duckdb.connect(tmp_path / "other.duckdb") as connection:
        connection.execute(create(cdm) + "DROP TABLE cost")
    (tmp_path / "other.duckdb").rename(tmp_path / "cdm.duckdb")
    with duckdb.connect() as connection:
        connection.execute(create(cdm) + f"ATTACH '{tmp_path / 'cdm.duckdb'}'")
        results = run_checks(
            cdm, lambda q: connection.sql(q.sql("duckdb")).fetchall(), "cdm", "cdm"
        )
    assert broken(results) == [
        (Check.TABLE, "cost", 1, 1, True),
        (Check.PEOPLE, "person", 1, 1, True),
    ]


def test_the_domains_and_classes_are_ohdsis(data):
    def facts(path):
        with path.open(encoding="utf-8", errors="replace") as file:
            return {
                (row["cdmTableName"], row["cdmFieldName"], row["fkDomain"], row["fkClass"] or "NA")
                for row in csv.DictReader(file)
                if row["fkDomain"] != "NA"
            }

    theirs = [facts(data / "cdm" / f"OMOP_CDMv{v}_Field_Level.csv") for v in VERSIONS]
    assert facts(Path(vocabulary.__file__).with_name("domains.csv")) == set().union(*theirs)
