"""What `status` says of a source's training is what the training jobs do."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from omopmap.cli.app import app
from omopmap.matching.model import BUNDLED
from omopmap.schema.labelled import LabelledSource
from omopmap.service.labelled import ingest_labelled
from omopmap.service.watching import Watch
from omopmap.store.ingested import save_labelled
from omopmap.store.sources import set_trains
from omopmap.store.workspace import open_workspace
from omopmap.training.promotion.jobs.matcher import matcher_job
from omopmap.training.reviews import adjudicated_histories
from tests.workspaces import YEAR, dictionary_of

LABELS = "--mapping mapping.csv --labelled"


@pytest.fixture
def omopmap(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMOPMAP_HOME", str(tmp_path / "home"))
    Path("dictionary.csv").write_text("table,column,type\npatient,born,date\npatient,sex,text\n")
    Path("mapping.csv").write_text(
        "source_table,source_column,target_table,target_column\npatient,born,person,year_of_birth\n"
    )
    return lambda arguments: CliRunner().invoke(app, arguments)


def used(workspace):
    """The site's sources that the matcher's next training would read."""
    job = matcher_job(workspace, BUNDLED)
    return {entry["source"].casefold() for entry in job.data} & {"clinic"} if job else set()


def labelled(name):
    answers = {("patient", "born"): frozenset({("person", "year_of_birth")})}
    return LabelledSource(name, "clinics", dictionary_of(), answers)


@pytest.mark.parametrize("again", ["clinic", "CLINIC dictionary.csv", "clinic --family other"])
def test_labels_for_a_source_that_opted_out_are_refused(omopmap, again):
    omopmap("add clinic dictionary.csv --no-train")
    refusal = omopmap(f"add {again} {LABELS}").exception
    assert used(open_workspace()) == set()
    assert "opted out" in str(refusal)
    assert "models never see it" in omopmap("status clinic").output


def test_labels_with_train_end_the_opt_out(omopmap):
    omopmap("add clinic dictionary.csv --no-train")
    assert omopmap(f"add clinic {LABELS} --train").exit_code == 0
    assert used(open_workspace()) == {"clinic"}
    assert "models may learn" in omopmap("status clinic").output


@pytest.mark.parametrize("store", [save_labelled, ingest_labelled])
def test_labels_that_are_stored_beside_an_opt_out_do_not_train(omopmap, store):
    omopmap("add clinic dictionary.csv --no-train")
    workspace = open_workspace()
    store(workspace, labelled("Clinic"))
    assert used(workspace) == set()
    assert "for training" not in omopmap("status").output
    watch = Watch(workspace, "labels")
    assert [watch.look(), watch.look()] == [False, False]

    omopmap("add clinic --train")
    assert used(workspace) == {"clinic"}
    assert "for training: clinic" in omopmap("status").output


def test_an_opt_out_covers_releases_and_stewards_decisions(desk):
    desk.decide("patient.born", YEAR)
    desk.calibrate()
    desk.sign()
    assert (used(desk.workspace), len(adjudicated_histories(desk.workspace))) == ({"clinic"}, 1)
    set_trains(desk.workspace, "clinic", False)
    assert (used(desk.workspace), adjudicated_histories(desk.workspace)) == (set(), [])
