from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omopmap_models.powarematch.features import DECISION_WIDTH, DecisionKind, Evidence, encode

PLAIN = Evidence(DecisionKind.ACCEPT, 0.6)
SHARE = st.floats(0, 1)
DECISIONS = st.builds(
    Evidence,
    st.sampled_from(DecisionKind),
    SHARE,
    st.none() | SHARE,
    st.none() | SHARE,
    st.none() | st.floats(-5, 1e9),
    st.just(0),
    st.integers(0, 200),
    st.none() | st.booleans(),
    st.booleans(),
)


@given(st.lists(DECISIONS, min_size=1, max_size=6))
def test_any_history_gives_small_finite_numbers(history):
    assert np.abs(encode(history)).max() < 10


@pytest.mark.parametrize(
    "change",
    [
        {"confidence": 0.5},
        {"seconds": 0},
        {"rival": 0.5},
        {"others": 2, "agreeing": 1},
        {"verdict": DecisionKind.NO_MATCH},
        {"verdict": DecisionKind.REJECT, "score": 0.4},
    ],
)
def test_a_missing_value_or_another_kind_is_told_from_a_neutral_one(change):
    plain, changed = (encode([d])[0, :DECISION_WIDTH] for d in (PLAIN, replace(PLAIN, **change)))
    assert np.abs(plain - changed).max() >= 1


def test_a_card_counts_once_in_the_record():
    first = replace(PLAIN, rival=0.2, check=False, others=1)
    once, twice = encode([first]), encode([first, replace(first, further=True)])
    assert once[0, DECISION_WIDTH:].any()
    assert once[0, DECISION_WIDTH:].tolist() == twice[0, DECISION_WIDTH:].tolist()
