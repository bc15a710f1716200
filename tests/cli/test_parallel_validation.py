"""`add` and `run` do not wait for Great Expectations' import, and `run` still validates."""

import os
import subprocess
import sys

import pytest

from tests.conftest import ROOT

PROGRAM = """
import atexit, sys
from omopmap.cli.app import main
from omopmap.registry import champion
from tests.workspaces import Believer

class Broken(Believer):
    def score(self, dictionary, cdm):
        scores = super().score(dictionary, cdm)
        scores.probability[1, 0] = 1.5
        return scores

champion.load_matcher = lambda workspace, model=sys.argv.pop(): globals()[model](model)
atexit.register(lambda: print("imported:", "great_expectations" in sys.modules))
main()
"""


@pytest.fixture
def omopmap(tmp_path):
    def run(*arguments, model="Believer"):
        command = [sys.executable, "-c", PROGRAM, *map(str, arguments), model]
        variables = os.environ | {"OMOPMAP_HOME": str(tmp_path / "home")}
        done = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
        assert done.stdout.endswith("imported: False\n"), done.stderr
        return done.returncode, done.stderr

    return run


def test_another_process_passes_good_scores_and_stops_bad_ones(omopmap, tmp_path):
    (tmp_path / "d.csv").write_text("table,column,type\npatient,born,date\npatient,sex,text\n")
    assert omopmap("add", "clinic", tmp_path / "d.csv") == (0, "")
    assert omopmap("run", "clinic") == (0, "")
    code, message = omopmap("run", "clinic", model="Broken")
    assert code == 2
    assert "expected no score above 1, but not so in row 2 (patient.sex)" in message
