import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from omopmap.errors import OmopmapError, StoreError
from omopmap.matching.matcher import Matcher
from omopmap.matching.model import WEIGHTS
from omopmap.registry.champion import load_matcher, resolve
from omopmap.registry.kinds import ModelKind
from omopmap.registry.versions import Registry
from omopmap.settings import load_settings
from omopmap.training.promotion.challenger import nominate, register
from omopmap.training.promotion.gating import (
    GateResult,
    gate,
    make_champion,
    promote,
    refuse,
    roll_back,
)
from tests.postgres import new_database
from tests.training.promotion.models import (
    better_challenger,
    sign_example,
    spoiled,
    worse_challenger,
)


def passing(challenger, champion):
    return GateResult("matcher", challenger, champion, "promote", "It passes.", "")


def aliases(registry):
    return {alias: v.number for v in registry.versions() for alias in v.aliases}


def move_in_ui(registry, alias, number):
    with registry.client() as client:
        client.set_registered_model_alias(registry.name, alias, str(number))


def test_a_workspace_that_registered_nothing_never_imports_mlflow(tmp_path):
    script = """
import sys
from omopmap.store.workspace import open_workspace
from omopmap.registry import champion
from omopmap.training.promotion import challenger, gating
workspace = open_workspace()
champion.load_calibrator(workspace)
print(champion.resolve(workspace), champion.load_matcher(workspace).folder.name)
print(challenger.due(workspace), challenger.train(workspace, "matcher"))
print(gating.gate(workspace, "matcher"), {"mlflow", "torch"} & set(sys.modules))
"""
    variables = os.environ | {"OMOPMAP_HOME": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=variables, text=True)
    assert printed.split() == ["bundled", "bundled", "[]", "None", "None", "set()"]
    assert not (tmp_path / "mlflow.db").exists()


def test_a_better_challenger_waits_until_a_signed_source_can_judge(workspace, registry, tmp_path):
    better = better_challenger(workspace, tmp_path / "model")
    assert gate(workspace, "matcher").outcome == "wait"
    assert registry.get(better).tags["state"] == "waiting"

    sign_example(workspace)
    result = GateResult(**json.loads(json.dumps(asdict(gate(workspace, "matcher")))))
    assert result.outcome == "promote"
    for _ in range(2):
        promote(workspace, result, "gate")
    assert aliases(registry) == {"champion": better}
    assert registry.champions() == [1, 2, 1]
    assert load_matcher(workspace).version == Matcher().version
    assert gate(workspace, "matcher") is None

    run = registry.get(better).run
    with registry.client() as client:
        assert client.get_run(run).data.metrics["f1/signed example/challenger"] > 0
        assert len(client.get_metric_history(run, "f1/hospital_edtrack/challenger")) == 1
        assert "gate/against-2.png" in [file.path for file in client.list_artifacts(run, "gate")]


def test_a_worse_challenger_is_refused_and_the_bundled_model_stays(workspace, registry, tmp_path):
    worse = worse_challenger(workspace, tmp_path / "model")
    assert aliases(registry) == {"champion": 1, "challenger": worse}
    with registry.client() as client:
        client.delete_run(registry.get(worse).run)  # Tidying up in the UI harms nothing.
    result = gate(workspace, "matcher")
    with pytest.raises(OmopmapError, match="refused version 2"):
        promote(workspace, result, "lead")
    for _ in range(2):
        refuse(workspace, result, "gate")
    assert aliases(registry) == {"champion": 1}
    assert registry.get(worse).tags["state"] == "refused"
    assert load_matcher(workspace).version == Matcher().version


def test_an_alias_moved_in_the_ui_counts_from_the_next_run_on(workspace, registry, tmp_path):
    worse = worse_challenger(workspace, tmp_path / "model")
    pinned, running = resolve(workspace), load_matcher(workspace)
    move_in_ui(registry, "champion", worse)
    assert running.version == load_matcher(workspace, pinned).version == Matcher().version
    assert load_matcher(workspace).version == Matcher(tmp_path / "model").version
    assert gate(workspace, "matcher") is None
    assert aliases(registry) == {"champion": worse}
    assert roll_back(registry, "lead").number == 1


def test_rollbacks_go_back_one_champion_at_a_time(workspace, registry, tmp_path):
    for n in (2, 3, 4):
        assert register(registry, spoiled(tmp_path / str(n), -n)).number == n
    make_champion(registry, 2, "lead", "")
    move_in_ui(registry, "champion", 3)
    make_champion(registry, 4, "lead", "")
    with registry.client() as client:
        client.delete_model_version(registry.name, "2")
    assert [roll_back(registry, "lead").number for _ in range(2)] == [3, 1]
    with pytest.raises(OmopmapError, match="no earlier champion"):
        roll_back(registry, "lead")
    assert resolve(workspace) == "1"
    assert registry.get(4).tags["state"] == "rolled back"


def test_a_late_approval_undoes_no_later_choice(workspace, registry, tmp_path):
    result = passing(worse_challenger(workspace, tmp_path / "2"), 1)
    promote(workspace, result, "lead")
    roll_back(registry, "admin")
    with pytest.raises(OmopmapError, match="changed after it was measured"):
        promote(workspace, result, "lead")

    other = register(registry, spoiled(tmp_path / "3"))
    nominate(registry, other, "test", "")
    refuse(workspace, result, "lead")
    move_in_ui(registry, "champion", 2)
    with pytest.raises(OmopmapError, match="changed after it was measured"):
        promote(workspace, passing(3, 1), "lead")
    assert aliases(registry) == {"champion": 2, "challenger": 3}


def test_a_damaged_copy_is_fetched_again_and_a_damaged_version_is_named(
    workspace, registry, tmp_path
):
    worse = worse_challenger(workspace, tmp_path / "model")
    (load_matcher(workspace).folder / WEIGHTS).write_bytes(b"cut")
    assert load_matcher(workspace).version == Matcher().version

    [stored] = Path(registry.get(worse).location).rglob(WEIGHTS)
    stored.write_bytes(b"cut")
    with pytest.raises(OmopmapError, match="Version 2 of the matcher is missing or damaged"):
        promote(workspace, passing(worse, 1), "lead")
    shutil.rmtree(registry.get(worse).location)
    with pytest.raises(OmopmapError, match="Version 2 of the matcher is missing or damaged"):
        load_matcher(workspace, "challenger")
    assert resolve(workspace) == "1"


def test_a_lost_champion_is_an_error_and_never_silently_the_bundled_model(workspace, registry):
    register(registry, ModelKind.MATCHER.bundled)
    with registry.client() as client:
        client.delete_registered_model(registry.name)
    with pytest.raises(OmopmapError, match="no champion"):
        load_matcher(workspace)
    make_champion(registry, register(registry, ModelKind.MATCHER.bundled).number, "admin", "")
    assert load_matcher(workspace).version == Matcher().version


@pytest.mark.parametrize("server", [False, pytest.param(True, marks=pytest.mark.services)])
def test_workers_that_register_at_once_make_one_version(workspace, server, request):
    if server:
        url = new_database(request.getfixturevalue("postgres_url"))
        workspace = replace(workspace, settings=replace(workspace.settings, mlflow_url=url))
    registry = Registry(workspace, ModelKind.CALIBRATOR)
    assert registry.versions() == []
    with ThreadPoolExecutor(3) as pool:
        made = list(pool.map(lambda _: register(registry, ModelKind.CALIBRATOR.bundled), range(3)))
    assert {version.number for version in made} == {1}
    assert aliases(registry) == {"champion": 1}
    assert ModelKind.CALIBRATOR.digest(registry.folder(made[0])) == made[0].tags["digest"]


def test_an_unusable_address_is_explained_without_its_password(workspace):
    settings = replace(workspace.settings, mlflow_url="nonsense://user:secret@127.0.0.1/db")
    with pytest.raises(StoreError, match="OMOPMAP_MLFLOW_URL") as caught:
        Registry(replace(workspace, settings=settings), ModelKind.MATCHER).versions()
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "setting", ["APPROVAL=yes", "TRAINING_STEPS=0", "TRAINING_ROWS=many", "TRAINING_RATE=nan"]
)
def test_a_misspelt_setting_is_refused(setting, monkeypatch):
    name, value = f"OMOPMAP_{setting}".split("=")
    monkeypatch.setenv(name, value)
    with pytest.raises(OmopmapError, match=name):
        load_settings()


def test_a_tracking_server_set_for_other_work_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/other.db")
    assert load_settings(tmp_path).mlflow_url == f"sqlite:///{tmp_path}/mlflow.db"


def test_telemetry_is_off_whatever_the_environment_says(registry, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "false")
    with registry.client():
        from mlflow.environment_variables import MLFLOW_DISABLE_TELEMETRY

        assert MLFLOW_DISABLE_TELEMETRY.get()
