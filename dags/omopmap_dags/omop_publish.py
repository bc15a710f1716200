"""Keeps drafts current: calibrates new decisions, boosts recall and validates. Leads sign them."""

from airflow.sdk import dag, task

from omopmap_dags.assets import DECISIONS
from omopmap_dags.wiring import conclude, started_by, task_workspace


@task
def refresh_drafts() -> list[str]:
    from omopmap.service.drafts import refresh_stale_drafts

    with task_workspace() as workspace:
        outcome = refresh_stale_drafts(workspace)
    return conclude(outcome)


@dag(**started_by(DECISIONS, "35 * * * *"), doc_md=__doc__)
def omop_publish() -> None:
    refresh_drafts()


omop_publish()
