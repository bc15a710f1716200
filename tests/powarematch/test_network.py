import numpy as np
import pytest
import torch

from omopmap.training.stewards.simulation import SimulatedSteward, simulate
from omopmap_models.powarematch.features import encode
from omopmap_models.powarematch.fitting import Example, fit, loss
from omopmap_models.powarematch.network import PoWareMatch
from omopmap_models.powarematch.runtime import BUNDLED, GRAPH, WEIGHTS, Runtime
from omopmap_models.powarematch.weights import load_weights


def history(cards):
    return simulate(
        SimulatedSteward(0.8, rejects=0.3, shared=0.3), cards, np.random.default_rng(cards)
    )


def heads(network, rows):
    return network(torch.from_numpy(rows)[:, None])[:, 0].sigmoid().detach().numpy()


@pytest.fixture(scope="module")
def bundled():
    return load_weights((BUNDLED / WEIGHTS).read_bytes())


@pytest.mark.parametrize("cards", [1, 40, 3000])
def test_the_bundled_graph_agrees_with_the_bundled_weights_in_torch(bundled, cards):
    decisions = history(cards).decisions
    estimates = Runtime((BUNDLED / GRAPH).read_bytes()).estimate(decisions)
    ran = np.c_[estimates.right, estimates.precision, estimates.f_measure]
    np.testing.assert_allclose(ran, heads(bundled, encode(decisions)), atol=1e-4)


def test_padding_and_unknown_targets_add_no_loss(bundled):
    short, long = history(5), history(30)
    known = Example(encode(short.decisions), short.targets())
    unknown = Example(encode(long.decisions), long.targets() * np.nan)
    with torch.no_grad():
        assert loss(bundled, [unknown]) == 0
        torch.testing.assert_close(loss(bundled, [known, unknown]), loss(bundled, [known]))


def test_each_head_learns_its_own_target():
    torch.manual_seed(0)
    network, rows = PoWareMatch(), encode(history(10).decisions)
    targets = np.tile(np.float32([0.8, 0.5, 0.2]), (len(rows), 1))
    fit(network, [[Example(rows, targets)]] * 60, steps=60, rate=5e-3)
    np.testing.assert_allclose(heads(network, rows), targets, atol=0.05)
