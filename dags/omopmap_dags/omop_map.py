"""Scores every pair of each source whose dictionary, model or lexicon changed, and drafts it.

It also indexes the vocabulary, and shortlists concepts for each list of codes that lacks them.
"""

from typing import Any

from airflow.sdk import dag, task

from omopmap_dags.assets import CHAMPION, DICTIONARIES
from omopmap_dags.wiring import conclude, started_by, task_workspace

# Starting a task and loading the model cost more than scoring a source does.
SOURCES_PER_TASK = 10


@task
def plan() -> list[dict[str, Any]]:
    """Resolves the champion once, so that the whole run uses one version."""
    from omopmap.service.mapping import plan_mapping

    with task_workspace() as workspace:
        version, names = plan_mapping(workspace)
    starts = range(0, len(names), SOURCES_PER_TASK)
    return [{"names": names[at : at + SOURCES_PER_TASK], "version": version} for at in starts]


@task
def score(names: list[str], version: str) -> list[str]:
    from omopmap.service.mapping import map_sources

    with task_workspace() as workspace:
        outcome = map_sources(workspace, names, version)
    return conclude(outcome)


@dag(**started_by(DICTIONARIES | CHAMPION, "20 * * * *"), doc_md=__doc__)
def omop_map() -> None:
    score.expand_kwargs(plan())


omop_map()
