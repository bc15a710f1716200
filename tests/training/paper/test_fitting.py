import numpy as np
import pytest
import torch

from omopmap.training.paper.fitting import PaperRecipe, batch_shares, fit, score
from omopmap.training.paper.measures import measure
from omopmap.training.paper.pairs import split
from tests.smat.tiny import TINY


@pytest.mark.parametrize(("asked", "share"), [(0.5, 0.5), (0.1, 0.1), (None, 1 / 6)])
def test_matches_make_up_the_fixed_share_of_a_batch(toy, asked, share):
    train = split(toy.matches, 0).train
    shares = batch_shares(train, asked)
    assert shares.sum() == pytest.approx(1)
    assert shares[train.matches].sum() == pytest.approx(share, abs=0.002)
    assert not shares[~train.pairs].any()


def test_scoring_in_blocks_gives_the_whole_grid(toy, word_vectors):
    network, sentences = word_vectors.network(TINY), toy.sentences()
    in_blocks = score(network, sentences)
    whole = network.grid(*map(network.encode, sentences))
    np.testing.assert_allclose(in_blocks, whole.detach().cpu(), atol=1e-5)


def test_it_learns_pairs_that_it_was_not_shown(toy, word_vectors):
    torch.manual_seed(0)
    parts, recipe = (
        split(toy.matches, 0),
        PaperRecipe(TINY, positive_share=0.3, epochs=75, rate=0.02),
    )
    network = word_vectors.network(TINY)
    assert measure(score(network, toy.sentences()), parts.test, 0).f1 < 0.5

    logits = dict(fit(network, toy.sentences(), parts.train, recipe, 0))

    assert measure(logits[recipe.epochs], parts.test, 0).f1 > 0.9
