"""Takes in new and changed dictionaries and code lists, the OMAP workbooks and OHDSI's CDMs."""

from airflow.sdk import Variable, dag, task
from airflow.sdk.exceptions import AirflowSkipException

from omopmap_dags.assets import DICTIONARIES, INBOX, LABELS
from omopmap_dags.wiring import conclude, database_url, started_by, task_workspace


@task(outlets=[DICTIONARIES])
def dictionaries() -> list[str]:
    from omopmap.service.ingest import ingest_dictionaries

    with task_workspace() as workspace:
        connections = Variable.get("omopmap_connections", default="").replace(",", " ").split()
        outcome = ingest_dictionaries(workspace, connections, database_url)
    return _announce(conclude(outcome))


@task(task_id="outside_data", outlets=[LABELS])  # Airflow keeps its history under this id.
def external_data() -> list[str]:
    from omopmap.service.external import ingest_external_data

    with task_workspace() as workspace:
        outcome = ingest_external_data(workspace)
    return _announce(conclude(outcome))


def _announce(changed: list[str]) -> list[str]:
    if not changed:
        raise AirflowSkipException("Nothing changed.")  # A skipped task announces no asset.
    return changed


@dag(**started_by(INBOX, "5 * * * *"), doc_md=__doc__)
def omop_ingest() -> None:
    dictionaries()
    external_data()


omop_ingest()
