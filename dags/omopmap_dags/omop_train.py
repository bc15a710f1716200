"""Trains challengers on new labels, and promotes those that beat the champion."""

from dataclasses import asdict
from datetime import timedelta
from typing import Any

from airflow.providers.standard.operators.hitl import HITLOperator
from airflow.sdk import TriggerRule, dag, get_current_context, task

from omopmap_dags.assets import CHAMPION, LABELS, PROMOTIONS
from omopmap_dags.wiring import started_by, task_workspace

PROMOTE, REFUSE, LATER = "Promote", "Refuse", "Later"


@task
def plan() -> list[str]:
    from omopmap.service.promotion import due_for_training

    with task_workspace() as workspace:
        return due_for_training(workspace)


@task(queue="gpu")
def train(kind: str) -> int | None:
    from omopmap.service.promotion import train_challenger

    with task_workspace() as workspace:
        return train_challenger(workspace, kind)


@task(outlets=[PROMOTIONS], trigger_rule=TriggerRule.NONE_FAILED)
def gate() -> list[dict[str, Any]]:
    """Promotes or refuses what the gate can decide; returns the results that need a person."""
    from omopmap.service.promotion import gate_challengers

    with task_workspace() as workspace:
        waiting = gate_challengers(workspace, _announce_champion)
    return [] if get_current_context()["params"]["unattended"] else list(map(asdict, waiting))


@task(outlets=[PROMOTIONS])
def follow_answers(results: Any, answers: Any) -> None:
    from omopmap.service.promotion import GateResult, apply_gate_result

    with task_workspace() as workspace:
        for result, answer in zip(results, answers, strict=True):
            if (choice := answer["chosen_options"][0]) != LATER:
                by = answer["responded_by_user"]["name"]
                apply_gate_result(workspace, GateResult(**result), promote=choice == PROMOTE, by=by)
            if choice == PROMOTE:
                _announce_champion()


def _question(result: dict[str, Any]) -> dict[str, str]:
    return {
        "subject": f"Promote version {result['challenger']} of the {result['kind']}?",
        "body": f"{result['reason']}\n\n{result['table']}",
    }


def _announce_champion() -> None:
    get_current_context()["outlet_events"][PROMOTIONS].add(CHAMPION)


@dag(**started_by(LABELS, "50 1 * * *"), params={"unattended": False}, doc_md=__doc__)
def omop_train() -> None:
    waiting: Any = train.expand(kind=plan()) >> gate()
    approval = HITLOperator.partial(
        task_id="approval",
        options=[PROMOTE, REFUSE, LATER],
        # An unanswered question blocks the next training, so it times out. The next run asks again.
        response_timeout=timedelta(days=1),
        defaults=LATER,
    ).expand_kwargs(waiting.map(_question))
    follow_answers(waiting, approval.output)


omop_train()
