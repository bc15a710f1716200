"""`omopmap dag` runs the real DAGs with no service. The tests share one workspace."""

import csv
import json
import re
import subprocess
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine, make_url

from omopmap.registry.kinds import ModelKind
from omopmap.registry.versions import Registry
from omopmap.settings import load_settings
from omopmap.store.drafts import load_progress
from omopmap.store.ingested import labelled_names
from omopmap.store.sources import get_source, list_sources
from omopmap.store.workspace import open_workspace
from tests.postgres import new_database
from tests.services import OMOPMAP, environment
from tests.workspaces import Desk

pytestmark = pytest.mark.services

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("once") / "données 100%"


def run(home, *command, **variables):
    variables = environment(home) | variables
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


def test_make_run_maps_and_builds_the_example(home, tmp_path):
    places = f"BIN={OMOPMAP.parent}", f"OUT={tmp_path}"
    done = run(home, "make", "run", *places, "--old-file=.venv/installed")
    assert done.returncode == 0, done.stderr
    assert "example: 68 columns" in done.stdout
    mapping, report, built = map(Path, re.findall(r"(?:Mapping|Report): +(.*)", done.stdout))
    rows = list(csv.DictReader(mapping.read_text("utf-8-sig").splitlines()))
    assert "person_id" in {row["target_column"] for row in rows}
    assert {row["status"] for row in rows} <= {"proposed", "auto"}
    assert "<html" in report.read_text("utf-8")
    assert (tmp_path / "example.duckdb").exists()
    assert "Every fatal check passed" in built.read_text("utf-8")
    assert not get_source(open_workspace(load_settings(home)), "example").trains


def test_one_command_takes_omap_from_ingest_through_training_to_drafts(home, data):
    dags = "omop_ingest", "omop_train", "omop_map"
    done = run(home, OMOPMAP, "dag", *dags, "--inbox", data / "omap", OMOPMAP_DATA=str(data))
    assert done.returncode == 0, done.stdout + done.stderr
    workspace = open_workspace(load_settings(home))
    drafted = {s.name: load_progress(workspace, s).columns for s in list_sources(workspace)}
    wanted = {"omop_mimic_data": 240, "omop_synthea_data": 111, "omop_cms_data": 96}
    assert wanted.items() <= drafted.items()
    assert labelled_names(workspace) == ["omap_cms", "omap_mimic", "omap_synthea"]
    champion, challenger = Registry(workspace, ModelKind.MATCHER).versions()
    assert (champion.aliases, challenger.tags["state"]) == (("champion",), "refused")


def test_a_release_is_built_into_an_airflow_connection(home, tmp_path, postgres_url):
    desk = Desk(open_workspace(load_settings(home))).load()
    desk.decide("patient.id", "person.person_id")
    desk.decide("patient.born", "person.birth_datetime")
    desk.sign()
    (tmp_path / "patient.csv").write_text("id,born,sex\n1,1980-01-02,F\n")
    url = make_url(new_database(postgres_url)).set(password="Zq7Marker/1")
    given = {"data": str(tmp_path), "out_connection": "cdm", "report": f"{tmp_path}/report.html"}
    done = run(
        *(home, OMOPMAP, "dag", "omop_build"),
        AIRFLOW_VAR_OMOPMAP_BUILDS=json.dumps({"clinic": given}),
        AIRFLOW_CONN_CDM=url.set(drivername="postgres").render_as_string(hide_password=False),
        OMOPMAP_VOCABULARY=str(ROOT / "examples" / "vocabulary"),
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "clinic: release 1 is built in the connection cdm" in done.stdout
    with create_engine(url, poolclass=NullPool).connect() as connection:
        assert connection.exec_driver_sql("SELECT year_of_birth FROM cdm.person").all() == [(1980,)]
    assert not any(b"Zq7Marker" in path.read_bytes() for path in home.rglob("*") if path.is_file())
