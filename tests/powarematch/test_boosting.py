import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from omopmap_models.powarematch.boosting import BoostRule, boost

SCORES = np.array([[0.9, 0.1, 0.85], [0.3, 0.2, 0.1]])
KEPT = np.array([[True, False, False], [False, False, False]])


@pytest.mark.parametrize(
    ("rule", "added"),
    [
        (BoostRule.UNIFORM, [[0, 0, 1], [1, 1, 0]]),
        (BoostRule.MAX_DELTA_ROW, [[0, 0, 1], [1, 1, 1]]),
        (BoostRule.MAX_DELTA_COLUMN, [[0, 1, 1], [0, 1, 1]]),
        (BoostRule.DOMINANTS, [[0, 0, 1], [0, 1, 1]]),
    ],
)
def test_each_rule_adds_its_own_pairs(rule, added):
    assert boost(SCORES, KEPT, KEPT, rule, 0.2).tolist() == added


@given(
    arrays(float, (3, 4), elements=st.floats(0, 1)),
    arrays(bool, (3, 4)),
    arrays(bool, (3, 4)),
    st.sampled_from(BoostRule),
    st.floats(0, 1),
)
def test_no_rule_adds_what_was_ruled_on(scores, kept, ruled, rule, theta):
    assert not (boost(scores, kept, ruled, rule, theta) & (kept | ruled)).any()
