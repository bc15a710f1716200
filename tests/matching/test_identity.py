"""A matcher's version covers all that changes its scores."""

import csv
import io
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from omopmap.cli.app import app
from omopmap.errors import OmopmapError
from omopmap.matching.live import rerank
from omopmap.matching.matcher import Matcher
from omopmap.matching.model import RECORD
from omopmap.readers.dictionary import read_dictionary
from omopmap.registry.champion import load_matcher
from omopmap.schema.catalogue import load_cdm
from omopmap.service.mapping import map_source, stale_sources
from omopmap.store.scores import load_scores, save_scores
from omopmap.store.sources import load_version
from tests.conftest import ROOT
from tests.matching.beliefs import answered
from tests.matching.folders import FIRST_DIGEST, edited, first_release
from tests.workspaces import YEAR, Credulous

EXAMPLE = read_dictionary([ROOT / "examples" / "dictionary.csv"]).dictionary
KNOWN = answered("person.person_id", "person.person_source_value")


def omopmap(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def test_run_scores_again_whenever_the_lexicon_changes(tmp_path, monkeypatch):
    def best_fields():
        omopmap("run", "nl")
        (file,) = tmp_path.rglob("candidates.csv")
        rows = csv.DictReader(io.StringIO(file.read_text("utf-8-sig")))
        return [row["target_column"] for row in rows if row["rank"] == "1"]

    monkeypatch.setenv("OMOPMAP_HOME", str(tmp_path / "home"))
    (tmp_path / "nl.csv").write_text("table,column,type\nklnt,klnt_id,int\nklnt,gslcht,text\n")
    omopmap("add", "nl", tmp_path / "nl.csv", "--no-train")
    plain = best_fields()
    monkeypatch.setenv("OMOPMAP_LEXICON", str(tmp_path / "ours.txt"))
    for term, field in ("sex", "gender"), ("ethnicity", "ethnicity|race"):
        (tmp_path / "ours.txt").write_text(f"patient: klnt\n{term}: gslcht\n")
        assert re.match(field, best_fields()[1])
    monkeypatch.delenv("OMOPMAP_LEXICON")
    assert best_fields() == plain


def test_the_mapping_dag_finds_a_source_stale_after_a_change_of_lexicon(
    desk, tmp_path, monkeypatch
):
    desk.load(model=Matcher().version)
    assert stale_sources(desk.workspace, load_matcher(desk.workspace).version) == []
    (tmp_path / "ours.txt").write_text("patient: klnt\n")
    monkeypatch.setenv("OMOPMAP_LEXICON", str(tmp_path / "ours.txt"))
    assert stale_sources(desk.workspace, load_matcher(desk.workspace).version) == ["clinic"]


def test_a_models_own_live_weights_rerank_its_stored_scores(desk, tmp_path):
    def shun_all(weights):
        weights.clear()
        weights["table: passed over"] = weights["table: fed"] = -40

    matcher = Matcher(edited(tmp_path / "model", "live.json", shun_all))
    assert matcher.version[:16] != Matcher().version[:16]
    desk.decide("patient.born", YEAR)
    map_source(desk.workspace, "clinic", matcher, Credulous())
    assert desk.review.scores.probability[desk.column("patient.sex")].max() > 0.1
    assert desk.review.live.probability[desk.column("patient.sex")].max() < 1e-6


def test_stored_scores_keep_their_cues(desk):
    map_source(desk.workspace, "clinic", Matcher(), Credulous())
    stored = desk.review.scores
    assert stored.cues[:, :-2].any()
    assert np.array_equal(stored.cues, Matcher().score(stored.dictionary, stored.cdm).cues)


@pytest.mark.parametrize("stage", ["pairs", "nothing", "feeds", "live"])
def test_a_weight_whose_feature_is_missing_is_an_error(tmp_path, stage):
    def add_weight(content):
        (content if stage == "live" else content["structure"][stage])["moon: phase"] = 1.0

    folder = edited(tmp_path / "model", "live.json" if stage == "live" else RECORD, add_weight)
    with pytest.raises(OmopmapError, match="moon: phase"):
        Matcher(folder).score(EXAMPLE, load_cdm())


def test_stored_scores_with_such_a_weight_ask_to_be_made_again(desk):
    source = desk.review.source
    version = load_version(desk.workspace, source, source.version)
    scores = replace(desk.review.scores, live_weights={"moon: phase": 1.0})
    save_scores(desk.workspace, source, version, scores)
    with pytest.raises(OmopmapError, match=r"omopmap run clinic.*moon: phase"):
        load_scores(desk.workspace, source, version)


def test_a_model_of_the_first_release_keeps_its_digest_and_its_scores(tmp_path):
    """If this fails after a change to the scoring, raise `_SCORING` and renew the kept scores."""
    matcher = Matcher(first_release(tmp_path / "model"))
    assert matcher.version.startswith(FIRST_DIGEST)
    scores = matcher.score(EXAMPLE, load_cdm())
    kept = json.loads((Path(__file__).with_name("kept") / "scores.json").read_bytes())
    found = {
        "best": scores.probability.max(axis=1),
        "nothing": scores.nothing,
        "feeds": scores.feeds.max(axis=1),
        "best in review": rerank(scores, KNOWN).probability.max(axis=1),
    }
    for name, values in kept.items():
        assert np.allclose(found[name], values, atol=1e-3), name
