"""Builds the CDM from each new release of the sources in the variable `omopmap_builds`."""

from airflow.sdk import Variable, dag, task

from omopmap_dags.assets import RELEASES
from omopmap_dags.wiring import conclude, database_url, started_by, task_workspace


@task
def build_releases() -> list[str]:
    from omopmap.service.release_builds import VARIABLE, build_new_releases

    with task_workspace() as workspace:
        outcome = build_new_releases(workspace, Variable.get(VARIABLE, default=""), database_url)
    return conclude(outcome)


# The schedule is only daily, because each run retries failed builds, and one can take hours.
@dag(**started_by(RELEASES, "10 3 * * *"), doc_md=__doc__)
def omop_build() -> None:
    build_releases()


omop_build()
