"""What a language model's answers do to the scores, and to what is built on them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omopmap.matching.known import Known
from omopmap.matching.language_model.combining import AnswerGrid, fitted_combiner
from omopmap.matching.live import rerank
from omopmap.matching.reasons import reason
from omopmap.matching.routing import route, settled_unasked
from omopmap.schema.mapping import Status
from tests.matching.beliefs import CDM, answered, field, scores_of, target
from tests.workspaces import GENDER, YEAR

SURE = {
    "patient.born": {YEAR: 0.99},
    "patient.sex": {GENDER: 0.9},
    "patient.town": {"location.city": 0.9},
    "patient.died": {"death.death_date": 0.9},
}
OWN = scores_of(
    SURE
    | {"lab.patnr": {"measurement.provider_id": 0.3}, "lab.voided": {}}
    | {"rx.patnr": {"drug_exposure.provider_id": 0.3}}
)
PATNR, VOIDED, OTHER_PATNR = 4, 5, 6
PERSON, PROVIDER = field("measurement.person_id"), field("measurement.provider_id")
AGREEING = {i: dict.fromkeys(map(field, own), 99) for i, own in enumerate(SURE.values())}
GOOD = AGREEING | {PATNR: {PERSON: 90}, VOIDED: {}}


def combined(answers):
    grid = AnswerGrid(OWN, answers)
    return fitted_combiner().combine(grid, grid.weight())


def test_a_model_that_agrees_where_we_are_sure_corrects_us_where_we_are_not():
    scores = combined(GOOD)
    assert PERSON not in OWN.best(6)[PATNR]
    assert scores.best(2)[PATNR].tolist() == [PERSON, PROVIDER]
    assert scores.nothing[PATNR] < 0.3 < 0.9 < scores.nothing[VOIDED]
    assert scores.feeds[1, target("measurement")] > 0.6 > 0.1 > scores.feeds[1, target("note")]
    proposed = [p.target for p in route(scores, Known()) if p.source == ("lab", "patnr")]
    assert proposed == [("measurement", "person_id")]


def test_an_unanswered_column_keeps_its_own_scores():
    scores = combined(GOOD)
    assert np.array_equal(scores.probability[OTHER_PATNR], OWN.probability[OTHER_PATNR])
    assert np.array_equal(scores.feeds[2], OWN.feeds[2])


@pytest.mark.parametrize("chances", [{PERSON: 99}, {}])
def test_a_model_that_gives_one_answer_to_all_is_not_used(chances):
    assert combined(dict.fromkeys(range(7), chances)) is OWN


def test_answers_that_earn_little_or_nothing_are_not_used():
    assert combined({VOIDED: {}}) is OWN
    half_right = {0: AGREEING[0], 1: {PERSON: 99}}
    assert 0.45 < AnswerGrid(OWN, half_right).agreement() < 0.51
    assert combined(half_right) is OWN


def test_right_fields_with_hardly_any_chance_are_not_used():
    assert combined({i: dict.fromkeys(own, 1) for i, own in AGREEING.items()}) is OWN


def test_partial_agreement_earns_only_what_the_check_questions_do():
    grid = AnswerGrid(OWN, AGREEING | {3: {PERSON: 99}})
    assert 0.6 < grid.agreement() < 0.75
    assert [grid.weight(lambda score=score: score) for score in (0.5, 0.75, 0.9)] == [0, 0.25, 1]


def test_agreement_is_a_mean_over_sure_columns_in_which_companions_agree():
    scores = scores_of({"a.sex": {GENDER: 1.0}, "a.born": {YEAR: 1.0}, "a.unsure": {}})
    answers = {0: {field("person.gender_concept_id"): 50}, 1: {PERSON: 99}, 2: {PERSON: 99}}
    assert AnswerGrid(scores, answers).agreement() == pytest.approx((1 + 0.4) / 3, abs=1e-4)


def test_its_answers_settle_nothing_but_a_stewards_answer_on_a_table_does():
    known = Known()
    assert settled_unasked(rerank(OWN, known), known)[[0, VOIDED]].all()
    for known in (Known(), answered(YEAR, GENDER)):
        live = rerank(combined(GOOD), known)
        assert not settled_unasked(live, known).any()
        assert {pair.status for pair in route(live, known)} == {Status.PROPOSED}
    unused = Known(tables={1: frozenset()})
    settled = settled_unasked(rerank(combined(GOOD), unused), unused)
    assert np.flatnonzero(settled).tolist() == [PATNR, VOIDED]


def test_stewards_overrule_it_and_reasons_give_its_view():
    scores, known = combined(GOOD), Known({PATNR: frozenset([PROVIDER])})
    live = rerank(scores, known)
    assert live.probability[PATNR, [PROVIDER, PERSON]].tolist() == [1, 0]
    live = rerank(scores, Known())
    assert "the language model finds it likely" in reason(live, Known(), PATNR, PERSON)
    assert "the language model did not name it" in reason(live, Known(), PATNR, PROVIDER)
    assert "the column maps to nothing" in reason(live, Known(), VOIDED, PROVIDER)
    assert "language model" not in reason(live, Known(), OTHER_PATNR, PROVIDER)


CHANCES = st.dictionaries(st.integers(0, len(CDM.fields) - 1), st.integers(0, 100), max_size=12)


@given(st.dictionaries(st.integers(0, 6), CHANCES), st.floats(0, 1))
def test_any_answers_give_probabilities(answers, weight):
    scores = fitted_combiner().combine(AnswerGrid(OWN, answers), weight)
    for name in ("probability", "nothing", "feeds"):
        grid = getattr(scores, name)
        assert (grid.shape, grid.dtype) == (getattr(OWN, name).shape, np.float32)
        assert ((grid >= 0) & (grid <= 1)).all()
