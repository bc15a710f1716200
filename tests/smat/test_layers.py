import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from omopmap_models.smat.layers import (
    BiLstm,
    Classifier,
    Reader,
    attention_over_attention,
    mask_of,
    max_pool,
)
from tests.smat.tiny import TINY


@given(st.lists(st.integers(1, 9), min_size=1, max_size=5), st.integers(0, 3))
def test_bilstm_equals_a_packed_bidirectional_lstm(lengths, padding):
    torch.manual_seed(0)
    ours, theirs = BiLstm(4, 3), nn.LSTM(4, 3, batch_first=True, bidirectional=True)
    back = {f"{name}_reverse": weight for name, weight in ours.back.state_dict().items()}
    theirs.load_state_dict(ours.ahead.state_dict() | back)
    length = torch.tensor(lengths)
    states = torch.randn(len(lengths), max(lengths) + padding, 4)

    packed = pack_padded_sequence(states, length, batch_first=True, enforce_sorted=False)
    expected, _ = pad_packed_sequence(theirs(packed)[0], True, total_length=states.shape[1])

    real = mask_of(states, length)
    torch.testing.assert_close(ours(states, length)[real], expected[real])


@pytest.mark.parametrize("padding", [0, 2])
def test_attention_over_attention_worked_by_hand(padding):
    # The name is the identity, so exp(I) has the rows (1, 3), (2, 2) and (5, 1).
    # alpha's columns: (1, 2, 5) / 8 and (3, 2, 1) / 6.
    # beta's rows: (1/4, 3/4), (1/2, 1/2) and (5/6, 1/6); their mean is (19, 17) / 36.
    description = [[0, math.log(3)], [math.log(2), math.log(2)], [math.log(5), 0]]
    name = [[1.0, 0], [0, 1]]
    junk = [[7.0, 9]] * padding

    gamma = attention_over_attention(
        torch.tensor([description + junk]),
        torch.tensor([3]),
        torch.tensor([name + junk]),
        torch.tensor([2]),
    )

    assert gamma[0].tolist() == pytest.approx([261 / 864, 250 / 864, 353 / 864] + [0] * padding)


def test_max_pooling_ignores_padding():
    states = torch.tensor([[[-3.0, 1], [-2, 0], [9, 9]]])
    assert max_pool(states, torch.tensor([2])).tolist() == [[-2, 1]]


def test_the_classifier_is_one_hidden_layer_over_summaries_and_difference():
    torch.manual_seed(0)
    reader = Reader(4, TINY)
    classifier = Classifier(reader, TINY)
    left, right = torch.randn(2, 5, reader.summary_width + reader.pooled_width)
    (left_summary, left_pooled), (right_summary, right_pooled) = left.chunk(2, 1), right.chunk(2, 1)

    features = torch.cat([left_summary, right_summary, (left_pooled - right_pooled).abs()], dim=1)
    parts = classifier.left, classifier.right, classifier.difference
    hidden = features @ torch.cat([part.weight for part in parts], dim=1).T + classifier.left.bias

    torch.testing.assert_close(classifier(left, right), classifier.out(hidden.relu())[:, 0])
