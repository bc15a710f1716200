"""Where a build reads and writes, and what it refuses."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
import zipfile
from dataclasses import replace

import duckdb
import pandas
import pytest

from omopmap.errors import OmopmapError
from omopmap.schema.mapping import Status
from omopmap.service.building import build_cdm
from omopmap.service.export_files import Exportable
from tests.building.clinic import clinic
from tests.building.harness import PEOPLE, PERSON, TWO_PEOPLE, Case, arrows, connect, constant
from tests.conftest import ROOT
from tests.postgres import new_database

WHO = "SELECT person_id, person_source_value FROM person ORDER BY 1"


def people(rows=TWO_PEOPLE, *more):
    return Case([PEOPLE], [*PERSON, *more], people=rows)


@pytest.fixture(params=["duckdb", pytest.param("postgres", marks=pytest.mark.services)])
def out(request, tmp_path):
    if request.param == "duckdb":
        return tmp_path / "out" / "result.duckdb"
    return new_database(request.getfixturevalue("postgres_url"))


@pytest.mark.services
def test_postgresql_gives_the_same_rows_and_counts_and_serves_as_data(tmp_path, postgres_url):
    case, url = clinic(), new_database(postgres_url)
    here = case.build(tmp_path)
    case.load(source := new_database(postgres_url))
    there = case.build(tmp_path, url, data=source)
    assert there.tables() == here.tables()
    for counts in ("rows", "links", "values", "codes", "tables"):
        assert getattr(there.result, counts) == getattr(here.result, counts)


def test_ids_last_are_never_reused_and_a_failed_build_changes_nothing(tmp_path, out):
    people().build(tmp_path, out)
    assert people("b,M,1990-01-01\n0,F,1980-01-01").build(tmp_path, out)(WHO) == [
        (2, "b"),
        (3, "0"),
    ]
    with pytest.raises(OmopmapError, match="fatal"):
        people("x,F,1980-01-01", *constant("person.race_concept_id", 99)).build(tmp_path, out)
    with connect(out) as connection:
        assert connection.execute("SELECT count(*) FROM cdm.person").fetchall() == [(2,)]
    assert people("a,F,1980-01-01\ny,F,1980-01-01").build(tmp_path, out)(WHO) == [
        (1, "a"),
        (4, "y"),
    ]


def test_what_others_made_is_replaced_only_by_force(tmp_path, out):
    (tmp_path / "out").mkdir()
    with connect(out) as connection:
        connection.execute("CREATE SCHEMA cdm; CREATE TABLE cdm.person (mine int)")
    with pytest.raises(OmopmapError, match="omopmap did not build it"):
        people().build(tmp_path, out)
    people().build(tmp_path, out, force=True)
    for change, said in [
        ("DELETE FROM cdm.person", "cdm.person was changed"),
        ("CREATE TABLE cdm.a_study (x int)", "cdm.a_study was added"),
    ]:
        with connect(out) as connection:
            connection.execute(change)
        with pytest.raises(OmopmapError, match=said):
            people().build(tmp_path, out)


@pytest.mark.parametrize(
    ("name", "said"), [("notes.txt", "no DuckDB file"), ("rows/people.csv", "one of the inputs")]
)
def test_another_file_is_not_replaced(tmp_path, name, said):
    people().write(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    before = (tmp_path / name).read_bytes()
    with pytest.raises(OmopmapError, match=said):
        people().build(tmp_path, tmp_path / name)
    assert (tmp_path / name).read_bytes() == before


def test_a_killed_build_leaves_the_earlier_output_and_nothing_else(tmp_path):
    out = people().build(tmp_path, tmp_path / "out" / "cdm.duckdb").out
    before = {path.name: path.read_bytes() for path in out.parent.iterdir()}
    code = (
        "import os, sys; from pathlib import Path; from tests.building.test_outputs import people\n"
        "from omopmap.building.duckdb_file import DuckdbFile\n"
        "DuckdbFile.record_contents = lambda *_: os.kill(os.getpid(), 9)\n"
        "people('c,F,2000-01-01').build(Path(sys.argv[1]), Path(sys.argv[2]))"
    )
    done = subprocess.run([sys.executable, "-c", code, tmp_path, out], cwd=ROOT)
    assert done.returncode == -signal.SIGKILL
    deadline = time.monotonic() + 10
    while len(os.listdir(out.parent)) > len(before) and time.monotonic() < deadline:  # noqa: PTH208
        time.sleep(0.02)
    assert {path.name: path.read_bytes() for path in out.parent.iterdir()} == before


def test_parquet_sqlite_a_spreadsheets_csv_and_a_zipped_vocabulary_are_read(tmp_path):
    mapping = Exportable(people().spec, "the case")
    with zipfile.ZipFile(zipped := people().write(tmp_path) / "athena.zip", "w") as archive:
        archive.write(tmp_path / "vocabulary/CONCEPT.csv", "download/CONCEPT.csv")
    for name in ("a [1]", "b"):
        (tmp_path / name).mkdir()
    duckdb.sql("SELECT 7.0::DOUBLE AS ID, 'F' AS sex, DATE '1980-02-29' AS born").write_parquet(
        str(tmp_path / "a [1]" / "People.parquet")
    )
    (tmp_path / "b/PEOPLE.CSV").write_bytes(
        b'\xef\xbb\xbfBorn;"Sex";id;x\r\n1980-02-29; F ;7;"a\r\nb"\r\n'
    )
    with sqlite3.connect(tmp_path / "c.db") as connection:
        connection.execute("CREATE TABLE People AS SELECT 7 id, 'F' sex, '1980-02-29' born")
    for data in (tmp_path / "a [1]", tmp_path / "b", f"sqlite:///{tmp_path}/c.db"):
        build_cdm(mapping, data, out := tmp_path / "built.duckdb", vocabulary=zipped)
        with connect(out) as connection:
            query = "SELECT person_source_value, gender_concept_id, day_of_birth FROM cdm.person"
            assert connection.execute(query).fetchall() == [("7", 8532, 29)]


def test_lines_that_cannot_be_read_are_counted(tmp_path):
    rows = people().write(tmp_path) / "rows"
    with (rows / "people.csv").open("ab") as file:
        file.write(b"c,F\r\nd,F,1980-01-01,more\r\nf,F,1980-01-01\r\n")
    count = people().build(tmp_path, data=rows).count("people", "person")
    assert (count.read, count.loaded, list(count.rejected.values())) == (5, 3, [1, 1])


def test_a_missing_column_is_named_and_no_cell_is_quoted(tmp_path):
    case = people()
    case.rows["people"] = [["Ann Secret", "F", "born"]]
    with pytest.raises(OmopmapError, match="lacks the columns") as refused:
        case.build(tmp_path)
    assert "Secret" not in str(refused.value)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["rows", "vocabulary"]


def test_guesses_are_used_only_when_asked_for_and_obstacles_are_refused(tmp_path):
    case = people(
        TWO_PEOPLE,
        *arrows("people", "person", race_source_value=("sex", {"status": Status.PROPOSED})),
    )
    query = "SELECT count(race_source_value) FROM person"
    assert [case.build(tmp_path, guesses=own)(query) for own in (False, True)] == [[(0,)], [(2,)]]
    case.spec = replace(case.spec, pairs=PERSON[:1])
    with pytest.raises(OmopmapError, match="people -> person: Nothing feeds year_of_birth"):
        case.build(tmp_path)


def test_an_open_quotation_mark_does_not_swallow_rows_unnoticed(tmp_path):
    rows = people().write(tmp_path) / "rows"
    (rows / "people.csv").write_text('id,sex,born\na,F,1980\nb,"F,1980\nc,F,1980\n')
    with pytest.raises(OmopmapError, match="row 3: A quotation mark is not closed"):
        people().build(tmp_path, data=rows)


def test_a_file_in_another_encoding_is_refused_and_loses_no_person(tmp_path):
    rows = people().write(tmp_path) / "rows"
    (rows / "people.csv").write_text("id,sex,born\na,F,19800101\nZoë,F,19800101\n", "latin-1")
    with pytest.raises(OmopmapError, match="row 3: It is not UTF-8 text"):
        people().build(tmp_path, data=rows)


@pytest.mark.parametrize("zone", ["America/New_York", "-05:00", "+13:00", None])
def test_a_time_in_parquet_stays_that_of_its_own_zone(tmp_path, zone):
    (people().write(tmp_path) / "zoned").mkdir()
    born = pandas.Timestamp("1980-05-01 23:30", tz=zone)
    pandas.DataFrame([{"id": 1, "sex": "F", "born": born}]).to_parquet(
        tmp_path / "zoned/people.parquet"
    )
    built = people().build(tmp_path, data=tmp_path / "zoned")
    assert built("SELECT birth_datetime FROM person") == [("1980-05-01 23:30:00",)]


def test_a_cdm_of_no_people_does_not_replace_the_earlier_one(tmp_path):
    earlier = people().build(tmp_path)
    with pytest.raises(OmopmapError, match="person: it has no rows"):
        people("").build(tmp_path)
    assert earlier(WHO) == [(1, "a"), (2, "b")]
    assert "This CDM was not kept" in (tmp_path / "cdm.report.html").read_text("utf-8")


def test_a_concept_that_the_vocabulary_lacks_is_named_with_its_rule(tmp_path):
    pairs = [*PERSON, *constant("person.race_concept_id", 85277)]
    case = Case([PEOPLE], pairs, {("people", "sex"): {"F": (77,)}}, people=TWO_PEOPLE)
    with pytest.raises(OmopmapError) as refused:
        case.build(tmp_path)
    assert "concept 85277, named by the constant for race_concept_id" in str(refused.value)
    assert "concept 77, named by the value map of people.sex" in str(refused.value)


def test_a_vocabulary_that_is_cut_short_is_refused_and_one_that_lacks_a_file_is_noted(tmp_path):
    concepts = people().write(tmp_path) / "vocabulary/CONCEPT.csv"
    concepts.write_text("".join(concepts.read_text().splitlines(keepends=True)[:10]))
    with pytest.raises(OmopmapError, match=r"CONCEPT\.csv: It is cut short"):
        people().build(tmp_path, data=tmp_path / "rows")
    (people().write(tmp_path) / "vocabulary/CONCEPT_RELATIONSHIP.csv").unlink()
    built = people().build(tmp_path, data=tmp_path / "rows")
    assert any("no CONCEPT_RELATIONSHIP.csv" in note for note in built.result.notes)


def test_a_vocabulary_with_no_concept_0_is_given_it(tmp_path):
    concepts = people().write(tmp_path) / "vocabulary/CONCEPT.csv"
    header, _, *others = concepts.read_text().splitlines()
    concepts.write_text("\n".join([header, *others]))
    built = people().build(tmp_path, data=tmp_path / "rows")
    named = "SELECT concept_name FROM person JOIN concept ON concept_id = race_concept_id"
    assert built(named) == [("No matching concept",)] * 2


@pytest.mark.parametrize("above", ["sep=;\n", "Patients, by sex\n\nExported;2030-01-01\n"])
def test_lines_above_the_header_are_passed_over(tmp_path, above):
    rows = people().write(tmp_path) / "rows"
    (rows / "people.csv").write_text(f"{above}ID;Sex;Born\na;F;19800101\nb;M;19800101\n")
    built = people().build(tmp_path, data=rows)
    assert (built(WHO), built.count("people", "person").read) == ([(1, "a"), (2, "b")], 2)


def test_dates_in_another_order_are_named_as_the_cause(tmp_path):
    with pytest.raises(OmopmapError, match=r"(?s)is not a year.*not written year first"):
        people("a,F,01/02/1980").build(tmp_path)
