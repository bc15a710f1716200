"""The whole loop on a real scheduler. Nothing but a dropped file and decisions sets it going."""

import shutil
from pathlib import Path

import httpx
import pytest

from omopmap.readers.mapping import read_mapping
from omopmap.registry.champion import load_matcher
from omopmap.registry.kinds import ModelKind
from omopmap.registry.versions import Registry
from omopmap.review import actions
from omopmap.review.requests import Request, ticket
from omopmap.service.drafts import publish
from omopmap.service.reviews import load_review, record
from omopmap.store.drafts import load_draft
from omopmap.store.findings import list_findings
from omopmap.store.releases import load_release
from omopmap.store.sources import find_source
from tests.dags.runs import finished, tasks, trigger
from tests.services import eventually
from tests.workspaces import LEAD, answer_of

EXAMPLES = Path(__file__).parents[2] / "examples"


def answer_all_but_one(workspace):
    review = load_review(workspace, "dropped")
    fields = {column: [] for column in range(1, len(review.dictionary.columns))}
    for pair in read_mapping(EXAMPLES / "mapping.csv", review.dictionary, review.cdm):
        column = review.dictionary.index.get(pair.source)
        if column in fields and any(pair.target):
            fields[column].append(review.cdm.index[pair.target])
    answers = {column: answer_of(review, column, own) for column, own in fields.items()}
    record(workspace, actions.decide(review, Request(LEAD, ticket(review)), answers))


def state_of(registry, number):
    return (version := registry.find(number)) and version.tags.get("state")


def move_in_mlflow(service, registry, alias, number):
    """Send what MLflow's UI sends."""
    moved = {"name": registry.name, "alias": alias, "version": str(number)}
    aliases = f"{service.mlflow_url}/ajax-api/2.0/mlflow/registered-models/alias"
    httpx.post(aliases, json=moved, trust_env=False, timeout=60).raise_for_status()


@pytest.mark.services
def test_a_dropped_dictionary_leads_to_a_release_and_that_to_a_better_champion(service):
    workspace, admin = service.workspace, service.login("admin")
    registry = Registry(workspace, ModelKind.MATCHER)

    def source():
        return find_source(workspace, "dropped")

    (workspace.settings.inbox / "broken.csv").touch()
    shutil.copy(EXAMPLES / "dictionary.csv", workspace.settings.inbox / "dropped.csv")
    eventually(lambda: source() and source().scored_version)
    assert "is empty" in list_findings(workspace, "broken")[0].messages[0]
    assert "broken" in admin.get("/review/").text

    answer_all_but_one(workspace)
    eventually(lambda: source().drafted == source().revision)
    draft = load_draft(workspace, source())
    assert draft.progress.reviewed == 67
    publish(workspace, "dropped", LEAD, draft.digest)
    release, decisions = load_release(workspace, source()), source().revision

    # The service trains at a rate that ruins the model.
    eventually(lambda: registry.started and state_of(registry, 2) == "refused")
    assert (registry.get("champion").number, source().model) == (1, draft.model)

    move_in_mlflow(service, registry, "champion", 2)
    eventually(lambda: source().model == load_matcher(workspace, "2").version != draft.model)

    # Version 2 trained on the only signed source, so that a person must decide on a better one.
    move_in_mlflow(service, registry, "challenger", 1)
    run = trigger(admin, "omop_train")
    question, answer = (
        f"{run}/taskInstances/approval/0/hitlDetails",
        {"chosen_options": ["Promote"]},
    )
    eventually(lambda: tasks(admin, run)["approval"]["state"] == "awaiting_input")
    assert admin.get(question).json()["subject"] == "Promote version 1 of the matcher?"
    assert service.login("steward1").patch(question, json=answer).status_code == 403
    assert registry.get("champion").number == 2
    admin.patch(question, json=answer).raise_for_status()
    assert finished(admin, run) == "success"
    assert (registry.get("champion").number, registry.get(1).tags["by"]) == (1, "admin")
    eventually(lambda: source().model == draft.model)

    assert (load_release(workspace, source()), source().revision) == (release, decisions)
    assert load_draft(workspace, source()).progress.reviewed == 67
