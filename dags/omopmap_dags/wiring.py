"""What the DAGs have in common."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from airflow.sdk import AssetOrTimeSchedule, BaseHook, CronTriggerTimetable, get_current_context
from airflow.sdk.exceptions import (
    AirflowException,
    AirflowFailException,
    AirflowNotFoundException,
    AirflowSkipException,
)

from omopmap.errors import OmopmapError, StoreError
from omopmap.extras import MissingExtraError

if TYPE_CHECKING:
    from airflow.sdk.definitions.asset import BaseAsset

    from omopmap.service.batches import Outcome
    from omopmap.service.workspaces import Workspace


def started_by(assets: "BaseAsset", cron: str) -> dict[str, Any]:
    """Return the arguments of a DAG that runs on `assets` and on `cron`, one run at a time.

    A run does all the work that is waiting, so one run serves many events.
    """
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
    """The workspace, for a task to do all of its work in.

    The task is skipped if the `train` extra is missing. An error in a user's input is kept as a
    finding and fails the task at once. Any other error is kept too, and retried.
    """
    from omopmap.service.batches import unattended

    # Great Expectations would otherwise log hundreds of INFO lines.
    logging.getLogger("great_expectations").setLevel(logging.WARNING)
    task = get_current_context()["ti"]
    recorded = unattended(task.dag_id, f"task {task.task_id}", AirflowSkipException)
    with hiding_secrets(task.task_id), recorded as workspace:
        try:
            yield workspace
        except MissingExtraError as error:
            raise AirflowSkipException(str(error)) from None


@contextmanager
def hiding_secrets(name: str) -> Iterator[None]:
    """Replace any error by one that is safe for Airflow to log, with no cause attached."""
    from omopmap.service.batches import log_crash

    try:
        yield
    except (AirflowFailException, AirflowSkipException):
        raise
    except StoreError as error:
        raise StoreError(str(error)) from None
    except OmopmapError as error:
        raise AirflowFailException(str(error)) from None
    except Exception as error:
        raise RuntimeError(log_crash(name, error)) from None


def database_url(connection: str) -> str:
    """The URL of an Airflow connection, with its password."""
    try:
        return str(BaseHook.get_hook(connection).get_uri())
    except (AirflowException, AirflowNotFoundException, AttributeError):
        raise OmopmapError(
            f"Airflow has no connection {connection!r} to a SQL database. Add it, and install "
            "the Airflow provider of its type."
        ) from None


def conclude(outcome: "Outcome") -> list[str]:
    """Return the names that changed, or fail the task if any source failed."""
    if outcome.stopped:
        raise AirflowFailException(
            f"Stopped: {', '.join(outcome.stopped)}. `omopmap status` and the review app say why."
        )
    return list(outcome.changed)
