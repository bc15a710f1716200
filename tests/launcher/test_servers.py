import socket
import subprocess

import httpx
import psutil
import pytest

from omopmap.errors import OmopmapError
from omopmap.launcher.home import environment
from omopmap.launcher.servers import serving
from omopmap.settings import load_settings
from tests.services import eventually, free_port


def descendants(service):
    return psutil.Process(service.process.pid).children(recursive=True)


def test_a_port_in_use_is_refused_before_anything_starts(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        servers = serving(load_settings(tmp_path), free_port(), other.getsockname()[1])
        with pytest.raises(OmopmapError, match=r"in use.*--mlflow-port"), servers:
            pass
    assert not list(tmp_path.iterdir())


def test_an_airflow_that_the_user_already_has_is_left_alone(tmp_path, monkeypatch):
    for name in ("AIRFLOW_HOME", "AIRFLOW_CONFIG", "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"):
        monkeypatch.setenv(name, "the site's own")
    assert "the site's own" not in environment(load_settings(tmp_path), tmp_path).values()


@pytest.mark.services
def test_up_says_where_to_log_in_and_listens_on_loopback_alone(service):
    for shown in (f"{service.url}/review/", service.mlflow_url, "steward1", "passwords.json"):
        assert shown in service.printed
    assert httpx.get(service.mlflow_url, trust_env=False).is_success
    family = {process.pid for process in descendants(service)}
    listening = {
        f"http://{socket.laddr.ip}:{socket.laddr.port}"
        for socket in psutil.net_connections()
        if socket.pid in family and socket.status == psutil.CONN_LISTEN
    }
    assert listening == {service.url, service.mlflow_url}
    home = service.workspace.settings.home
    assert not any(folder.stat().st_mode & 0o077 for folder in (home / "airflow").iterdir())


@pytest.mark.services
def test_a_steward_can_only_look_at_airflow(service):
    steward = service.login("steward1")
    eventually(lambda: steward.get("/api/v2/dags/omop_train").is_success)
    answers = [
        steward.post("/api/v2/dags/omop_train/dagRuns", json={"logical_date": None}),
        steward.patch("/api/v2/dags/omop_train", json={"is_paused": True}),
        steward.post("/api/v2/assets/events", json={"asset_id": 1}),
        steward.get("/api/v2/connections"),
        steward.get("/api/v2/variables"),
        steward.get("/api/v2/config"),
    ]
    assert {answer.status_code for answer in answers} == {403}


@pytest.mark.services
def test_a_second_up_in_one_workspace_is_refused(service):
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        service.omopmap("up", "--port", str(free_port()), "--no-mlflow")
    assert refusal.value.returncode == 2


@pytest.mark.services
def test_sigterm_stops_every_child(service_to_stop):
    children = descendants(service_to_stop)
    assert len(children) >= 5
    service_to_stop.process.terminate()
    assert service_to_stop.process.wait() == 0
    assert not [c for c in children if c.is_running() and c.status() != psutil.STATUS_ZOMBIE]
