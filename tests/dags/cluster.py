"""The deployment of docker/, as plain processes on loopback.

Its commands and settings are the Compose file's, behind the manual's nginx, with files on S3.
"""

import json
import os
import shutil
import ssl
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from omopmap.launcher.home import environment
from omopmap.launcher.processes import Children
from omopmap.launcher.servers import await_answer
from omopmap.store.workspace import Workspace
from tests.compose import DOCKER, after_entrypoint, compose_config, make_secrets
from tests.nginx import PREFIX, nginx
from tests.postgres import new_database
from tests.s3 import BUCKET, s3_server
from tests.services import QUICK, free_port, login
from tests.workspaces import new_workspace

_WORKERS = {"default": "cpu-worker", "gpu": "gpu-worker"}
_BRISK = QUICK | {
    "AIRFLOW__CELERY__SYNC_PARALLELISM": "1",
    "AIRFLOW__CELERY__OPERATION_TIMEOUT": "30",
    "AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL": "2",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "15",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "1",
}


@dataclass
class Cluster:
    url: str
    tls: ssl.SSLContext
    workspace: Workspace
    children: Children
    services: dict
    variables: dict
    admin: object = None
    workers: dict = field(default_factory=dict)

    def run(self, command, **variables):
        """Run one of the Compose file's commands to its end. Returns its exit status."""
        unescaped = [word.replace("$$", "$") for word in command]
        return subprocess.run(unescaped, env=self.variables | variables).returncode

    def start(self, service, *options):
        return self.children.start(service, [*self.services[service]["command"], *options])

    def start_worker(self, queue):
        pid = str(self.workspace.settings.home / f"{queue}-{free_port()}.pid")
        options = ["--concurrency", "1", "--celery-hostname", f"{queue}@test", "--pid", pid]
        self.workers[queue] = self.start(_WORKERS[queue], *options)

    def add_user(self, name, *roles):
        """Make a FAB user. Returns their password."""
        user = {"username": name, "first_name": "A", "last_name": "User", "password": f"{name}!"}
        user |= {"email": f"{name}@example.invalid", "roles": [{"name": role} for role in roles]}
        self.admin.post("/auth/fab/v1/users", json=user).raise_for_status()
        return user["password"]


@contextmanager
def redis_server(folder):
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server on PATH")
    port = str(free_port())
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            yield f"redis://127.0.0.1:{port}/0"
        finally:
            server.terminate()


@contextmanager
def started(home, postgres_url, extra):
    """There is no triggerer, so only tasks and the test start DAG runs."""
    public, port = free_port(), free_port()
    url, files = f"https://127.0.0.1:{public}{PREFIX}", f"s3://{BUCKET}/cluster"
    with ExitStack() as stack:
        tls = stack.enter_context(nginx(home / "nginx", public, port))
        (home / "s3").mkdir()
        chosen = stack.enter_context(s3_server(home / "s3"))
        services = _services(home, chosen | {"BASE_URL": url, "OMOPMAP_FILES_URL": files})
        own = {"inbox": home / "inbox", "mlflow_url": new_database(postgres_url)}
        workspace = new_workspace(home, new_database(postgres_url), files_url=files, **own)
        broker = stack.enter_context(redis_server(home))
        shipped = {k: v for k, v in services["migrate"]["environment"].items() if v is not None}
        addresses = _addresses(workspace.settings, new_database(postgres_url), broker, port)
        variables = after_entrypoint(_image(workspace) | shipped | addresses | _BRISK | extra)
        children = stack.enter_context(Children(variables, home / "logs"))

        cluster = Cluster(url, tls, workspace, children, services, variables)
        assert not cluster.run(services["migrate"]["command"])
        for name in ("api-server", "dag-processor"):
            cluster.start(name)
        for queue in _WORKERS:
            cluster.start_worker(queue)
        await_answer(children, f"http://127.0.0.1:{port}/api/v2/monitor/health")
        cluster.start("scheduler")
        cluster.admin = login(url, "admin", variables["ADMIN_PASSWORD"], verify=tls)
        yield cluster
        children.stop(*cluster.workers.values(), grace=0)  # They are slow to end politely.


def _services(folder, chosen):
    dotenv = make_secrets() + "".join(f"{name}={value}\n" for name, value in chosen.items())
    return json.loads(compose_config(folder, dotenv).stdout)["services"]


def _image(workspace):
    """What the image gives: the programs, their folders, and no way to S3."""
    local = environment(workspace.settings, workspace.settings.home / "airflow")
    unset = ("OMOPMAP_", "AWS_ACCESS", "AWS_SECRET", "AWS_ENDPOINT", "AIRFLOW__DATABASE__")
    return {name: value for name, value in local.items() if not name.startswith(unset)} | {
        "PATH": os.pathsep.join([str(DOCKER), str(Path(sys.executable).parent), local["PATH"]]),
        "OMOPMAP_HOME": str(workspace.settings.home),
    }


def _addresses(settings, database, broker, port):
    """Loopback, in place of the containers' names."""
    return {
        "API_SERVER": f"http://127.0.0.1:{port}",
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__CELERY__BROKER_URL": broker,
        "AIRFLOW__CELERY__RESULT_BACKEND": f"db+{database}",
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": database,
        "OMOPMAP_DATABASE_URL": settings.database_url,
        "OMOPMAP_MLFLOW_URL": settings.mlflow_url,
    }
