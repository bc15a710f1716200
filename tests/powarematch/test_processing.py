import numpy as np
import pytest

from omopmap_models.powarematch.processing import Objective, process, process_unbiased
from omopmap_models.powarematch.runtime import Estimates

# The paper's worked example.
HISTORY = [("M11", 0.9), ("M22", 0.15), ("M12", 0.25), ("M34", 1.0), ("M21", 0.3)]
REFERENCE = {"M11", "M12", "M23", "M34"}
EVERY = {pair for pair, _ in HISTORY}


@pytest.mark.parametrize(
    ("target", "dynamic", "thresholds", "match", "f_measure"),
    [
        (Objective.RECALL, True, [0] * 5, EVERY, 0.67),
        (Objective.RECALL, False, [0] * 5, EVERY, 0.67),
        (Objective.PRECISION, True, [0, 0.9, 0.9, 0.9, 0.95], {"M11", "M34"}, 0.67),
        (Objective.PRECISION, False, [1] * 5, {"M34"}, 0.4),
        (Objective.F_MEASURE, True, [0, 0.18, 0.18, 0.19, 0.31], {"M11", "M12", "M34"}, 0.86),
        (Objective.F_MEASURE, False, [0.5] * 5, {"M11", "M34"}, 0.67),
    ],
)
def test_the_papers_worked_example(target, dynamic, thresholds, match, f_measure):
    kept, used = process_unbiased(HISTORY, target, len(REFERENCE), dynamic=dynamic)
    assert used == pytest.approx(thresholds, abs=0.005)
    assert kept == match
    assert round(2 * len(kept & REFERENCE) / (len(kept) + len(REFERENCE)), 2) == f_measure


def test_a_revised_confidence_replaces_the_earlier_one():
    kept, used = process_unbiased([("a", 0.6), ("b", 0.9), ("b", 0.5)], Objective.PRECISION, 2)
    assert kept == {"a"}
    assert used == [0, 0.6, 0.6]


@pytest.mark.parametrize(
    ("target", "dynamic", "match"),
    [
        (Objective.RECALL, True, "abc"),
        (Objective.PRECISION, True, "a"),
        (Objective.PRECISION, False, ""),
        (Objective.F_MEASURE, True, "ab"),
        (Objective.F_MEASURE, False, "a"),
    ],
)
def test_estimates_are_held_to_the_targets_threshold(target, dynamic, match):
    estimates = Estimates(*np.array([[0.9, 0.3, 0.2], [0, 0.8, 0.6], [0, 0.6, 0.6]]))
    assert process("abc", estimates, target, dynamic=dynamic) == set(match)


def test_the_last_decision_on_a_pair_stands():
    estimates = Estimates(np.array([0.9, 0.1, 0.1, 0.9]), np.ones(4), np.ones(4))
    assert process("abab", estimates, Objective.F_MEASURE) == {"b"}
