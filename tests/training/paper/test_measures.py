import numpy as np
import pytest

from omopmap.training.paper.measures import best_cut, measure
from omopmap.training.paper.pairs import Part

LOGITS = np.array([[9, 8, 7, 6, -6, -7, -8, 20]], np.float32)
PART = Part(np.arange(8)[None] < 7, np.array([[1, 0, 1, 1, 0, 0, 0, 0]], bool))


def test_measures_count_the_parts_own_pairs_above_the_threshold():
    assert measure(LOGITS, PART, 7) == pytest.approx((1 / 2, 1 / 3, 2 / 5))
    assert measure(LOGITS, PART, 9) == (0, 0, 0)


def test_the_best_threshold_keeps_clear_of_the_scores_on_both_sides():
    cut = best_cut(LOGITS, PART)
    assert -3 < cut.threshold < 3
    assert cut.merit == pytest.approx(6 / 7)
