import pytest
from typer.testing import CliRunner

from omopmap.cli.app import app
from omopmap.errors import OmopmapError
from omopmap.matching.matcher import Matcher
from omopmap.registry.champion import matcher_state, resolve
from omopmap.service.models import find_matcher
from omopmap.store.releases import load_release
from omopmap.store.sources import get_source
from tests.matching.folders import FIRST_DIGEST, edited, first_release
from tests.training.promotion.models import better_challenger, spoiled, worse_challenger
from tests.workspaces import LEAD, YEAR, Desk


def omopmap(*arguments, answer=None):
    return CliRunner().invoke(app, list(map(str, arguments)), answer, catch_exceptions=False).output


def test_a_worse_folder_is_promoted_only_by_force_and_rolled_back(workspace, tmp_path):
    folder = spoiled(tmp_path / "model")
    with pytest.raises(OmopmapError, match="gate refuses"):
        omopmap("promote", folder, "--yes")
    assert resolve(workspace) == "1"
    assert "Version 2 of the matcher is the champion" in omopmap("promote", folder, "--force")
    assert "already" in omopmap("promote", 2)
    omopmap("promote", "--rollback", "--by", "admin")
    first, second = (line.split() for line in omopmap("promote", "--list").splitlines()[2:4])
    assert first[:3] == ["1", "champion", Matcher().model.digest]
    assert second[:5] == ["2", Matcher(folder).model.digest, "rolled", "back", "admin"]


def test_a_waiting_challenger_needs_a_yes(workspace, registry, tmp_path):
    better = better_challenger(workspace, tmp_path / "model")
    with pytest.raises(OmopmapError, match="Nothing was promoted"):
        omopmap("promote")
    assert resolve(workspace) != str(better)
    assert "hospital_edtrack" in omopmap("promote", "--by", "lead", answer="y\n")
    assert resolve(workspace) == str(better)
    assert registry.get(better).tags["by"] == "lead"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "No matcher is registered yet"),
        (["--rollback"], "no earlier champion"),
        (["3", "--rollback"], "Choose one"),
        (["no-such-folder"], "missing or damaged"),
    ],
)
def test_a_request_that_cannot_be_met_registers_nothing(registry, arguments, message):
    with pytest.raises(OmopmapError, match=message):
        omopmap("promote", *arguments)
    assert not registry.started


def test_the_model_option_takes_aliases_and_versions(workspace, tmp_path):
    assert find_matcher("champion").version == Matcher().version
    worse_challenger(workspace, tmp_path / "model")
    versions = [find_matcher(ref).version for ref in ("champion", "1", "challenger", "2")]
    assert versions == [Matcher().version] * 2 + [Matcher(tmp_path / "model").version] * 2
    with pytest.raises(OmopmapError, match="no version 3"):
        find_matcher("3")


def test_a_new_champion_rescores_and_alters_no_decision_or_release(workspace, tmp_path):
    desk = Desk(workspace).load()
    desk.decide("patient.born", YEAR, by=LEAD)
    desk.sign()
    release = load_release(workspace, get_source(workspace, desk.name))
    assert desk.mapped("patient.sex")

    omopmap("promote", spoiled(tmp_path / "model"), "--force")
    omopmap("run", desk.name)
    assert desk.draft.model == Matcher(tmp_path / "model").version
    assert not any(pair.target_column for pair in desk.pairs("patient.sex"))
    assert desk.mapped("patient.born") == {YEAR: "reviewed"}
    assert load_release(workspace, get_source(workspace, desk.name)) == release


def test_a_model_keeps_its_number_whatever_the_lexicon(registry, tmp_path, monkeypatch):
    omopmap("promote", first_release(tmp_path / "model"), "--force")
    listed, number = omopmap("promote", "--list"), resolve(registry.workspace)
    assert registry.get(number).tags["job"] == f"folder-{FIRST_DIGEST}"
    before = matcher_state(registry.workspace)
    (tmp_path / "ours.txt").write_text("patient: klnt\n")
    monkeypatch.setenv("OMOPMAP_LEXICON", str(tmp_path / "ours.txt"))
    assert "already" in omopmap("promote", tmp_path / "model")
    assert omopmap("promote", "--list") == listed
    assert matcher_state(registry.workspace) != before


def test_a_registered_model_keeps_its_own_live_weights(workspace, tmp_path):
    folder = edited(tmp_path / "model", "live.json", lambda own: own.update({"table: fed": 9}))
    assert "Version 2 " in omopmap("promote", folder, "--force")
    assert find_matcher("champion").model.live_weights["table: fed"] == 9
