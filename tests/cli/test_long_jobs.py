"""`train` and `reproduce` keep the rule for writing files, and refuse before the work starts."""

import shutil
from dataclasses import dataclass

import pytest
from typer.testing import CliRunner

from omopmap.cli.app import app
from omopmap.errors import OmopmapError
from omopmap.matching.model import BUNDLED
from omopmap.training.matcher import train as training


@dataclass
class Trial:
    source: str = "cms"
    variant: str = "paper"
    seed: int = 0
    f1: float = 0.5


@pytest.fixture
def started(monkeypatch):
    """Stands in for the hours of work, and lists the jobs that got as far as starting."""
    jobs = []

    def train(sources, out, recipe, **__):
        jobs.append(recipe)
        shutil.copytree(BUNDLED, out, dirs_exist_ok=True)

    def run(*_):
        jobs.append("reproduce")
        return [Trial(seed=len(jobs))]

    monkeypatch.delenv("OMOPMAP_DATA", raising=False)
    monkeypatch.setattr("omopmap.training.sources.all_sources", lambda data: [])
    monkeypatch.setattr("omopmap.training.matcher.train.train", train)
    monkeypatch.setattr("omopmap.training.paper.experiment.Experiment.run", run)
    return jobs


def test_a_training_has_two_stages_and_resumes_at_the_second(tmp_path, monkeypatch, started):
    def interrupted(sources, out, recipe, **options):
        if recipe.keep_encoder:
            raise KeyboardInterrupt
        whole(sources, out, recipe, **options)

    whole, command = training.train, f"train --out {tmp_path} --steps 10"
    monkeypatch.setattr(training, "train", interrupted)
    assert CliRunner().invoke(app, command).exit_code != 0
    monkeypatch.setattr(training, "train", whole)
    assert CliRunner().invoke(app, command).exit_code == 0
    assert [(stage.steps, stage.keep_encoder) for stage in started] == [(10, False), (5, True)]


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("train --out .", "model.json"),
        ("reproduce --data . --source cms --variant paper --out r.jsonl", "r.jsonl"),
    ],
)
def test_a_long_job_replaces_only_its_own_unchanged_output(
    tmp_path, monkeypatch, started, command, file
):
    def omopmap(more=""):
        return CliRunner().invoke(app, f"{command} {more}", catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    assert [omopmap().exit_code, omopmap().exit_code] == [0, 0]
    (tmp_path / file).write_text("mine")
    started.clear()
    with pytest.raises(OmopmapError, match="has been edited"):
        omopmap()
    assert (len(started), (tmp_path / file).read_text()) == (0, "mine")
    assert omopmap("--force").exit_code == 0
    assert (tmp_path / file).read_text() != "mine"
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]
