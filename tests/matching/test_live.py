from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from omopmap.matching.known import Known
from omopmap.matching.live import rerank
from omopmap.matching.queue import queue
from omopmap.matching.reasons import reason
from omopmap.matching.suggestion import suggest
from omopmap.schema.mapping import Kind, Pair, Status
from tests.matching.beliefs import CDM, answered, field, scores_of, target

STAYS = scores_of(
    {
        "stay.began": {"visit_occurrence.visit_start_date": 0.6},
        "stay.pid": {"visit_occurrence.person_id": 0.6, "visit_detail.person_id": 0.2},
        "stay.batch": {},
        "lab.pid": {"measurement.person_id": 0.4},
        "lab.value": {"measurement.value_as_number": 0.97},
    }
)


def test_nothing_known_changes_nothing():
    live = rerank(STAYS, Known())
    assert np.array_equal(live.probability, STAYS.probability)
    assert live.thresholds == STAYS.thresholds


def test_one_answer_moves_its_siblings_to_the_same_table():
    live = rerank(STAYS, answered("visit_detail.visit_detail_start_date"))
    assert live.best(1)[1] == field("visit_detail.person_id")


def test_a_confirmed_table_leaves_no_proposal_outside_it():
    live = rerank(STAYS, Known(tables={0: frozenset([target("visit_detail")])}))
    proposed = np.argwhere(live.probability[:3] >= live.thresholds.proposed)
    assert proposed.tolist() == [[1, field("visit_detail.person_id")]]


def test_a_namesake_follows_into_its_own_table_and_the_reason_says_so():
    known = Known({1: frozenset([field("visit_occurrence.person_id")])})
    live, pair = rerank(STAYS, known), (3, field("measurement.person_id"))
    assert live.probability[pair] > STAYS.probability[pair]
    assert reason(live, known, *pair) == (
        "Reads as: person key; its table may feed measurement; stay.pid was mapped this way."
    )


def test_a_reason_names_the_answered_column_that_chose_the_table_or_is_alike():
    known = answered("visit_detail.visit_detail_start_date")
    first = STAYS.dictionary.columns[0].name
    live = rerank(STAYS, known)
    assert f"feeds visit_detail, as {first} does" in reason(
        live, known, 1, field("visit_detail.person_id")
    )
    same_field = 2, field("visit_detail.visit_detail_start_date")
    assert "was mapped this way" not in reason(live, known, *same_field)
    alike = rerank(replace(STAYS, vectors=STAYS.vectors[[0, 1, 0, 3, 4]]), known)
    assert f"stay.{first} was mapped this way" in reason(alike, known, *same_field)


def test_a_series_follows_its_first_answer():
    guess = {"condition_occurrence.condition_concept_id": 0.5, "observation.value_as_string": 0.05}
    scores = scores_of({f"claim.dx{n}": guess for n in range(1, 6)})
    live = rerank(scores, answered("observation.value_as_string"))
    assert (live.best(1) == field("observation.value_as_string")).all()


def test_a_habit_carries_to_other_tables():
    def code(table, prefix):
        return {f"{table}.{prefix}_concept_id": 0.5, f"{table}.{prefix}_source_value": 0.4}

    scores = scores_of(
        {
            "a.x": code("condition_occurrence", "condition"),
            "b.y": code("procedure_occurrence", "procedure"),
            "c.z": code("drug_exposure", "drug"),
        }
    )
    known = answered(
        "condition_occurrence.condition_source_value", "procedure_occurrence.procedure_source_value"
    )
    concept, value = (
        field("drug_exposure.drug_concept_id"),
        field("drug_exposure.drug_source_value"),
    )
    row = rerank(scores, known).probability[2]
    assert row[value] / row[concept] > 1.1 * 0.4 / 0.5


columns, fields = st.integers(0, 4), st.integers(0, len(CDM.fields) - 1)
knowns = st.builds(
    Known,
    st.dictionaries(columns, st.frozensets(fields, max_size=3)),
    st.frozensets(st.tuples(columns, fields), max_size=3),
    st.dictionaries(st.integers(0, 1), st.frozensets(st.integers(0, 20), max_size=2)),
)


@given(knowns)
def test_what_is_known_always_stands(known):
    before = STAYS.probability.copy()
    live = rerank(STAYS, known)
    assert ((live.probability >= 0) & (live.probability <= 1)).all()
    assert (live.nothing + live.probability.max(axis=1) <= 1 + 1e-6).all()
    for i, chosen in known.columns.items():
        assert set(np.flatnonzero(live.probability[i])) == chosen
    assert all(live.probability[i, j] == 0 for i, j in known.rejected if i not in known.columns)
    assert not set(queue(live, known)) & set(known.columns)
    assert np.array_equal(STAYS.probability, before)


def test_routing_settles_only_what_passes_its_bar():
    result = suggest(STAYS)
    assert [(p.source_column, p.target_column, p.status) for p in result.mapping] == [
        ("began", "visit_start_date", Status.PROPOSED),
        ("pid", "person_id", Status.PROPOSED),
        ("batch", "", Status.AUTO),
        ("pid", "person_id", Status.PROPOSED),
        ("value", "value_as_number", Status.AUTO),
    ]
    assert result.queue == [3, 1, 0]


def test_a_sure_pair_with_a_doubtful_companion_stays_in_the_queue():
    key = {"person.person_id": 0.99, "person.person_source_value": 0.5}
    result = suggest(scores_of({"p.key": key, "audit.user": {}}))
    assert [pair.status for pair in result.mapping[:2]] == [Status.AUTO, Status.PROPOSED]
    assert result.queue == [0]


def test_a_guess_that_is_fed_back_settles_nothing():
    guess = Pair("stay", "began", "note", "note_date", Status.AUTO, Kind.COPY)
    assert suggest(STAYS, [guess]).mapping == suggest(STAYS).mapping


def test_the_first_of_a_long_series_comes_before_a_single_harder_column():
    beliefs = {"t.hard": {"note.note_text": 0.5}}
    beliefs |= {f"t.dx{n}": {"condition_occurrence.condition_source_value": 0.8} for n in range(5)}
    assert suggest(scores_of(beliefs)).queue[:2] == [1, 0]
