"""`omopmap up`, started once for all the tests that need a real Airflow."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from omopmap.launcher.servers import users_of
from omopmap.schema.roles import Role
from omopmap.settings import load_settings
from omopmap.store.workspace import Workspace, open_workspace

OMOPMAP = Path(sys.executable).with_name("omopmap")
USERS = {
    "viewer": Role.VIEWER,
    "steward1": Role.STEWARD,
    "steward2": Role.STEWARD,
    "lead": Role.LEAD,
    "admin": Role.ADMIN,
}
QUICK = {
    "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.5",
    "OMOPMAP_TRAINING_STEPS": "1",
    "OMOPMAP_TRAINING_ROWS": "16",
    "OMOPMAP_TRAINING_RATE": "0",  # The challenger is then surely no better, and quick to measure.
}
RUINOUS_TRAINING = {"OMOPMAP_TRAINING_RATE": "1", "OMOPMAP_TRAINING_STEPS": "2"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def eventually(probe, seconds=400):
    """The first true result of `probe`."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"{probe} stayed false"
        time.sleep(0.5)
    return result


def environment(home):
    """The variables of a command that works in the workspace `home`, and no other."""
    outside = {name: value for name, value in os.environ.items() if not name.startswith("OMOPMAP_")}
    return outside | QUICK | {"OMOPMAP_HOME": str(home)}


def login(url, name, password, **options):
    """A client of Airflow's API."""
    client = httpx.Client(base_url=url, trust_env=False, timeout=60, **options)
    answer = client.post("/auth/token", json={"username": name, "password": password})
    client.headers["Authorization"] = f"Bearer {answer.raise_for_status().json()['access_token']}"
    return client


@dataclass(frozen=True)
class Service:
    url: str
    mlflow_url: str
    passwords: dict[str, str]
    workspace: Workspace
    process: subprocess.Popen
    printed: str

    def login(self, name):
        return login(self.url, name, self.passwords[name])

    def omopmap(self, *arguments):
        """Run a command in the service's workspace; returns what it printed."""
        variables = environment(self.workspace.settings.home)
        return subprocess.check_output([OMOPMAP, *arguments], env=variables, text=True)


@contextmanager
def started(home):
    settings = load_settings(home)
    passwords = {name: users_of(settings).add(name, role) for name, role in USERS.items()}
    ports = free_port(), free_port()
    command = [OMOPMAP, "up", "--port", str(ports[0]), "--mlflow-port", str(ports[1])]
    variables = environment(home) | RUINOUS_TRAINING
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as up:
        try:
            printed = ""
            while "Ctrl-C" not in printed:
                line = up.stdout.readline()
                assert line, "`omopmap up` ended"
                printed += line
            urls = (f"http://127.0.0.1:{port}" for port in ports)
            yield Service(*urls, passwords, open_workspace(settings), up, printed)
        finally:
            up.terminate()
            up.communicate()


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with started(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture
def service_to_stop(service):
    return service


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Give the service's tests to one worker, and each other file to any.

    They take longest, so they start first. The last of them stops the service.
    """

    def place(item):
        return {1: 0, 2: 1, 0: 2}[len({"service", "service_to_stop"} & set(item.fixturenames))]

    items.sort(key=place)
    for item in items:
        item.add_marker(pytest.mark.xdist_group("service" if place(item) < 2 else item.path.stem))
