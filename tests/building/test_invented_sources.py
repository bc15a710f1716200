"""Invented sources, built by the command. What each should give was worked out by hand."""

import re
from functools import cache
from pathlib import Path

import duckdb
import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

from omopmap.cli.app import app
from omopmap.errors import OmopmapError

SOURCES = Path(__file__).parent / "invented"
EXAMPLES = Path(__file__).parents[2] / "examples"
WHO = "JOIN cdm.person USING (person_id)"
VISIT = "LEFT JOIN cdm.visit_occurrence USING (person_id, visit_occurrence_id)"

# The rows of each query. Each row starts with the source value of its person.
REDCAP = {
    "gender_concept_id, gender_source_value, year_of_birth FROM cdm.person": """
        1 8532 1 1960
        2 8507 2 1975
        3 0 9 1988""",
    # A row for each ticked box.
    f"condition_concept_id, condition_start_date FROM cdm.condition_occurrence {WHO}": """
        1 2000000101 2024-01-10
        1 2000000102 2024-01-10
        2 2000000104 2024-02-05""",
    # A row for a yes, and none for a no.
    f"observation_concept_id, observation_date FROM cdm.observation {WHO}": """
        1 2000000201 2024-01-10""",
    f"""measurement_date, measurement_concept_id, operator_concept_id = 4171756 IS TRUE,
        value_as_number, unit_concept_id, value_source_value FROM cdm.measurement {WHO}""": """
        1 2024-01-10 3025315 False 81.5 9529 81.5
        1 2024-01-10 2000000802 True 5.0 2000000902 <5
        1 2024-07-10 3025315 False 79.0 9529 79
        2 2024-02-06 2000000802 False 12.0 2000000902 12""",
    f"""drug_concept_id, drug_source_value, drug_exposure_start_date, drug_exposure_end_date,
        drug_type_concept_id FROM cdm.drug_exposure {WHO}""": """
        1 2000000411 1 2024-01-11 2024-02-09 0
        1 2000000411 1 2024-03-01 2024-03-30 0
        1 0 8 2024-08-01 2024-08-01 0
        3 2000000412 2 2024-05-01 2024-05-31 0""",
    f"""drug_concept_id, drug_era_start_date, drug_era_end_date, drug_exposure_count
        FROM cdm.drug_era {WHO}""": """
        1 2000000401 2024-01-11 2024-03-30 2
        3 2000000402 2024-05-01 2024-05-31 1""",
    f"""observation_period_start_date, observation_period_end_date
        FROM cdm.observation_period {WHO}""": """
        1 2024-01-10 2024-08-01
        2 2024-02-05 2024-02-06
        3 2024-05-01 2024-05-31""",
}
NORMALISED = {
    # Their keys are 7 and 007.
    "gender_concept_id, year_of_birth, month_of_birth, day_of_birth FROM cdm.person": """
        ANN 8532 1950 2 3
        BEN 8507 1981 12 24""",
    f"death_date FROM cdm.death {WHO}": "ANN 2024-09-01",
    f"""visit_concept_id, visit_source_value, visit_start_date, visit_end_date
        FROM cdm.visit_occurrence {WHO}""": """
        ANN 9201 WARD 2024-01-05 2024-01-09
        ANN 9202 CLINIC 2024-06-01 2024-06-01
        BEN 9202 CLINIC 2024-02-01 2024-02-01""",
    # One problem's encounter is deleted, and one code has two standard concepts.
    f"""condition_concept_id, condition_source_value, condition_source_concept_id,
        condition_start_date, visit_start_date FROM cdm.condition_occurrence {WHO} {VISIT}""": """
        ANN 2000000101 I10 2000001001 2024-01-05 2024-01-05
        ANN 2000000102 E1122 2000001003 2024-01-06 2024-01-05
        ANN 2000000103 E1122 2000001003 2024-01-06 2024-01-05
        ANN 2000000101 I10 2000001001 2024-02-02 None
        ANN 2000000101 I10 2000001001 2024-06-01 2024-06-01
        BEN 0 R69 2000001010 2024-02-01 2024-02-01""",
    f"""observation_concept_id, value_as_concept_id, observation_source_value, observation_date,
        observation_type_concept_id, visit_start_date FROM cdm.observation {WHO} {VISIT}""": """
        BEN 2000000202 2000000102 Z83.3 2024-02-01 32817 2024-02-01""",
    f"procedure_concept_id, procedure_date FROM cdm.procedure_occurrence {WHO}": """
        BEN 2000000301 2024-02-01""",
    # Ben's order names Ann's encounter, and its number of packs is a word.
    f"""drug_concept_id, drug_exposure_start_date, drug_exposure_end_date, quantity,
        visit_occurrence_id IS NULL, visit_start_date FROM cdm.drug_exposure {WHO} {VISIT}""": """
        ANN 2000000413 2024-01-09 2024-03-04 56.0 False 2024-01-05
        ANN 2000000411 2024-06-01 2024-06-01 28.0 False 2024-06-01
        BEN 2000000414 2024-02-01 2024-02-01 None True None""",
    f"""condition_concept_id, condition_era_start_date, condition_occurrence_count
        FROM cdm.condition_era {WHO}""": """
        ANN 2000000101 2024-01-05 2
        ANN 2000000101 2024-06-01 1
        ANN 2000000102 2024-01-06 1
        ANN 2000000103 2024-01-06 1""",
    f"drug_concept_id, drug_era_start_date FROM cdm.drug_era {WHO}": """
        ANN 2000000401 2024-01-09
        ANN 2000000403 2024-01-09
        ANN 2000000401 2024-06-01
        BEN 2000000404 2024-02-01""",
    f"observation_period_start_date FROM cdm.observation_period {WHO}": """
        ANN 2024-01-05
        BEN 2024-02-01""",
}
CASES = [
    pytest.param(source, query, rows, id=f"{source}-{query.split('cdm.')[1].split()[0]}")
    for source, expected in (("redcap", REDCAP), ("normalised", NORMALISED))
    for query, rows in expected.items()
]


def build(folder, out, **instead):
    options = {
        "dictionary": next(folder.glob("dictionary.*")),
        "mapping": folder / "mapping.csv",
        "values": folder / "values.csv",
        "data": folder / "rows",
        "vocabulary": EXAMPLES / "vocabulary",
        "out": out,
    } | instead
    return CliRunner().invoke(app, ["build", *(f"--{k}={v}" for k, v in options.items())])


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Builds the source in a folder once, and gives the output."""

    @cache
    def once(folder):
        out = tmp_path_factory.mktemp("built") / "out.duckdb"
        done = build(folder, out)
        assert done.exit_code == 0, (done.output, done.exception)
        return out

    return once


def fetch(out, query):
    with duckdb.connect(out, read_only=True) as connection:
        return sorted(" ".join(map(str, row)) for row in connection.sql(query).fetchall())


@pytest.mark.parametrize(("source", "query", "rows"), CASES)
def test_a_table_holds_the_rows_that_were_worked_out(built, source, query, rows):
    found = fetch(built(SOURCES / source), f"SELECT person_source_value, {query}")
    assert found == sorted(line.strip() for line in rows.strip().splitlines())


def test_the_examples_report_shows_its_planted_faults_and_no_value_of_a_row(built):
    report = built(EXAMPLES).with_suffix(".report.html").read_text("utf-8")
    soup = BeautifulSoup(report, "html.parser")
    people, _, _, rejected, _ = (tile.text for tile in soup.select(".tiles b"))
    # 30 February is on a row with three diagnoses, and one prescription has an unknown patient.
    assert (people, rejected) == ("40", "4")
    lost = {field.text for field in soup.select("[aria-labelledby=values] th span")}
    assert lost == {"visit_occurrence_id", "provider_id", "refills"}
    # The sex U is unmapped too, but only one person has it.
    named = {code.text for code in soup.select("[aria-labelledby=codes] li code")}
    assert named == {"R69", "LOCAL1"}
    assert not re.search("MRN0|Example Street|2024-|Doctor|puffs", report)


def test_a_fatal_failure_is_reported_and_leaves_the_earlier_output(tmp_path):
    source, out = SOURCES / "normalised", tmp_path / "cdm.duckdb"
    assert build(source, out).exit_code == 0
    earlier, mapping = out.read_bytes(), tmp_path / "mapping.csv"
    mapping.write_text((source / "mapping.csv").read_text().replace("32817", "12345", 1))
    done = build(source, out, mapping=mapping)
    assert isinstance(done.exception, OmopmapError)
    assert "visit_occurrence.visit_type_concept_id: 3 of 3 rows name a" in str(done.exception)
    assert "This CDM was not kept" in (tmp_path / "cdm.report.html").read_text("utf-8")
    assert out.read_bytes() == earlier


def test_a_file_in_the_reports_place_is_kept_and_nothing_is_built(tmp_path):
    (tmp_path / "cdm.report.html").write_text("mine")
    done = build(SOURCES / "normalised", tmp_path / "cdm.duckdb")
    assert "--report" in str(done.exception)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
