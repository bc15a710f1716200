"""The DAGs on several workers. The tests share one cluster."""

import json

import pytest
from sqlalchemy import NullPool, create_engine, make_url, text

from omopmap.matching.matcher import Matcher
from omopmap.registry.kinds import ModelKind
from omopmap.registry.versions import Registry
from omopmap.service.sources import register
from omopmap.store.drafts import draft_folder, load_draft
from omopmap.store.sources import find_source, get_source
from tests.dags import cluster as clusters
from tests.dags.runs import address, finished, runs, tasks, trigger
from tests.postgres import new_database
from tests.services import eventually
from tests.training.promotion.models import better_challenger, sign_example

pytestmark = pytest.mark.services

PASSWORD = "a password/that@must-not-be-kept"
CHAMPION = {"name_pattern": "omopmap_champion"}
WAITING = text(
    "SELECT count(*) FROM pg_stat_activity "
    "WHERE wait_event = 'advisory' AND datname = current_database()"
)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres_url):
    live = make_url(new_database(postgres_url))
    with create_engine(live, poolclass=NullPool).begin() as connection:
        connection.exec_driver_sql("CREATE TABLE patient (id integer, birth_date date)")
    connection = {"conn_type": "postgres", "host": live.host, "port": live.port}
    connection |= {"login": live.username, "password": PASSWORD, "schema": live.database}
    extra = {"AIRFLOW_CONN_LIVE": json.dumps(connection), "AIRFLOW_VAR_OMOPMAP_CONNECTIONS": "live"}
    with clusters.started(tmp_path_factory.mktemp("cluster"), postgres_url, extra) as cluster:
        yield cluster


def worker_of(cluster, task):
    """The queue of the worker whose own log names the task."""
    return [q for q, worker in cluster.workers.items() if task["id"] in worker.log.read_text()]


def test_a_live_database_is_ingested_and_scored_on_the_cpu_worker(cluster):
    workspace, admin = cluster.workspace, cluster.admin
    assert finished(admin, trigger(admin, "omop_ingest")) == "success"
    eventually(lambda: find_source(workspace, "live").scored_version)
    assert load_draft(workspace, get_source(workspace, "live")).progress.columns == 2
    mapping = eventually(
        lambda: [run for run in runs(admin, "omop_map") if run["run_type"] == "asset_triggered"]
    )
    assert finished(admin, address(mapping[0])) == "success"
    scored = [tasks(admin, address(run))["score"] for run in runs(admin, "omop_map")]
    assert [worker_of(cluster, task) for task in scored if task["state"] == "success"] == [
        ["default"]
    ]
    kept = [file.read_bytes() for file in workspace.settings.home.rglob("*") if file.is_file()]
    assert not any(b"must-not-be-kept" in content for content in kept)
    assert get_source(workspace, "live").locations == ("connection:live",)


def test_a_killed_worker_and_a_repeated_task_leave_one_whole_result(cluster, tmp_path):
    workspace, admin = cluster.workspace, cluster.admin
    (tmp_path / "ward.csv").write_text("table,column\nstay,admitted\nstay,discharged\nstay,ward\n")
    register(workspace, "ward", [tmp_path / "ward.csv"])

    def waiting():
        with workspace.database.read() as connection:
            return connection.scalar(WAITING)

    # The task scores the source, then waits for this lock to commit its work.
    with workspace.database.write("ward"):
        run = trigger(admin, "omop_map")
        eventually(waiting)
        cluster.children.stop(cluster.workers["default"], grace=0)
    source = get_source(workspace, "ward")
    assert (source.scored_version, load_draft(workspace, source)) == (0, None)
    assert not workspace.files.exists(f"{draft_folder(source)}/mapping.csv")

    cluster.start_worker("default")
    assert finished(admin, run) == "success"
    done, run = eventually(lambda: retried(admin))
    first = result(workspace)
    assert (first["source"].version, first["draft"].progress.columns) == (1, 3)

    again = {"dag_run_id": done["dag_run_id"], "task_ids": ["score"], "only_failed": False}
    cleared = admin.post(
        "/api/v2/dags/omop_map/clearTaskInstances", json=again | {"dry_run": False}
    )
    cleared.raise_for_status()
    assert finished(admin, run) == "success"
    assert tasks(admin, run)["score"]["try_number"] > done["try_number"]
    assert result(workspace) == first


def test_training_runs_on_the_gpu_worker_and_a_promotion_starts_rescoring(cluster, tmp_path):
    workspace, admin = cluster.workspace, cluster.admin
    registry = Registry(workspace, ModelKind.MATCHER)
    sign_example(workspace)
    run = trigger(admin, "omop_train")
    assert finished(admin, run) == "success"
    placed = {name: worker_of(cluster, tasks(admin, run)[name]) for name in ("train", "gate")}
    assert placed == {"train": ["gpu"], "gate": ["default"]}
    assert registry.get(2).tags["state"] == "refused"
    assert admin.get("/api/v2/assets/events", params=CHAMPION).json()["total_entries"] == 0

    better = better_challenger(workspace, tmp_path)
    assert finished(admin, trigger(admin, "omop_train")) == "success"
    assert (registry.get("champion").number, registry.get(better).tags["by"]) == (better, "gate")
    (event,) = admin.get("/api/v2/assets/events", params=CHAMPION).json()["asset_events"]
    assert event["source_task_id"] == "gate"
    eventually(lambda: get_source(workspace, "example").model == Matcher().version)


def retried(admin):
    for run in map(address, runs(admin, "omop_map")):
        task = tasks(admin, run).get("score")
        if task and task["try_number"] > 1 and task["state"] == "success":
            return task, run
    return None


def result(workspace):
    source = get_source(workspace, "ward")
    folder = workspace.settings.home / "files" / source.folder
    files = {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}
    return {"source": source, "draft": load_draft(workspace, source), "files": files}
