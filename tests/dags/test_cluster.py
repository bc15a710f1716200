"""The deployment on several machines: its DAGs, proxy and logins. The tests share one cluster."""

import json
import re

import fsspec
import httpx
import pytest
from playwright.sync_api import expect
from sqlalchemy import NullPool, create_engine, make_url, text

from omopmap.matching.matcher import Matcher
from omopmap.registry.kinds import ModelKind
from omopmap.registry.versions import Registry
from omopmap.service.sources import register
from omopmap.store.drafts import draft_folder, load_draft
from omopmap.store.releases import list_releases, load_release
from omopmap.store.sources import find_source, get_source
from omopmap_review.web.upload_forms import BODY_BYTES
from tests.app import stewarding
from tests.app.chromium import chromium, send
from tests.conftest import ROOT
from tests.dags import cluster as clusters
from tests.dags.runs import address, finished, runs, tasks, trigger
from tests.postgres import new_database
from tests.services import eventually, login
from tests.training.promotion.models import better_challenger, sign_example

pytestmark = pytest.mark.services

PASSWORD = "a password/that@must-not-be-kept"
TEAM = {"steward1": ("Viewer", "Steward"), "steward2": ("Viewer", "Steward"), "lead": ("User",)}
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
    assert registry.get(better).location.startswith("s3://")
    (event,) = admin.get("/api/v2/assets/events", params=CHAMPION).json()["asset_events"]
    assert event["source_task_id"] == "gate"
    eventually(lambda: get_source(workspace, "example").model == Matcher().version)


def test_the_health_check_fails_where_the_workers_would(cluster):
    _, *check = cluster.services["api-server"]["healthcheck"]["test"]
    assert cluster.run(check) == 0
    assert cluster.run(check, AIRFLOW__API__BASE_URL="https://omop.example.org") == 1


def test_the_proxy_keeps_the_login_on_https_and_the_workers_api_to_itself(cluster):
    with httpx.Client(verify=cluster.tls, trust_env=False, timeout=60) as anonymous:
        page = {"headers": {"Accept": "text/html"}, "follow_redirects": True}
        form = anonymous.get(f"{cluster.url}/review/", **page)
        assert all(str(step.url).startswith(cluster.url) for step in (*form.history, form))
        assert [(each.name, each.secure) for each in anonymous.cookies.jar] == [("session", True)]
        assert anonymous.get(f"{cluster.url}/execution/health").status_code == 404

    # In a container, the proxy's requests do not come from 127.0.0.1.
    gateway = httpx.HTTPTransport(local_address="127.0.0.2")
    headers = {"X-Forwarded-Proto": "https"}
    with httpx.Client(transport=gateway, headers=headers, timeout=60) as proxy:
        answer = proxy.get(cluster.variables["API_SERVER"] + "/omopmap/api/v2/auth/logout")
        assert "Secure" in answer.headers["Set-Cookie"]


def test_the_largest_upload_passes_the_proxy_and_is_never_on_its_disk(cluster):
    spool = cluster.workspace.settings.home / "nginx" / "body"
    before = spool.stat().st_mtime_ns
    files = {"dictionary": ("ward.csv", b"table,column\nstay,admitted\n")}
    files["padding"] = "padding", bytes(BODY_BYTES - 1000)
    answer = cluster.admin.post("/review/upload", files=files)
    assert (answer.status_code, "ward.csv" in answer.text) == (200, True)
    assert spool.stat().st_mtime_ns == before


@pytest.fixture(scope="module")
def team(cluster):
    """A page for each of the team, who followed a link to the app and logged in."""
    home = f"{cluster.url}/review/"
    with chromium() as browser:
        yield {
            name: stewarding.log_in(
                stewarding.visit(browser, home), name, cluster.add_user(name, *roles), home
            )
            for name, roles in TEAM.items()
        }


@pytest.fixture(scope="module")
def source(cluster):
    """The address of the example's pages, once a Celery task has scored it."""
    register(cluster.workspace, "shared", [ROOT / "examples" / "dictionary.csv"])
    trigger(cluster.admin, "omop_map")
    eventually(lambda: get_source(cluster.workspace, "shared").scored_version)
    return f"{cluster.url}/review/sources/shared/"


def test_every_cookie_is_secure_and_everyone_may_see_the_review_menu_entry(cluster, team):
    for page in team.values():
        cookies = {(each["name"], each["secure"], each["path"]) for each in page.context.cookies()}
        assert cookies == {("_token", True, "/omopmap/"), ("session", True, "/omopmap/")}
        assert "omopmap_review" in page.request.get(f"{cluster.url}/api/v2/plugins").text()


def test_a_lapsed_login_leads_to_the_login_and_back_with_what_was_typed(team, source):
    page = team["steward1"]
    page.goto(source + "columns/1")
    stewarding.note_box(page).fill("Typed with care.")
    page.context.clear_cookies()
    page.keyboard.press("Control+Enter")
    page.get_by_role("link", name="Log in again").focus()
    send(page, "Enter")
    stewarding.log_in(page, "steward1", "steward1!", source + "columns/1")
    expect(stewarding.note_box(page)).to_have_value("Typed with care.")


def test_two_stewards_review_at_once_and_a_lead_settles_their_dispute_and_signs(
    cluster, team, source
):
    one, two, lead = team.values()
    for page in (one, two):
        page.goto(source + "next")
    assert one.inner_text("h1") != two.inner_text("h1")

    # Both open patients.pat_id, and they disagree.
    for page in (one, two):
        page.goto(source + "columns/0")
    stewarding.map_to(one, "person.person_id")
    stewarding.map_to_nothing(two)
    assert not all(stewarding.answer_at_once((one, two)) for _ in range(100))
    for page in (one, two):
        assert "Nothing left to review" in page.inner_text("body")
    send(one, "g", "p")
    assert "0 open" in one.inner_text(".figures")

    # The lead goes to Airflow, and works inside its page.
    lead.get_by_role("link", name="Airflow", exact=True).click()
    lead.get_by_role("link", name="Review", exact=True).click()
    frame = lead.wait_for_selector("iframe").content_frame()
    frame.get_by_role("link", name="shared", exact=True).focus()
    send(frame, "Enter")
    assert not frame.get_by_role("link", name="Log out").count()
    stewarding.settle_and_sign(frame)
    assert frame.inner_text("h1") == "Release 1"
    with lead.expect_download() as download:
        frame.get_by_role("button", name="Mapping as CSV").click()
    assert "patients,pat_id,person,person_id" in download.value.path().read_text("utf-8")

    signed = get_source(cluster.workspace, "shared")
    (manifest,) = list_releases(cluster.workspace, signed)
    assert (manifest.signed_by, manifest.progress.open) == ("lead", 0)
    pairs = load_release(cluster.workspace, signed).pairs
    assert {pair.decided_by for pair in pairs if pair.source == ("patients", "pat_id")} == {"lead"}
    assert {"steward1", "steward2"} <= {pair.decided_by.partition(" ")[0] for pair in pairs}
    assert {pair.status for pair in pairs} <= {"reviewed", "auto"}
    assert len({pair.source for pair in pairs}) == manifest.progress.columns


def test_logging_out_ends_both_of_fabs_logins(cluster, team):
    page = team["steward2"]
    page.goto(f"{cluster.url}/review/")
    page.get_by_role("link", name="Log out").click()
    page.wait_for_selector("[name=password]")
    page.goto(f"{cluster.url}/review/")
    expect(page).to_have_url(re.compile(f"{cluster.url}/auth/login"))


def test_a_removed_user_is_out_within_seconds(cluster):
    user = login(cluster.url, "leaver", cluster.add_user("leaver", "Viewer"), verify=cluster.tls)
    assert user.get("/review/").status_code == 200
    cluster.admin.delete("/auth/fab/v1/users/leaver").raise_for_status()
    eventually(lambda: user.get("/review/").status_code == 401, 10)


def retried(admin):
    for run in map(address, runs(admin, "omop_map")):
        task = tasks(admin, run).get("score")
        if task and task["try_number"] > 1 and task["state"] == "success":
            return task, run
    return None


def result(workspace):
    source = get_source(workspace, "ward")
    s3, folder = fsspec.url_to_fs(workspace.files.locate(source.folder), skip_instance_cache=True)
    files = s3.cat(s3.find(folder))
    assert len(files) > 3
    return {"source": source, "draft": load_draft(workspace, source), "files": files}
