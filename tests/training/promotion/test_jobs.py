from dataclasses import replace

import numpy as np
import pytest

from omopmap.matching.model import BUNDLED
from omopmap.store.ingested import save_labelled
from omopmap.store.sources import set_trains
from omopmap.training.matcher.examples import draw_weight
from omopmap.training.promotion.jobs import calibrator, matcher
from omopmap.training.sources import Split, invented_sources, split_of
from omopmap.training.stewards.simulation import SimulatedSteward, simulate
from tests.training.promotion.models import sign_example

INVENTED = invented_sources()


def local(name, family=None, columns=None):
    source = INVENTED[0]
    answers = dict(list(source.answers.items())[:columns])
    return replace(source, name=name, family=family or name, answers=answers, invented=False)


def held(signed, seen=(), ingested=()):
    return [source.name for source in matcher.hold_out([*ingested, *signed], signed, seen)]


def uses(job):
    return {entry["source"]: entry["use"] for entry in job.data}


def test_the_newest_signed_source_that_the_champion_never_saw_is_kept_for_the_gate():
    assert held([local("a"), local("b")]) == ["b"]
    assert held([local("a"), local("b")], seen={"b"}) == ["a"]
    assert held([local("a"), local("b")], seen={"a", "b"}) == []
    assert held([local("a"), local("b"), local("tiny", columns=10)]) == ["b"]


def test_its_whole_family_is_kept_out_of_training():
    assert held([local("a"), local("b", "f")], ingested=[local("c", "f")]) == ["c", "b"]


def test_the_only_source_with_something_to_teach_is_trained_on():
    omap = replace(local("omap_mimic", "mimic"), labelled_fields=frozenset())
    assert held([local("a")]) == held([local("a")], {"mimic"}, [omap]) == []
    assert held([local("a")], (), [omap]) == ["a"]


def test_local_sources_make_up_about_a_quarter_of_the_draws():
    rest = [source for source in INVENTED if split_of(source) is Split.TRAIN][:24]
    mixed = matcher.mix([*rest, local("a"), local("b")])
    weights = np.array(list(map(draw_weight, mixed)))
    share = weights[[not source.invented for source in mixed]].sum() / weights.sum()
    assert share == pytest.approx(0.25, abs=0.04)


def test_a_job_follows_releases_ingested_labels_and_opting_out(workspace):
    assert matcher.matcher_job(workspace, BUNDLED) is None
    sign_example(workspace, "first")
    locked = matcher.matcher_job(workspace, BUNDLED)
    assert uses(locked)["first"] == "train"
    assert uses(locked)["hospital_edtrack"] == "reserved"

    sign_example(workspace, "second")
    both = matcher.matcher_job(workspace, BUNDLED)
    assert (uses(both)["first"], uses(both)["second"]) == ("train", "gate")
    assert both.name != locked.name

    set_trains(workspace, "second", False)
    assert matcher.matcher_job(workspace, BUNDLED).name == locked.name
    save_labelled(workspace, local("theirs"))
    assert uses(matcher.matcher_job(workspace, BUNDLED))["theirs"] == "train"


def test_whole_histories_that_the_champion_never_saw_are_kept_for_the_gate():
    rng = np.random.default_rng(0)
    histories = [simulate(SimulatedSteward(0.8), 50, rng) for _ in range(8)]
    kept = calibrator.hold_out(histories, ())
    assert 0.25 <= calibrator.outcomes(*kept) / calibrator.outcomes(*histories) <= 0.5
    later = calibrator.hold_out(histories, set(map(calibrator.identity, kept)))
    assert later
    assert not any(history in kept for history in later)
    assert calibrator.hold_out(histories[:1], ()) == []


def test_a_history_stays_itself_as_it_grows():
    history = simulate(SimulatedSteward(0.8), 50, np.random.default_rng(0))
    early = replace(history, decisions=(replace(history.decisions[0], others=7),), right=(None,))
    assert calibrator.identity(early) == calibrator.identity(history)
