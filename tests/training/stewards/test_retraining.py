from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from omopmap.errors import OmopmapError
from omopmap.matching.calibrator import Calibrator, DecisionKind, Evidence, Judgement
from omopmap.training.stewards.histories import LabelledHistory
from omopmap.training.stewards.measures import Measures, better, measure
from omopmap.training.stewards.retraining import enough, retrain
from omopmap.training.stewards.simulation import SimulatedSteward, simulate
from omopmap.training.stewards.starting import train_starting


def outcomes(*right):
    return [LabelledHistory((Evidence(DecisionKind.ACCEPT, 0.5),) * len(right), right)]


def hasty_site(stewards, rng):
    """Their errors are their quickest decisions, and only every other outcome is known."""
    histories = (simulate(SimulatedSteward(0.8, hesitation=-3), 150, rng) for _ in range(stewards))
    return [
        LabelledHistory(h.decisions, tuple(None if t % 2 else r for t, r in enumerate(h.right)))
        for h in histories
    ]


def test_retraining_learns_a_sites_own_habit_from_partial_labels(tmp_path):
    rng = np.random.default_rng(0)
    retrain(hasty_site(8, rng), tmp_path)
    held_out = hasty_site(8, rng)
    champion, challenger = (measure(c, held_out) for c in (Calibrator(), Calibrator(tmp_path)))
    assert better(challenger, champion)
    assert not better(champion, challenger)


def test_a_seed_gives_the_same_starting_calibrator(tmp_path):
    for name, seed in {"a": 0, "b": 0, "c": 1}.items():
        train_starting(tmp_path / name, stewards=8, epochs=2, seed=seed)
    a, b, c = (Calibrator(tmp_path / name).version for name in "abc")
    assert a == b != c


def test_without_outcomes_nothing_is_trained_or_measured(tmp_path):
    with pytest.raises(OmopmapError, match="nothing to learn"):
        retrain(outcomes(None, None), tmp_path)
    with pytest.raises(OmopmapError, match="nothing to measure"):
        measure(Calibrator(), outcomes())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("right", "wrong", "expected"), [(180, 20, True), (179, 20, False), (500, 19, False)]
)
def test_enough_needs_many_outcomes_of_both_kinds(right, wrong, expected):
    assert enough(outcomes(*[True] * right, *[False] * wrong, *[None] * 50)) is expected


def test_measures_count_known_outcomes_only():
    judgement = Judgement(np.array([0.8, 0.5, 0.5, 0.1]), np.array([False, True, True, True]))
    calibrator = SimpleNamespace(judge=lambda _: judgement)
    assert measure(calibrator, outcomes(True, True, False, None)) == Measures(
        3, pytest.approx(-np.log(0.8 * 0.5 * 0.5) / 3), pytest.approx(0.18), 0.5, 1
    )


def test_truer_probabilities_do_not_excuse_worse_disputes():
    champion = Measures(500, 0.4, 0.1, right_disputed=0.05, wrong_disputed=0.6)
    assert not better(champion, champion)
    assert better(replace(champion, log_loss=0.3), champion)
    assert not better(replace(champion, log_loss=0.3, right_disputed=0.3), champion)
