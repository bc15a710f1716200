"""Airflow on CeleryExecutor, with PostgreSQL, Redis and two workers, all on loopback."""

import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest

from omopmap.launcher.home import environment
from omopmap.launcher.processes import Children
from omopmap.launcher.servers import COMPONENTS, api_environment, await_answer, users_of
from omopmap.schema.roles import Role
from omopmap.store.workspace import Workspace
from tests.postgres import new_database
from tests.services import QUICK, free_port, login
from tests.workspaces import new_workspace


@dataclass
class Cluster:
    workspace: Workspace
    children: Children
    admin: object = None
    workers: dict = field(default_factory=dict)

    def start_worker(self, queue):
        options = ["--queues", queue, "--concurrency", "1", "--celery-hostname", f"{queue}@test"]
        pid = str(self.workspace.settings.home / f"{queue}-{free_port()}.pid")
        command = ["airflow", "celery", "worker", *options, "--skip-serve-logs", "--pid", pid]
        self.workers[queue] = self.children.start(queue, command)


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
    own = {"inbox": home / "inbox", "mlflow_url": new_database(postgres_url)}
    workspace = new_workspace(home, new_database(postgres_url), **own)
    users, port, database = users_of(workspace.settings), free_port(), new_database(postgres_url)
    password = users.add("admin", Role.ADMIN)
    with redis_server(home) as broker:
        local = environment(workspace.settings, home / "airflow")
        variables = {
            **{name: value for name, value in local.items() if not name.startswith("OMOPMAP_")},
            **users.environment(),
            **api_environment(port),
            **QUICK,
            "OMOPMAP_HOME": str(home),
            "OMOPMAP_DATABASE_URL": workspace.settings.database_url,
            "OMOPMAP_MLFLOW_URL": workspace.settings.mlflow_url,
            "OMOPMAP_FILES_URL": (home / "files").as_uri(),
            "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": database,
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN_ASYNC": database,
            "AIRFLOW__CELERY__RESULT_BACKEND": f"db+{database}",
            "AIRFLOW__CELERY__BROKER_URL": broker,
            "AIRFLOW__CELERY__SYNC_PARALLELISM": "1",
            "AIRFLOW__CELERY__OPERATION_TIMEOUT": "30",
            "AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL": "2",
            "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "15",
            "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "1",
            **extra,
        }
        with Children(variables, home / "logs") as children:
            assert not children.run("migrate", ["airflow", "db", "migrate"]).process.returncode
            cluster = Cluster(workspace, children)
            for name in ("api-server", "dag-processor"):
                children.start(name, COMPONENTS[name])
            for queue in ("default", "gpu"):
                cluster.start_worker(queue)
            await_answer(children, f"http://127.0.0.1:{port}/api/v2/monitor/health")
            children.start("scheduler", COMPONENTS["scheduler"])
            cluster.admin = login(f"http://127.0.0.1:{port}", "admin", password)
            yield cluster
            children.stop(*cluster.workers.values(), grace=0)  # They are slow to end politely.
