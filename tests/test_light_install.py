"""Everyday use needs nothing from the `train` extra."""

import os
import subprocess
import sys

import pytest

from tests.conftest import ROOT

EXTRA = {"torch", "transformers", "spacy", "onnx"}
UNINSTALLED = f"import sys; sys.modules.update(dict.fromkeys({sorted(EXTRA)}))\n"
EVERYDAY = """
import sys
import omopmap.training.evaluation.results, omopmap.training.promotion.gating
from omopmap.cli.app import app
from omopmap.store.workspace import open_workspace
from tests.app.user import User

out = sys.argv[1]
for command in (
    ["suggest", "examples/dictionary.csv", "--out", out],
    ["add", "example", "examples/dictionary.csv", "--mapping", "examples/mapping.csv"],
    ["run", "example"],
):
    assert not app(command, standalone_mode=False)
assert all(User(open_workspace(), "lead", "example").open(at).status == 200 for at in ("", "draft"))
print(*sys.modules)
"""
RETRAINING = """
from numpy.random import default_rng
from types import SimpleNamespace
from airflow.sdk.exceptions import AirflowSkipException
from omopmap.store.workspace import open_workspace
from omopmap.training.promotion import jobs
from omopmap.training.stewards.simulation import population
from omopmap_dags import omop_train, wiring
from tests.training.promotion.models import sign_example

sign_example(open_workspace())
jobs.calibrator.adjudicated_histories = lambda _: list(population(12, default_rng(0)))
wiring.get_current_context = lambda: {"ti": SimpleNamespace(dag_id="omop_train", task_id="train")}
for kind in omop_train.plan.function():
    try:
        omop_train.train.function(kind)
    except AirflowSkipException as skipped:
        print(skipped)
"""


def python(program, folder, *arguments):
    """Run in a new process, with a new workspace and an empty cache."""
    places = {
        name: str(folder / name) for name in ("OMOPMAP_HOME", "OMOPMAP_CACHE", "AIRFLOW_HOME")
    }
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.run(
        command, cwd=ROOT, env=os.environ | places, capture_output=True, text=True
    )


def test_first_runs_of_the_commands_and_the_app_import_none_of_it(tmp_path):
    done = python(EVERYDAY, tmp_path, tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert (EXTRA | {"onnxruntime"}) & set(done.stdout.split()) == {"onnxruntime"}


def test_the_training_dag_skips_what_is_due_and_says_what_to_install(tmp_path):
    done = python(UNINSTALLED + RETRAINING, tmp_path)
    assert done.stdout.count("pip install '.[train]'") == 2, done.stderr


@pytest.mark.parametrize("command", [["train"], ["reproduce", "--data", "."]])
def test_a_command_that_trains_says_what_to_install_and_writes_nothing(tmp_path, command):
    program = UNINSTALLED + "from omopmap.cli.app import main; main()"
    done = python(program, tmp_path, *command, "--out", tmp_path / "out")
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "pip install '.[train]'" in done.stderr
