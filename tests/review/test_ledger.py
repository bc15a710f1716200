import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from omopmap.review import actions
from omopmap.review.requests import NotAllowedError, ReviewError, ticket
from omopmap.review.views import disputes
from omopmap.schema.decision import Scope
from omopmap.schema.mapping import Kind
from omopmap.store.ledgers import load_ledger
from tests.workspaces import CONDITION, GENDER, LEAD, ONE, THREE, TWO, YEAR, Desk, answers_of

BORN = "patient.born"


def test_stewards_who_disagree_are_both_kept_as_a_dispute(desk):
    desk.decide(BORN, YEAR)
    desk.decide(BORN, GENDER, by=TWO)
    assert {(".".join(p.target), p.status, p.decided_by) for p in desk.pairs(BORN)} == {
        (YEAR, "disputed", "steward1"),
        (GENDER, "disputed", "steward2"),
    }
    assert desk.column(BORN) not in desk.review.ledger.known.columns
    assert not desk.is_open(BORN)


def test_accepting_what_another_rejected_is_a_dispute(desk):
    desk.reject(BORN, YEAR)
    desk.decide(BORN, YEAR, by=TWO)
    assert desk.verdict(BORN).contradicted


def test_a_steward_may_accept_what_they_rejected(desk):
    desk.reject(BORN, YEAR)
    desk.decide(BORN, YEAR)
    assert desk.mapped(BORN) == {YEAR: "reviewed"}


def test_a_majority_does_not_settle_a_dispute_but_a_lead_does(desk):
    for steward, field in ((ONE, YEAR), (TWO, GENDER), (THREE, YEAR)):
        desk.decide(BORN, field, by=steward)
    assert desk.verdict(BORN).disputed
    desk.decide(BORN, GENDER, by=LEAD)
    assert [(p.target_column, p.decided_by) for p in desk.pairs(BORN)] == [
        ("gender_source_value", "lead")
    ]
    desk.undo(LEAD)
    assert desk.verdict(BORN).disputed


def test_a_lead_upholds_one_side_whole_and_a_steward_cannot(desk):
    desk.decide(BORN, YEAR, logic="First.", group="a")
    desk.decide(BORN, YEAR, GENDER, by=TWO, logic="Second.", group="b")
    about = Scope.COLUMN, [desk.column(BORN)]
    with pytest.raises(NotAllowedError):
        desk.do(actions.uphold, desk.review, desk.request(TWO), *about, 2)
    with pytest.raises(ReviewError, match="not in this dispute"):
        desk.do(actions.uphold, desk.review, desk.request(LEAD), *about, 3)
    request = desk.request(LEAD)
    for _ in range(2):
        desk.do(actions.uphold, desk.review, request, *about, 1)
    assert [(p.status, p.logic, p.group, p.decided_by) for p in desk.pairs(BORN)] == [
        ("reviewed", "First.", "a", "lead")
    ]
    assert len(desk.review.ledger.decisions) == 3


def test_a_lead_overrules_only_what_the_page_showed(desk):
    page = ticket(desk.review)
    desk.decide(BORN, YEAR)
    desk.decide(BORN, GENDER, by=LEAD, page=page)
    assert desk.verdict(BORN).disputed


def test_a_steward_who_changes_a_leads_answer_opens_a_dispute(desk):
    desk.decide(BORN, YEAR, by=LEAD)
    desk.decide(BORN)
    assert desk.mapped(BORN) == {YEAR: "disputed", ".": "disputed"}


@pytest.mark.parametrize(
    "detail", [{"kind": Kind.COPY}, {"group": "g"}, {"logic": "x/2"}, {"comment": "Ask."}]
)
def test_stewards_agree_only_on_the_whole_answer(desk, detail):
    desk.decide(BORN, YEAR, **detail)
    desk.decide(BORN, YEAR, by=TWO)
    assert [(p.status, p.decided_by) for p in desk.pairs(BORN)] == [
        ("disputed", "steward1"),
        ("disputed", "steward2"),
    ]
    desk.decide(BORN, YEAR, by=TWO, **detail)
    assert [(p.status, p.decided_by) for p in desk.pairs(BORN)] == [
        ("reviewed", "steward1, steward2")
    ]


def test_tables_and_constants_can_be_in_dispute(desk):
    for steward, table, constant in ((ONE, "person", "0"), (TWO, "death", "1")):
        desk.step("patient", table, by=steward)
        desk.constant("person.gender_concept_id", constant, by=steward)
    assert [dispute.scope for dispute in disputes(desk.review)] == [Scope.FIELD, Scope.TABLE]
    assert desk.draft.progress.disputes == 2
    assert desk.review.ledger.known.tables == {}
    assert [(pair.expression, pair.status) for pair in desk.pairs(".")] == [
        ("0", "disputed"),
        ("1", "disputed"),
    ]


def test_a_series_disputes_are_shown_as_one(desk):
    series = [desk.column(f"stay.dx{n}") for n in (1, 2, 3)]
    for steward, fields in ((ONE, [desk.field(CONDITION)]), (TWO, [])):
        answers = answers_of(desk.review, series, fields)
        desk.do(actions.decide, desk.review, desk.request(steward), answers)
    [dispute] = disputes(desk.review)
    assert list(dispute.positions) == series


MOVES = {
    "year": lambda desk, by: desk.decide(BORN, YEAR, by=by),
    "doubtful": lambda desk, by: desk.decide(BORN, GENDER, by=by, confidence=0.1),
    "reject": lambda desk, by: desk.reject(BORN, YEAR, by=by),
    "none": lambda desk, by: desk.step("patient", by=by),
    "person": lambda desk, by: desk.step("patient", "person", by=by),
    "reopen": lambda desk, by: desk.do(
        actions.reopen, desk.review, desk.request(by), Scope.COLUMN, [1]
    ),
    "undo": lambda desk, by: desk.undo(by),
    "calibrate": lambda desk, by: desk.calibrate(),
}
moves = st.tuples(st.sampled_from(sorted(MOVES)), st.sampled_from([ONE, TWO, LEAD]))


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(made=st.lists(moves, min_size=4, max_size=14), name=st.uuids())
def test_any_history_gives_the_verdicts_that_a_new_process_reads_and_undoes_to_nothing(
    desk, made, name
):
    desk = Desk(desk.workspace, name.hex).load()
    untouched = desk.draft.digest
    for move, steward in made:
        try:
            MOVES[move](desk, steward)
        except ReviewError:
            assert move in ("reject", "reopen")
        review = desk.review
        fresh = load_ledger(desk.workspace, review.source, review.ledger.items.version)
        assert fresh.verdicts == review.ledger.verdicts
    progress = desk.draft.progress
    assert progress.auto >= 0
    assert not {"reviewed", "disputed"} <= set(desk.mapped(BORN).values())
    for steward in (ONE, TWO, LEAD):
        while desk.undo(steward):
            pass
    assert desk.draft.digest == untouched


@pytest.mark.parametrize("change", [{"model": "second"}, {}])
def test_decisions_survive_a_new_model_and_a_re_run(desk, change):
    desk.decide(BORN, GENDER, logic="Odd, but so.")
    desk.calibrate()
    before = desk.pairs(BORN)
    assert desk.load(**change).pairs(BORN) == before
    assert desk.draft.model == change.get("model", "first")
