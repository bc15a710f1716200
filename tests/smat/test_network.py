from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from omopmap_models.smat.config import DEFAULT
from omopmap_models.smat.network import Smat
from omopmap_models.smat.tokens import Text
from tests.smat.tiny import TINY, WORDS, tiny_word_vectors

CONFIGS = {
    "paper": TINY,
    "no attention": replace(TINY, attention=False),
    "no name": replace(TINY, name=False),
    "default": DEFAULT,
}
phrases = st.lists(st.sampled_from([*WORDS, "größe", "dx_1"]), max_size=15).map(" ".join)
texts = st.lists(st.builds(Text, phrases, phrases), min_size=1, max_size=4)


@pytest.fixture(scope="module")
def word_vectors(tmp_path_factory):
    return tiny_word_vectors(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="module", params=CONFIGS)
def network(request, word_vectors):
    torch.manual_seed(0)
    config = CONFIGS[request.param]
    return (
        (Smat.pretrained(config) if config.contextual else word_vectors.network(config))
        .cpu()
        .eval()
    )


@settings(max_examples=15)
@given(columns=texts, fields=texts, size=st.integers(1, 4), padding=st.integers(0, 5))
def test_grid_scores_equal_pair_at_a_time_scores(network, columns, fields, size, padding):
    def padded(texts):
        vectors = {}
        for at, batch in network.tokeniser.batches(texts, size):
            tokens, name_length, length = map(torch.from_numpy, batch)
            tokens = torch.nn.functional.pad(tokens, (0, padding), value=5)
            vectors |= zip(at, network.encode_batch(tokens, name_length, length), strict=True)
        return torch.stack([vectors[i] for i in range(len(texts))])

    with torch.no_grad():
        left, right = ([network.encode([text]) for text in side] for side in (columns, fields))
        alone = torch.tensor([[network.grid(a, b).item() for b in right] for a in left])
        for encode in (network.encode, padded):
            grid = network.grid(encode(columns), encode(fields))
            torch.testing.assert_close(grid, alone, atol=1e-5, rtol=1e-4)


def test_every_configuration_reads_the_description_and_all_but_one_the_name(network):
    texts = [Text("birth date", "of the patient"), Text("drug", "of the patient")]
    first, renamed, reworded = network.encode([*texts, Text("birth date", "of the visit")])
    assert not torch.allclose(first, reworded, atol=1e-5)
    assert torch.allclose(first, renamed, atol=1e-5) == (not network.config.name)


def test_text_past_the_limit_is_cut(word_vectors):
    long = "patient " * TINY.description_tokens
    first, second = (
        word_vectors.network(TINY).eval().encode([Text(long, long), Text(long * 9, long + "drug")])
    )
    torch.testing.assert_close(first, second)


def test_saved_weights_give_the_same_vectors_and_fit_no_other_configuration(word_vectors, tmp_path):
    saved, loaded = word_vectors.network(TINY).eval(), word_vectors.network(TINY).eval()
    file = tmp_path / "weights.safetensors"
    file.write_bytes(saved.weights())
    loaded.load_weights(file)

    texts = [Text("birth date", "of the patient")]
    torch.testing.assert_close(loaded.encode(texts), saved.encode(texts), atol=2e-3, rtol=0)
    with pytest.raises(ValueError, match="another configuration"):
        word_vectors.network(CONFIGS["no name"]).load_weights(file)
