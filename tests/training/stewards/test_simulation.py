import numpy as np
import pytest

from omopmap.training.stewards.cards import deal
from omopmap.training.stewards.simulation import SimulatedSteward, population, simulate


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_favourite_is_right_about_half_the_time_and_about_as_often_as_it_claims(rng):
    sources = [deal(200, rng) for _ in range(60)]
    claimed = np.concatenate([cards.probability[:, 0] for cards in sources])
    right = np.concatenate([cards.truth == 0 for cards in sources])
    assert right.mean() == pytest.approx(0.5, abs=0.05)
    for part in (claimed < 0.4, claimed > 0.7):
        assert right[part].mean() == pytest.approx(claimed[part].mean(), abs=0.05)


@pytest.mark.parametrize("habit", ["tiring", "struggling", "following", "deferring"])
def test_habits_move_errors_and_keep_accuracy(rng, habit):
    cards = deal(6000, rng)
    plain, habitual = (SimulatedSteward(0.7, **{habit: h}).answer(cards, rng) for h in (0, 1))
    assert np.mean(habitual == cards.truth) == pytest.approx(0.7, abs=0.02)

    def sign(taken):
        wrong = taken != cards.truth
        return {
            "tiring": wrong[3000:].mean(),
            "struggling": wrong[cards.probability[:, 0] < 0.4].mean(),
            "following": np.mean(taken == 0),
            "deferring": wrong[cards.truth > 2].mean(),
        }[habit]

    assert sign(habitual) > sign(plain) + 0.03


def test_an_overconfident_steward_claims_more_than_they_achieve(rng):
    history = simulate(SimulatedSteward(0.6, usual_confidence=0.95), 500, rng)
    assert np.mean([d.confidence for d in history.decisions]) > np.mean(history.right) + 0.2


def test_a_seed_gives_the_same_stewards():
    first, second = (list(population(3, np.random.default_rng(1))) for _ in range(2))
    assert first == second
