"""Trains challengers on new labels, and promotes those that beat the champion."""

from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from airflow.providers.standard.operators.hitl import HITLOperator
from airflow.sdk import TriggerRule, dag, get_current_context, task

from omopmap_dags.assets import CHAMPION, LABELS, PROMOTIONS
from omopmap_dags.wiring import started_by, task_workspace

if TYPE_CHECKING:
    from omopmap.store.workspace import Workspace
    from omopmap.training.promotion.rulings import Ruling

PROMOTE, REFUSE, LATER = "Promote", "Refuse", "Later"


@task
def plan() -> list[str]:
    from omopmap.training.promotion.challenger import due

    with task_workspace() as workspace:
        return list(map(str, due(workspace)))


@task(queue="gpu")
def train(kind: str) -> int | None:
    from omopmap.training.promotion import challenger

    with task_workspace() as workspace:
        return challenger.train(workspace, kind)


@task(outlets=[PROMOTIONS], trigger_rule=TriggerRule.NONE_FAILED)
def gate() -> list[dict[str, Any]]:
    """Settles what the measures can; returns the rulings that wait for a person."""
    from omopmap.registry.kinds import Kind
    from omopmap.training.promotion import rulings

    with task_workspace() as workspace:
        ruled = [ruling for kind in Kind if (ruling := rulings.gate(workspace, kind))]
        for ruling in ruled:
            if ruling.outcome != "wait":
                _settle(workspace, ruling, ruling.outcome == "promote", "gate")
    if get_current_context()["params"]["unattended"]:
        return []
    return [asdict(ruling) for ruling in ruled if ruling.outcome == "wait"]


@task(outlets=[PROMOTIONS])
def follow_answers(rulings: Any, answers: Any) -> None:
    from omopmap.training.promotion.rulings import Ruling

    with task_workspace() as workspace:
        for ruling, answer in zip(rulings, answers, strict=True):
            if (choice := answer["chosen_options"][0]) != LATER:
                by = answer["responded_by_user"]["name"]
                _settle(workspace, Ruling(**ruling), choice == PROMOTE, by)


def _question(ruling: dict[str, Any]) -> dict[str, str]:
    return {
        "subject": f"Promote version {ruling['challenger']} of the {ruling['kind']}?",
        "body": f"{ruling['reason']}\n\n{ruling['table']}",
    }


def _settle(workspace: "Workspace", ruling: "Ruling", promoted: bool, by: str) -> None:
    from omopmap.training.promotion.rulings import promote, refuse

    (promote if promoted else refuse)(workspace, ruling, by)
    if promoted:
        get_current_context()["outlet_events"][PROMOTIONS].add(CHAMPION)


@dag(**started_by(LABELS, "50 1 * * *"), params={"unattended": False}, doc_md=__doc__)
def omop_train() -> None:
    waiting: Any = train.expand(kind=plan()) >> gate()
    approval = HITLOperator.partial(
        task_id="approval",
        options=[PROMOTE, REFUSE, LATER],
        # An open question holds up the next training. The next run asks again.
        response_timeout=timedelta(days=1),
        defaults=LATER,
    ).expand_kwargs(waiting.map(_question))
    follow_answers(waiting, approval.output)


omop_train()
