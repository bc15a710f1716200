"""Running DAGs to their end, with no scheduler and no server."""

import json
from collections.abc import Callable, Sequence

from omopmap.launcher.home import airflow_home
from omopmap.launcher.processes import Child
from omopmap.settings import Settings


def run_dags(
    settings: Settings, dags: Sequence[str], announce: Callable[[str], None]
) -> list[Child]:
    """Run each DAG in turn, also after one has failed; returns the runs that failed."""
    failed = []
    # Use a different Airflow home from `omopmap up`, whose scheduler would take over the tasks.
    with airflow_home(settings, "dag", {"AIRFLOW__CORE__MAX_TASK_RETRY_DELAY": "1"}) as children:
        for dag in dags:
            announce(dag)
            conf = json.dumps({"unattended": True})
            run = children.run(dag, ["airflow", "dags", "test", dag, "--conf", conf])
            if run.process.returncode:
                failed.append(run)
    return failed
