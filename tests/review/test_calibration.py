import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from omopmap.errors import OmopmapError
from omopmap.matching.calibrator import BUNDLED, Calibrator, DecisionKind, Evidence
from omopmap.matching.known import Known
from omopmap.review.recall import boost_recall
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.mapping import Status
from omopmap.training.stewards.measures import measure
from omopmap.training.stewards.simulation import SimulatedSteward, simulate
from omopmap_models.powarematch.runtime import Estimates, Runtime
from tests.workspaces import Believer, dictionary_of

OVERRULING = Evidence(DecisionKind.ACCEPT, score=0.01, rival=0.97, seconds=12)


@pytest.fixture(scope="module")
def calibrator():
    return Calibrator()


def histories(accuracy, count=1, **habits):
    rng = np.random.default_rng(3)
    return [simulate(SimulatedSteward(accuracy, **habits), 300, rng) for _ in range(count)]


def test_an_empty_history_has_no_disputes(calibrator):
    judgement = calibrator.judge([])
    assert judgement.probability.shape == judgement.disputed.shape == (0,)


def test_a_lone_good_steward_is_left_alone_and_a_poor_ones_errors_are_disputed(calibrator):
    assert measure(calibrator, histories(0.95, 30, insight=0.4)).right_disputed <= 0.05
    assert measure(calibrator, histories(0.7, 30, insight=0.4)).wrong_disputed >= 0.5


@pytest.mark.parametrize("before", [0, 300])
@pytest.mark.parametrize("decision", [OVERRULING, Evidence(DecisionKind.REJECT, 0.97)])
def test_overruling_a_sure_matcher_is_no_ground_for_a_dispute(calibrator, before, decision):
    [history] = histories(0.95)
    assert not calibrator.judge([*history.decisions[:before], decision]).disputed[-1]


@pytest.mark.parametrize("doubt", [{"confidence": 0.2}, {"others": 1}])
def test_overruling_in_doubt_is_disputed(calibrator, doubt):
    assert calibrator.judge([replace(OVERRULING, **doubt)]).disputed[0]


def on_screens(accuracy, rng):
    """A lone steward's rows, with no time or confidence, and whether each is right.

    The matcher is as on real sources: a little timid, yet wrong on 8% of its surest rows.
    """
    favourite = rng.choice([0.35, 0.55, 0.75, 0.95], 200)
    hit, right = rng.random((2, 200)) < [(favourite + 0.05).clip(max=0.92), np.full(200, accuracy)]
    other = (1 - favourite) * rng.uniform(0.3, 0.9, 200)
    scores = np.where(hit & right, [favourite, other], [other, favourite])
    return [Evidence(DecisionKind.ACCEPT, *pair) for pair in scores.T], right


def test_on_screens_right_corrections_stand_and_a_poor_stewards_wrong_ones_do_not(calibrator):
    rng, shares = np.random.default_rng(5), {}
    for accuracy in 1, 0.7:
        disputed = []
        for rows, right in (on_screens(accuracy, rng) for _ in range(20)):
            counted = [row.overrules for row in rows] & (right == (accuracy == 1))
            disputed += calibrator.judge(rows).disputed[counted].tolist()
        shares[accuracy] = np.mean(disputed)
    assert shares[1] <= 0.05
    assert shares[0.7] >= 0.5


@pytest.mark.parametrize(
    ("chance", "doubt", "disputed"),
    [
        (0.7, {}, False),
        (0.7, {"confidence": 0.3}, True),
        (0.7, {"others": 1}, True),
        (0.5, {}, True),
    ],
)
def test_a_slight_doubt_of_a_row_needs_more_grounds_than_the_matcher(
    monkeypatch, chance, doubt, disputed
):
    estimates = Estimates(*np.full((3, 100), chance, np.float32))
    monkeypatch.setattr(Runtime, "estimate", lambda *_: estimates)
    assert {*Calibrator().judge([replace(OVERRULING, seconds=None, **doubt)] * 100).disputed} == {
        disputed
    }


def test_always_overruling_a_sure_matcher_is_disputed(calibrator):
    assert calibrator.judge([OVERRULING] * 30).disputed.all()


def test_failed_checks_bring_earlier_decisions_into_dispute(calibrator):
    usual = Evidence(DecisionKind.ACCEPT, score=0.35, rival=0.3, seconds=10)
    passed, failed = (
        calibrator.judge([usual] * 20 + [replace(usual, check=check)] * 8)
        for check in (True, False)
    )
    assert failed.disputed[0]
    assert not passed.disputed[0]


def test_judging_imports_no_torch():
    script = (
        "import sys; from omopmap.matching.calibrator import *;"
        "Calibrator().judge([Evidence(DecisionKind.ACCEPT, 0.5)]); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", ["network.onnx", "calibrator.json"])
@pytest.mark.parametrize("content", [None, b"", b"[]", b"{}", b"\xff\x00"])
def test_a_missing_or_damaged_file_is_refused_with_a_remedy(tmp_path, name, content):
    shutil.copytree(BUNDLED, tmp_path, dirs_exist_ok=True)
    (tmp_path / name).unlink()
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(OmopmapError, match=r"missing or damaged\. Restore"):
        Calibrator(tmp_path)


@pytest.fixture(scope="module")
def scores():
    """Sure of `id`'s pair; it would propose one for `born` and one for `sex`."""
    return Believer().score(
        dictionary_of(["patient.id", "patient.born", "patient.sex", "audit.reason"]), load_cdm()
    )


def test_boosting_proposes_unless_a_pair_meets_the_auto_bar(scores):
    added = {pair.source_column: pair.status for pair in boost_recall(scores, Known())}
    assert added == {"id": Status.AUTO, "born": Status.PROPOSED, "sex": Status.PROPOSED}


def test_boosting_never_overrides_a_rejection_or_a_no_match(scores):
    rejected = frozenset({(0, scores.cdm.index["person", "person_id"])})
    added = boost_recall(scores, Known(columns={1: frozenset()}, rejected=rejected))
    assert [pair.source_column for pair in added] == ["sex"]


def test_boosting_adds_nothing_to_a_table_that_was_ruled_out(scores):
    added = boost_recall(scores, Known(tables={0: frozenset()}))
    assert not any(pair.target_column for pair in added)


def test_boosting_follows_an_answer_into_a_table_that_the_step_left_out(scores):
    step = {0: frozenset({scores.cdm.table_of[scores.cdm.index["death", "death_date"]]})}
    assert not any(pair.target_column for pair in boost_recall(scores, Known(tables=step)))
    born = {1: frozenset({scores.cdm.index["person", "year_of_birth"]})}
    added = {p.source_column: p.status for p in boost_recall(scores, Known(born, tables=step))}
    assert added == {"id": Status.AUTO, "sex": Status.PROPOSED}
