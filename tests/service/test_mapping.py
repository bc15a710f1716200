import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from omopmap.errors import OmopmapError
from omopmap.matching.calibrator import Calibrator
from omopmap.review.requests import ReviewError
from omopmap.schema.catalogue import load_cdm
from omopmap.service import drafts
from omopmap.service.history import manifests
from omopmap.service.mapping import map_source, stale_sources
from omopmap.service.reviews import load_review
from omopmap.service.validation import InvalidDataError
from omopmap.store.findings import list_findings
from omopmap.store.sources import add_version
from tests.workspaces import LEAD, YEAR, Believer, Credulous, dictionary_of


class Broken(Believer):
    def score(self, dictionary, cdm):
        scores = super().score(dictionary, cdm)
        scores.probability[1, 0] = np.nan
        return scores


def outputs(desk):
    folder = Path(desk.workspace.files.locate("sources/clinic/draft"))
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_source_is_stale_for_a_new_dictionary_or_model_until_it_is_mapped(desk):
    workspace = desk.workspace
    assert (stale_sources(workspace, "first"), stale_sources(workspace, "new")) == ([], ["clinic"])
    add_version(workspace, "clinic", dictionary_of(["patient.born"]), load_cdm())
    assert stale_sources(workspace, "first") == ["clinic"]
    draft = map_source(workspace, "clinic", Believer())
    written = outputs(desk)
    assert set(written) > {"candidates.csv", "mapping.csv", "queue.csv", "report.html"}
    assert written["queue.csv"].split() == ["source_table,source_column", "patient,born"]
    assert stale_sources(workspace, "first") == []
    assert (map_source(workspace, "clinic", Believer()), outputs(desk)) == (draft, written)


def test_a_failed_validation_names_the_row_and_leaves_earlier_results_as_they_were(desk):
    before = map_source(desk.workspace, "clinic", Believer()), outputs(desk)
    with pytest.raises(InvalidDataError, match=r"row 2 \(patient.born\)"):
        map_source(desk.workspace, "clinic", Broken("broken"))
    assert (desk.draft, outputs(desk)) == before
    assert [found.stage for found in list_findings(desk.workspace)] == ["scores"]
    map_source(desk.workspace, "clinic", Believer())  # The broken model is rolled back.
    assert list_findings(desk.workspace) == []


def test_a_failed_mapping_validation_keeps_the_new_scores_out_of_use(desk, monkeypatch):
    before, build = desk.draft, drafts.build_draft
    doubled = lambda review: replace(build(review), pairs=build(review).pairs * 2)  # noqa: E731
    monkeypatch.setattr(drafts, "build_draft", doubled)
    with pytest.raises(InvalidDataError, match="each pair only once"):
        map_source(desk.workspace, "clinic", Believer("second"))
    assert desk.draft == before


def test_a_damaged_calibrator_is_a_finding(desk, monkeypatch, tmp_path):
    monkeypatch.setattr(drafts, "load_calibrator", lambda workspace: Calibrator(tmp_path))
    desk.decide("patient.born", YEAR)
    with pytest.raises(OmopmapError, match="missing or damaged"):
        drafts.refresh_draft(desk.workspace, "clinic")
    [found] = list_findings(desk.workspace, "clinic")
    assert "The calibrator" in found.messages[0]


def test_a_lost_grid_is_made_again(desk):
    shutil.rmtree(desk.workspace.files.locate("sources/clinic/scores"))
    map_source(desk.workspace, "clinic", Believer())
    assert desk.workspace.files.exists("sources/clinic/scores/1-first/probability.parquet")


def test_new_decisions_are_calibrated_into_the_draft_and_then_the_release(desk):
    workspace = desk.workspace
    desk.decide("patient.born", YEAR, confidence=0.8)
    assert drafts.stale_drafts(workspace) == ["clinic"]
    seen = drafts.refresh_draft(workspace, "clinic", Credulous())
    assert drafts.stale_drafts(workspace) == []
    assert "patient,born,person,year_of_birth,0.8000,reviewed" in outputs(desk)["mapping.csv"]
    drafts.publish(workspace, "clinic", LEAD, seen.digest)
    text = workspace.files.read("sources/clinic/releases/1/mapping.csv").decode()
    rows = {row["source_column"]: row for row in csv.DictReader(text.splitlines())}
    assert {row["status"] for row in rows.values()} == {"reviewed", "auto"}
    assert (rows["born"]["probability"], rows["born"]["decided_by"]) == ("0.8000", "steward1")
    assert b"patient,sex" in workspace.files.read("sources/clinic/releases/1/open.csv")


def test_a_doubt_that_no_refresh_has_found_yet_still_blocks_signing(desk, monkeypatch):
    monkeypatch.setattr(drafts, "load_calibrator", lambda workspace: Credulous())
    desk.decide("patient.born", YEAR, confidence=0.1)
    with pytest.raises(ReviewError, match="in dispute"):
        drafts.publish(desk.workspace, "clinic", LEAD, desk.draft.digest)


def test_a_lead_signs_what_was_shown_though_showing_wrote_and_validated_nothing(desk, monkeypatch):
    workspace, before = desk.workspace, outputs(desk)
    desk.decide("patient.born", YEAR, confidence=0.8)
    with monkeypatch.context() as showing:
        showing.setattr(drafts, "load_calibrator", lambda workspace: Credulous())
        showing.setattr(drafts, "check_mapping", lambda *_: pytest.fail("It validated."))
        shown = drafts.prepare_signing(workspace, "clinic").draft
    assert outputs(desk) == before
    assert [p.probability for p in shown.settled if p.source_column == "born"] == [0.8]
    assert drafts.publish(workspace, "clinic", LEAD, shown.digest).draft_hash == shown.digest
    assert "year_of_birth,0.8000,reviewed" in outputs(desk)["mapping.csv"]


def test_the_shown_draft_has_the_calibrators_doubts_and_is_re_ranked_by_them(desk, monkeypatch):
    monkeypatch.setattr(drafts, "load_calibrator", lambda workspace: Credulous())
    desk.decide("patient.born", YEAR, confidence=0.1)
    assert load_review(desk.workspace, "clinic").live.probability.max() == 1
    signing = drafts.prepare_signing(desk.workspace, "clinic")
    assert "1 in dispute" in signing.obstacle
    assert signing.draft == drafts.refresh_draft(desk.workspace, "clinic")


def test_a_shown_draft_that_fails_validation_is_not_signed(desk, monkeypatch):
    build = drafts.build_draft
    doubled = lambda review: replace(build(review), pairs=build(review).pairs * 2)  # noqa: E731
    monkeypatch.setattr(drafts, "build_draft", doubled)
    desk.decide("patient.born", YEAR, by=LEAD)
    shown = drafts.prepare_signing(desk.workspace, "clinic").draft
    with pytest.raises(InvalidDataError, match="each pair only once"):
        drafts.publish(desk.workspace, "clinic", LEAD, shown.digest)
    assert manifests(desk.workspace, "clinic") == []


def test_a_stored_dictionary_that_fails_its_suite_gets_no_draft(desk):
    before = desk.draft
    add_version(desk.workspace, "clinic", dictionary_of(["patient.born", "patient. "]), load_cdm())
    with pytest.raises(InvalidDataError, match="a column name"):
        map_source(desk.workspace, "clinic", Believer())
    assert desk.draft == before
