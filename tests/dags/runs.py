"""Shorthand for Airflow's API."""

from tests.services import eventually


def trigger(client, dag):
    """Start a run, once the DAG has been parsed; returns the run's address."""
    eventually(lambda: client.get(f"/api/v2/dags/{dag}").is_success)
    answer = client.post(f"/api/v2/dags/{dag}/dagRuns", json={"logical_date": None})
    return address(answer.raise_for_status().json())


def address(run):
    return f"/api/v2/dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}"


def runs(client, dag):
    answer = client.get(f"/api/v2/dags/{dag}/dagRuns", params={"order_by": "id"})
    return answer.raise_for_status().json()["dag_runs"]


def finished(client, run):
    """The state in which the run ends."""
    eventually(lambda: client.get(run).json()["state"] in ("success", "failed"))
    return client.get(run).json()["state"]


def tasks(client, run):
    found = client.get(f"{run}/taskInstances").raise_for_status().json()["task_instances"]
    return {task["task_id"]: task for task in found}
