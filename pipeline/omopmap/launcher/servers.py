"""Airflow with the review app, and MLflow's UI, on loopback."""

import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

from omopmap.errors import OmopmapError
from omopmap.launcher.home import LOOPBACK, airflow_home
from omopmap.launcher.processes import Children
from omopmap.launcher.users import Users
from omopmap.schema.roles import Role
from omopmap.settings import Settings
from omopmap.store.workspace import open_workspace

_START_SECONDS = 600

# Without --skip-serve-logs, a component listens on every interface.
COMPONENTS = {
    "api-server": ["airflow", "api-server", "--proxy-headers"],
    "scheduler": ["airflow", "scheduler", "--skip-serve-logs"],
    "triggerer": ["airflow", "triggerer", "--skip-serve-logs"],
    "dag-processor": ["airflow", "dag-processor"],
}
_MLFLOW = ["mlflow", "server", "--host", LOOPBACK, "--workers", "1", "--no-serve-artifacts"]


@dataclass(frozen=True)
class Servers:
    airflow: str
    mlflow: str | None
    users: Users
    children: Children

    def watch(self) -> None:
        """Block until a server ends, and raise its failure."""
        while True:
            self.children.check()
            time.sleep(1)


def users_of(settings: Settings) -> Users:
    return Users(settings.home / "airflow" / "users")


@contextmanager
def serving(settings: Settings, port: int, mlflow_port: int | None) -> Iterator[Servers]:
    """Start the servers and wait until they answer. Leaving the block stops them all."""
    if port == mlflow_port:
        raise OmopmapError("--port and --mlflow-port are the same. Give each its own.")
    airflow = _free_address(port, "--port")
    served_elsewhere = settings.mlflow_url.startswith(("http://", "https://"))
    mlflow = (
        _free_address(mlflow_port, "--mlflow-port")
        if mlflow_port and not served_elsewhere
        else None
    )
    open_workspace(settings)
    settings.inbox.mkdir(parents=True, exist_ok=True)
    users = users_of(settings)
    if Role.ADMIN not in users.roles().values() and "admin" not in users.roles():
        users.add("admin", Role.ADMIN)
    variables = users.environment() | api_environment(port)
    variables["MLFLOW_BACKEND_STORE_URI"] = settings.mlflow_url  # Any password stays out of `ps`.
    variables["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"  # Saves nine processes.
    with airflow_home(settings, "up", variables) as children:
        for name in ("api-server", "dag-processor", "triggerer"):
            children.start(name, COMPONENTS[name])
        if mlflow:
            children.start("mlflow", [*_MLFLOW, "--port", str(mlflow_port)])
            await_answer(children, f"{mlflow}/health")
        await_answer(children, f"{airflow}/api/v2/monitor/health")
        children.start("scheduler", COMPONENTS["scheduler"])  # Its tasks fail without the API.
        yield Servers(airflow, mlflow, users, children)


def api_environment(port: int) -> dict[str, str]:
    address = f"http://{LOOPBACK}:{port}"
    return {
        "AIRFLOW__API__HOST": LOOPBACK,
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API__BASE_URL": address,
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{address}/execution/",
        "AIRFLOW__SCHEDULER__ENABLE_HEALTH_CHECK": "False",
        # New at each start, so that it is never on disk. A restart logs everyone out.
        "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_urlsafe(64),
    }


def await_answer(children: Children, url: str) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        children.check()
        try:
            httpx.get(url, trust_env=False).raise_for_status()
            return
        except httpx.HTTPError:
            time.sleep(0.5)
    raise OmopmapError(f"{url} did not answer in {_START_SECONDS} seconds. See the logs.")


def _free_address(port: int, option: str) -> str:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise OmopmapError(
            f"Port {port} is in use or not allowed. Choose another with {option}."
        ) from error
    return f"http://{LOOPBACK}:{port}"
