from math import nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omopmap.training.evaluation.measures import Ratio, hit_at
from omopmap.training.promotion.gates.comparison import Comparison
from omopmap.training.promotion.gates.matcher import judge
from omopmap.training.promotion.gating import decide


def measures(quality, auto=(0, 0), nothing=(0, 0)):
    pairs = {"auto_precision": auto, "nothing_precision": nothing}
    pairs |= dict.fromkeys(["hit_at_1", "f1", "auto_coverage"], (quality, 1))
    return {
        name: Ratio.of([numerator], [denominator])
        for name, (numerator, denominator) in pairs.items()
    }


def sources(a, b, local):
    return {"a": measures(a), "b": measures(b), "local": measures(local)}


def outcome(champion, challenger, real="local", always_ask=False):
    return decide(judge(champion, challenger, real), always_ask=always_ask)[0]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ((0.62, 0.62, 0.62), "promote"),
        ((0.58, 0.58, 0.64), "promote"),
        ((0.6, 0.6, 0.6), "refuse"),
        ((0.604, 0.604, 0.604), "refuse"),
        ((0.63, 0.63, 0.56), "refuse"),  # The site's source weighs as much as all the others.
        ((0.54, 0.9, 0.9), "refuse"),
        ((0.9, 0.9, 0.54), "refuse"),
        ((nan, nan, nan), "refuse"),
    ],
)
def test_a_challenger_must_gain_overall_and_lose_much_nowhere(after, expected):
    assert outcome(sources(0.6, 0.6, 0.6), sources(*after)) == expected


def test_a_large_loss_names_its_source():
    [objection] = judge(sources(0.6, 0.6, 0.6), sources(0.5, 0.9, 0.9), "local").objections
    assert objection == "It loses more than 0.05 on a (-0.10)."


@pytest.mark.parametrize(
    ("measure", "before", "after", "expected"),
    [
        ("auto", (99, 100), (90, 100), "promote"),
        ("auto", (99, 100), (88, 100), "refuse"),
        ("auto", (80, 100), (80, 100), "promote"),
        ("auto", (80, 100), (78, 100), "refuse"),
        ("auto", (0, 0), (80, 100), "refuse"),
        ("auto", (5, 5), (4, 5), "promote"),
        ("auto", (5, 5), (3, 5), "refuse"),
        ("nothing", (99, 100), (92, 100), "refuse"),
    ],
)
def test_precision_on_the_real_source_is_not_masked_by_the_rest(measure, before, after, expected):
    perfect = {measure: (5000, 5000)}
    champion = {"a": measures(0.6, **perfect), "local": measures(0.6, **{measure: before})}
    challenger = {"a": measures(0.7, **perfect), "local": measures(0.7, **{measure: after})}
    assert outcome(champion, challenger) == expected


def test_a_better_one_waits_without_a_real_source_or_when_approval_is_required():
    worse, better = sources(0.6, 0.6, 0.6), sources(0.7, 0.7, 0.7)
    assert outcome(worse, better, real=None) == outcome(worse, better, always_ask=True) == "wait"
    assert outcome(better, worse, real=None) == outcome(better, worse, always_ask=True) == "refuse"


@given(*[st.tuples(*[st.floats(0, 1)] * 3)] * 2)
def test_no_two_models_each_beat_the_other(one, other):
    one, other = sources(*one), sources(*other)
    assert "refuse" in (outcome(one, other), outcome(other, one))


def test_a_diverged_model_ranks_nothing_first():
    assert hit_at(1, np.full((1, 3), nan), np.array([[1, 0, 0]])).value == 0


def test_the_table_shows_both_models_and_what_could_not_be_measured():
    comparison = Comparison({"a": {"f1": nan}}, {"a": {"f1": 0.5}}, [], "", real=False)
    assert comparison.table().splitlines()[-1].split() == ["|", "a", "|", "-", "to", "0.50", "|"]
