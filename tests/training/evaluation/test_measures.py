import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omopmap.matching.suggestion import suggest
from omopmap.training.evaluation.measures import (
    Ratio,
    calibration_error,
    f1,
    hit_at,
    in_mapping,
    mean_with_interval,
    reliability,
)
from omopmap.training.evaluation.results import measure
from tests.matching.beliefs import CDM, field, scores_of

SCORE = np.array([[0.9, 0.5, 0.1], [0.5, 0.5, 0.1], [0.9, 0.5, 0.1], [0.9, 0.1, 0.1]])
LABELS = np.array([[1, 1, 0], [0, 1, 0], [-1, 1, 0], [0, 0, 0]], np.int8)


def test_ties_count_against_the_model_and_unknown_fields_do_not():
    assert hit_at(1, SCORE, LABELS).value == pytest.approx(2 / 3)
    assert hit_at(2, SCORE, LABELS).value == 1


def test_f1_by_hand():
    # Four right, two wrong, one unknown, none missed.
    assert f1(SCORE >= 0.5, LABELS).value == pytest.approx(8 / 10)


def test_calibration_error_by_hand():
    # At 0.9, one of two is right; at 0.5, three of four.
    error = calibration_error(reliability(SCORE, LABELS))
    assert error == pytest.approx((2 * 0.4 + 4 * 0.25) / 6)


def test_sources_weigh_alike_and_the_interval_is_binomial():
    half, whole = Ratio.of([0, 1] * 200, [1] * 400), Ratio.of([1], [1])
    assert mean_with_interval([half]) == pytest.approx((0.5, 0.451, 0.549), abs=0.01)
    assert mean_with_interval([half, whole, Ratio.of([0], [0])])[0] == 0.75


@given(st.lists(st.floats(0, 1), min_size=1, max_size=6))
def test_f1_is_measured_on_the_pairs_that_are_written(chances):
    scores = scores_of({f"t.c{i}": {"note.note_text": p} for i, p in enumerate(chances)})
    written = [
        scores.dictionary.index[p.source] for p in suggest(scores).mapping if p.target_column
    ]
    assert np.argwhere(in_mapping(scores))[:, 0].tolist() == written


def test_a_quarter_of_the_columns_are_answered():
    scores = scores_of({f"{table}.{table}": {"note.note_text": 0.1} for table in "abcd"})
    labels = np.zeros((4, len(CDM.fields)), np.int8)
    labels[range(4), [field(f"location.{name}") for name in ("city", "zip", "state", "county")]] = 1
    measures = measure(scores, labels, effort=True)
    assert [measures[name].value for name in ("f1_at_25", "f1_unanswered")] == [2 / 5, 0]


def test_by_meaning_a_companion_is_right_and_counts_once():
    guesses = {"death.death_date": 0.5, "death.death_datetime": 0.4}
    scores = scores_of({"t.cause": {"death.cause_source_value": 0.5}, "t.died": guesses})
    labels = np.zeros((2, len(CDM.fields)), np.int8)
    labels[range(2), [field("death.cause_concept_id"), field("death.death_date")]] = 1
    measures = {name: ratio.value for name, ratio in measure(scores, labels).items()}
    assert (measures["hit_at_1"], measures["hit_at_1_by_meaning"]) == (0.5, 1)
    assert (measures["f1"], measures["f1_by_meaning"]) == (2 / 5, 1)
