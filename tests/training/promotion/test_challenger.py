import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from omopmap.matching.calibrator import Calibrator, DecisionKind, Evidence
from omopmap.matching.matcher import Matcher
from omopmap.registry.champion import load_calibrator, load_matcher
from omopmap.registry.kinds import ModelKind
from omopmap.registry.versions import Registry
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.training.matcher import fitting
from omopmap.training.promotion import gates, jobs
from omopmap.training.promotion.challenger import due, register, train
from omopmap.training.promotion.gating import gate, promote, roll_back
from omopmap.training.promotion.runs import Run
from tests.training.promotion.models import sign_example
from tests.training.stewards.test_retraining import hasty_site


def runs(registry):
    with registry.client() as client:
        experiment = client.get_experiment_by_name(registry.name).experiment_id
        return client.search_runs([experiment], "run_name LIKE 'train-%'")


def curve(registry, run):
    with registry.client() as client:
        return sorted(point.step for point in client.get_metric_history(run.info.run_id, "loss"))


@pytest.fixture
def histories(monkeypatch):
    """Stands in for the workspace's adjudicated histories."""
    found = []
    for module in (jobs.calibrator, gates.calibrator):
        monkeypatch.setattr(module, "adjudicated_histories", lambda _: list(found))
    return found


def test_an_interrupted_training_resumes_and_makes_one_challenger(workspace, registry, monkeypatch):
    sign_example(workspace, "first")
    sign_example(workspace, "second")
    assert due(workspace) == ["matcher"]
    steps, log_loss = [], Run.log_loss

    def interrupted(run, step, loss):
        log_loss(run, step, loss)
        steps.append(step)
        if steps == [1]:
            raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "_SAVE_EVERY", 1)
    monkeypatch.setattr(fitting, "_REPORT_EVERY", 1)
    monkeypatch.setattr(Run, "log_loss", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(workspace, "matcher")
    assert [version.aliases for version in registry.versions()] == [("champion",)]
    assert [run.info.status for run in runs(registry)] == ["FAILED"]

    assert train(workspace, "matcher") == 2
    assert (steps, due(workspace), train(workspace, "matcher")) == ([1, 2], [], None)
    [run] = runs(registry)
    assert (run.info.status, curve(registry, run)) == ("FINISHED", [1, 2])
    assert run.data.params.items() >= {"steps": "2", "start": Matcher().model.digest}.items()
    data = json.loads(Path(run.info.artifact_uri, "data.json").read_text())
    assert [entry["source"] for entry in data if entry["use"] == "gate"] == ["second"]

    challenger = load_matcher(workspace, "challenger")
    assert challenger.model.weights_sha256 != Matcher().model.weights_sha256
    assert challenger.families & {"first", "second", "hospital_edtrack"} == {"first"}
    assert not list(workspace.settings.home.glob("training/*/*"))


def test_the_calibrator_learns_a_sites_habits_through_the_same_gate(
    workspace, histories, monkeypatch
):
    registry, rng = Registry(workspace, ModelKind.CALIBRATOR), np.random.default_rng(0)
    histories += hasty_site(1, rng)
    assert due(workspace) == []
    histories += hasty_site(11, rng)
    assert due(workspace) == ["calibrator"]

    with monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
        killed.setattr("omopmap.training.promotion.challenger.nominate", lambda *_: 1 / 0)
        train(workspace, "calibrator")
    assert train(workspace, "calibrator") == 2
    [run] = runs(registry)
    assert len(curve(registry, run)) > 1

    result = gate(workspace, "calibrator")
    assert result.outcome == "promote", result.reason
    promote(workspace, result, "gate")
    champion = load_calibrator(workspace)
    assert champion.version != Calibrator().version
    assert 6 <= len(jobs.calibrator.seen_by(champion.folder)) < 12
    assert due(workspace) == []

    roll_back(registry, "admin")
    assert (load_calibrator(workspace).version, due(workspace)) == (Calibrator().version, [])
    seen = jobs.calibrator.seen_by(champion.folder)
    histories[:] = [h for h in histories if jobs.calibrator.identity(h) in seen]
    registry.point("challenger", registry.get(2))
    assert gate(workspace, "calibrator").outcome == "wait"
    histories += hasty_site(12, rng)
    assert due(workspace) == ["calibrator"]


def test_both_models_load_by_alias_and_predict_in_a_new_process(workspace):
    for kind in ModelKind:
        version = register(Registry(workspace, kind), kind.bundled)
        suffixes = {file.suffix for file in Path(version.location).rglob("*")}
        assert suffixes <= {"", ".json", ".onnx", ".safetensors", ".txt", ".yaml"}
    script = """
import sys, mlflow, pandas
mlflow.set_tracking_uri(sys.argv[1])
matcher = mlflow.pyfunc.load_model("models:/omopmap-matcher@champion")
assert len(matcher.predict(matcher.input_example)) == 10
rows = pandas.DataFrame({"table": "patient", "column": ["dob", "sex"], "type": ["date", None]})
print(matcher.predict(rows, params={"top": 2}).to_json(orient="records"))
calibrator = mlflow.pyfunc.load_model("models:/omopmap-calibrator@champion")
rows = pandas.DataFrame({"verdict": ["accept", "reject"], "score": 0.9, "seconds": [3, None]})
print(calibrator.predict(rows).to_json(orient="records"))
"""
    command = [sys.executable, "-c", script, workspace.settings.mlflow_url]
    candidates, judgements = map(json.loads, subprocess.check_output(command).splitlines())

    columns = Column("patient", "dob", "date"), Column("patient", "sex")
    scores = Matcher().score(Dictionary((Table("patient", columns),)), load_cdm())
    assert [(c["source_column"], c["rank"]) for c in candidates] == [
        (name, rank) for name in ("dob", "sex") for rank in (1, 2)
    ]
    for candidate, probability in zip(candidates[::2], scores.probability, strict=True):
        assert candidate["target_column"] == load_cdm().fields[probability.argmax()].name
        assert candidate["probability"] == pytest.approx(probability.max(), abs=1e-4)
    history = [Evidence(DecisionKind.ACCEPT, 0.9, seconds=3), Evidence(DecisionKind.REJECT, 0.9)]
    expected = Calibrator().judge(history).probability
    assert [row["probability"] for row in judgements] == pytest.approx(expected)
