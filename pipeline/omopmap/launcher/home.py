"""An Airflow home inside the workspace, configured to load omopmap's DAGs."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout

from omopmap.errors import OmopmapError
from omopmap.launcher.processes import Children
from omopmap.settings import Settings
from omopmap_models.telemetry import OPT_OUTS

LOOPBACK = "127.0.0.1"

# Defaults, which the user's environment may override.
_TUNING = {
    "AIRFLOW__CORE__PARALLELISM": "3",
    "AIRFLOW__CORE__HOSTNAME_CALLABLE": "socket.gethostname",  # The default waits on DNS.
    "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
    "AIRFLOW__DAG_PROCESSOR__PARSING_PROCESSES": "1",
    # Restart soon the tasks that a shutdown interrupted.
    "AIRFLOW__SCHEDULER__ORPHANED_TASKS_CHECK_INTERVAL": "30",
    "AIRFLOW__API__ENABLE_SWAGGER_UI": "False",  # It loads scripts from another host.
    "AIRFLOW__LOGGING__COLORED_CONSOLE_LOG": "False",
}


@contextmanager
def airflow_home(settings: Settings, name: str, variables: Mapping[str, str]) -> Iterator[Children]:
    """Lock and migrate the Airflow home `name`, and give a way to start processes in it."""
    home = settings.home / "airflow" / name
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = FileLock(home / "lock").acquire(blocking=False)
    except Timeout as error:
        raise OmopmapError(
            f"`omopmap {name}` is already running in {settings.home}. Stop it or let it finish."
        ) from error
    with lock, Children(environment(settings, home) | dict(variables), home / "logs") as children:
        migrated = home / f"migrated-to-{version('apache-airflow')}"
        if not (migrated.exists() and (home / "airflow.db").exists()):
            migration = children.run("migrate", ["airflow", "db", "migrate"])
            if migration.process.returncode:
                raise migration.failure()
            migrated.touch()
        yield children


def environment(settings: Settings, home: Path) -> dict[str, str]:
    """Build the child processes' environment, overriding whatever points at another Airflow."""
    unproxied = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    database = quote(str(home / "airflow.db"))
    return {
        **_TUNING,
        **os.environ,
        **OPT_OUTS,  # MLflow's server imports nothing of omopmap.
        "no_proxy": ",".join(filter(None, [unproxied, LOOPBACK])),
        "OMOPMAP_HOME": str(settings.home),
        "OMOPMAP_INBOX": str(settings.inbox),
        "AIRFLOW_HOME": str(home),
        "AIRFLOW_CONFIG": str(home / "airflow.cfg"),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{database}",
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN_ASYNC": f"sqlite+aiosqlite:///{database}",
        "AIRFLOW__CORE__EXECUTOR": "LocalExecutor",
        "AIRFLOW__CORE__DAGS_FOLDER": str(files("omopmap_dags")),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
    }
