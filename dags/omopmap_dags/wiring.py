"""What the four DAGs have in common."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from airflow.sdk import AssetOrTimeSchedule, CronTriggerTimetable, get_current_context
from airflow.sdk.exceptions import AirflowFailException

from omopmap.errors import OmopmapError

if TYPE_CHECKING:
    from airflow.sdk.definitions.asset import BaseAsset

    from omopmap.service.batches import Outcome
    from omopmap.store.workspace import Workspace


def started_by(assets: "BaseAsset", cron: str) -> dict[str, Any]:
    """A DAG's arguments. A run does all the work that waits, so one run serves many events."""
    timetable = CronTriggerTimetable(cron, timezone="UTC")
    return {
        "schedule": AssetOrTimeSchedule(
            assets=assets, timetable=timetable, batch_asset_events=True
        ),
        "catchup": False,
        "max_active_runs": 1,
        "default_args": {
            "retries": 3,
            "retry_delay": timedelta(seconds=5),
            "retry_exponential_backoff": 4,
        },
        "tags": ["omopmap"],
    }


@contextmanager
def task_workspace() -> Iterator["Workspace"]:
    """The workspace. An error that no retry would mend becomes a finding, and fails the task."""
    from omopmap.errors import StoreError
    from omopmap.store.findings import recording
    from omopmap.store.workspace import open_workspace

    logging.getLogger("great_expectations").setLevel(logging.WARNING)  # Hundreds of lines.
    workspace, task = open_workspace(), get_current_context()["ti"]
    try:
        with recording(workspace, task.dag_id, f"task {task.task_id}"):
            yield workspace
    except StoreError:
        raise
    except OmopmapError as error:
        raise AirflowFailException(str(error)) from None


def conclude(outcome: "Outcome") -> list[str]:
    """What changed. A task that went on past a stopped source still fails, for operators to see."""
    if outcome.stopped:
        raise AirflowFailException(
            f"Stopped: {', '.join(outcome.stopped)}. `omopmap status` and the review app say why."
        )
    return list(outcome.changed)
