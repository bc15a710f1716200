import math
from dataclasses import replace

import numpy as np
import pytest

from omopmap.review import actions
from omopmap.review.cards import column_card
from omopmap.review.ledger.items import Item
from omopmap.review.pairs import column_pairs
from omopmap.review.patterns.wide import Wide
from omopmap.review.requests import Request, ReviewError, StaleError, ticket
from omopmap.review.steps import table_step
from omopmap.schema.decision import NOTHING, Answer, Scope, Steward, Target
from omopmap.schema.events import DOMAINS
from omopmap.schema.mapping import Kind
from tests.workspaces import (
    CONDITION,
    GENDER,
    LEAD,
    ONE,
    TWO,
    VITALS,
    YEAR,
    answers_of,
    dictionary_of,
)

ID = Target("person", "person_id", Kind.KEY)


def given(*targets):
    return Answer(frozenset(targets))


def test_an_answer_settles_its_column_and_says_who_gave_it_and_when(desk):
    desk.decide("patient.born", YEAR, "person.birth_datetime", logic="Take the year.\nNo more.")
    year, moment = desk.pairs("patient.born")
    assert (year.status, year.kind, moment.kind) == ("reviewed", "derived", "copy")
    assert (year.decided_by, year.logic) == ("steward1", "Take the year.\nNo more.")
    assert year.decided_at == desk.review.ledger.decisions[0].at
    assert not desk.is_open("patient.born")


def test_maps_to_nothing_is_an_answer(desk):
    desk.decide("patient.sex", logic="Not reliable.")
    [pair] = desk.pairs("patient.sex")
    assert (pair.target, pair.kind, pair.logic) == (("", ""), "none", "Not reliable.")


def test_a_rejected_pair_is_never_proposed_and_its_column_stays_open(desk):
    assert YEAR in desk.mapped("patient.born")
    desk.reject("patient.born", YEAR)
    assert YEAR not in desk.mapped("patient.born")
    assert desk.is_open("patient.born")


def test_rejecting_the_pair_of_an_auto_column_puts_the_column_in_the_queue(desk):
    assert desk.mapped("patient.id") == {"person.person_id": "auto"}
    desk.reject("patient.id", "person.person_id")
    assert "auto" not in desk.mapped("patient.id").values()
    assert desk.is_open("patient.id")


def test_an_auto_column_can_be_changed_or_reopened(desk):
    assert desk.mapped("audit.changed_by") == {".": "auto"}
    desk.do(
        actions.reopen, desk.review, desk.request(), Scope.COLUMN, [desk.column("audit.changed_by")]
    )
    assert desk.is_open("audit.changed_by")
    assert "auto" not in desk.mapped("audit.changed_by").values()
    desk.decide("audit.changed_by", "provider.provider_name")
    assert desk.mapped("audit.changed_by") == {"provider.provider_name": "reviewed"}


def test_an_answer_keeps_nothing_of_the_one_that_it_replaces(desk):
    desk.decide("patient.sex", GENDER, logic="Upper case.", group="g", comment="Ask.")
    desk.decide("patient.sex", GENDER, kind=Kind.DERIVED)
    [pair] = desk.pairs("patient.sex")
    assert (pair.kind, pair.logic, pair.group, pair.comment) == ("derived", "", "", "")


def test_a_bulk_decision_is_undone_whole(desk):
    answers = answers_of(desk.review, [1], [desk.field(YEAR)]) | answers_of(desk.review, [2])
    desk.do(actions.decide, desk.review, desk.request(), answers)
    assert desk.draft.progress.reviewed == 2
    desk.undo()
    assert desk.draft.progress.reviewed == 0


def test_undo_goes_back_one_own_action_at_a_time(desk):
    desk.decide("patient.born", YEAR)
    desk.decide("patient.born")
    desk.decide("patient.sex", GENDER, by=TWO)
    assert desk.undo() == Item(Scope.COLUMN, desk.column("patient.born"))
    assert desk.mapped("patient.born") == {YEAR: "reviewed"}
    desk.undo()
    assert desk.is_open("patient.born")
    assert desk.undo() is None
    assert desk.mapped("patient.sex") == {GENDER: "reviewed"}
    assert len(desk.review.ledger.decisions) == 5


def test_a_request_sent_twice_counts_once(desk):
    desk.decide("patient.sex", GENDER)
    page = ticket(desk.review)
    for _ in range(2):
        desk.decide("patient.born", YEAR, page=page)
    request = desk.request()
    for _ in range(2):
        desk.do(actions.undo, desk.review, request)
    assert len(desk.review.ledger.decisions) == 3
    assert desk.mapped("patient.sex") == {GENDER: "reviewed"}


def test_another_answer_on_the_same_page_is_not_taken_for_a_retry(desk):
    page = ticket(desk.review)
    desk.decide("patient.sex", GENDER, page=page)
    with pytest.raises(StaleError):
        desk.decide("patient.sex", GENDER, page=page, logic="Upper case.")


def test_a_lead_cannot_replace_an_answer_that_an_undo_brought_back_unseen(desk):
    desk.decide("patient.sex", GENDER, logic="Earlier.")
    desk.decide("patient.sex", GENDER)
    page = ticket(desk.review)
    desk.undo()
    with pytest.raises(StaleError):
        desk.decide("patient.sex", by=LEAD, page=page)


def test_an_answer_is_checked_against_decisions_made_while_it_was_on_its_way(desk):
    review, request = desk.review, desk.request()
    desk.decide("patient.sex", GENDER, logic="From another tab.")
    with pytest.raises(StaleError):
        desk.do(actions.decide, review, request, answers_of(review, [2]))
    desk.do(actions.decide, review, request, answers_of(review, [1]))
    assert desk.mapped("patient.born") == {".": "reviewed"}


@pytest.mark.parametrize("column", ["stay.dx1", "stay.origin"])
def test_the_matcher_settles_no_pair_that_needs_a_group_or_the_domain_rule(desk, column):
    desk.step("stay", "condition_occurrence", by_domain=column == "stay.origin")
    review, i = desk.review, desk.column(column)
    probability = np.full_like(review.scores.probability, 1e-6)
    probability[i, desk.field(CONDITION)] = 1
    scores = replace(review.scores, probability=probability, nothing=0 * review.scores.nothing)
    pairs = column_pairs(replace(review, scores=scores))[i]
    assert (pairs[0].target_column, pairs[0].status) == ("condition_source_value", "proposed")
    assert pairs[0].probability >= scores.thresholds.auto


def test_a_table_that_feeds_none_settles_its_columns_until_that_is_changed(desk):
    desk.step("patient")
    assert [desk.mapped(f"patient.{name}") for name in ("id", "born")] == [{".": "reviewed"}] * 2
    desk.step("patient", "person")
    assert desk.is_open("patient.born")
    assert desk.review.ledger.known.tables == {desk.table("patient"): {0}}


def test_feeds_none_does_not_overwrite_another_stewards_answer(desk):
    desk.decide("patient.born", YEAR, by=TWO)
    desk.step("patient")
    assert desk.mapped("patient.born") == {YEAR: "reviewed"}
    assert desk.mapped("patient.sex") == {".": "reviewed"}


def test_a_table_step_takes_away_proposals_in_other_tables(desk):
    desk.step("stay", "visit_occurrence")
    assert CONDITION not in desk.mapped("stay.dx1")


def test_a_table_that_depends_on_the_domain_feeds_every_event_table(desk):
    desk.step("stay", "visit_occurrence", by_domain=True)
    step = table_step(desk.review, desk.table("stay"))
    fed = {desk.review.cdm.tables[feed.cdm_table].name for feed in step.feeds if feed.selected}
    assert (fed, step.by_domain) == ({"visit_occurrence", *DOMAINS}, True)
    assert column_card(desk.review, desk.column("stay.dx1"), ONE).by_domain


def test_an_answer_by_domain_reaches_the_same_field_of_each_event_table(desk):
    desk.decide("stay.dx1_date", "condition_occurrence.condition_start_date", by_domain=True)
    pairs = {pair.target_column: pair for pair in desk.pairs("stay.dx1_date")}
    assert set(pairs) == {
        *("condition_start_date", "drug_exposure_start_date", "procedure_date"),
        *("device_exposure_start_date", "measurement_date", "observation_date"),
    }
    assert all(pair.by_domain and not pair.logic for pair in pairs.values())


def test_a_series_takes_one_decision_and_each_member_makes_a_row_with_its_companions(desk):
    start = "condition_occurrence.condition_start_date"
    for name, field in (("stay.dx2", CONDITION), ("stay.dx1_date", start)):
        card = column_card(desk.review, desk.column(name), ONE)
        answers = answers_of(desk.review, card.columns, [desk.field(field)])
        desk.do(actions.decide, desk.review, desk.request(ONE, card.ticket), answers)
    groups = {p.source_column: p.group for p in desk.draft.pairs if p.status == "reviewed"}
    assert groups == {f"dx{n}{end}": f"dx{n}" for n in (1, 2, 3) for end in ("", "_date")}


def test_a_wide_table_takes_one_decision_and_becomes_groups(desk):
    step = table_step(desk.review, desk.table("vitals"))
    assert step.wide == Wide("measurement", tuple(step.columns))
    desk.step("vitals", wide=step.wide)
    assert [(pair.target_column, pair.kind, pair.group) for pair in desk.pairs("vitals.dbp")] == [
        ("value_as_number", "copy", "dbp"),
        ("measurement_concept_id", "derived", "dbp"),
        ("measurement_source_value", "derived", "dbp"),
    ]
    assert desk.draft.progress.reviewed == len(VITALS)
    desk.undo()
    assert desk.draft.progress.reviewed == 0


def test_a_wide_tables_text_columns_are_not_taken_for_numbers(desk):
    desk.do(actions.decide_wide, desk.review, desk.request(), Wide("observation", (2,)))
    assert "observation.value_as_string" in desk.mapped("patient.sex")


def test_a_constant_feeds_a_required_field_until_it_is_withdrawn(desk):
    desk.constant(YEAR, "1900")
    [pair] = desk.pairs(".")
    assert (pair.kind, pair.expression, pair.status) == ("constant", "1900", "reviewed")
    assert desk.draft.progress.obstacles == 0
    desk.do(actions.reopen, desk.review, desk.request(), Scope.FIELD, [desk.field(YEAR)])
    assert (desk.pairs("."), desk.draft.progress.obstacles) == ([], 1)


def test_only_its_steward_or_a_lead_withdraws_an_answer(desk):
    desk.decide("patient.sex", GENDER)
    with pytest.raises(ReviewError, match="steward1 answered"):
        desk.do(actions.reopen, desk.review, desk.request(TWO), Scope.COLUMN, [2])
    desk.do(actions.reopen, desk.review, desk.request(LEAD), Scope.COLUMN, [2])
    assert desk.is_open("patient.sex")


def test_a_page_of_an_earlier_dictionary_records_nothing(desk):
    page = ticket(desk.review)
    desk.load(dictionary_of(["patient.sex", "patient.born"]))
    with pytest.raises(StaleError, match="dictionary has changed"):
        desk.decide("patient.born", YEAR, page=page)


@pytest.mark.parametrize(
    "act",
    [
        lambda review, request: actions.decide(review, request, {}),
        lambda review, request: actions.decide(review, request, {-1: given(NOTHING)}),
        lambda review, request: actions.decide(
            review, request, {0: given(Target("person", "none", Kind.COPY))}
        ),
        lambda review, request: actions.decide(
            review, request, {0: given(replace(ID, kind=Kind.NONE))}
        ),
        lambda review, request: actions.decide(review, request, {0: given()}),
        lambda review, request: actions.decide(review, request, {0: given(ID, NOTHING)}),
        lambda review, request: actions.decide(
            review, request, {0: given(ID, replace(ID, logic="x"))}
        ),
        lambda review, request: actions.decide(
            review, request, {0: given(replace(ID, logic="x" * 10_001))}
        ),
        lambda review, request: actions.decide(
            review, Request(ONE, f"{review.source.id}:1.99.0.a"), {0: given(ID)}
        ),
        lambda review, request: actions.decide(review, Request(ONE, ""), {0: given(ID)}),
        lambda review, request: actions.reject(review, request, [0], []),
        lambda review, request: actions.decide_table(review, request, 0, [-1]),
        lambda review, request: actions.decide_table(review, request, 9, []),
        lambda review, request: actions.decide_wide(review, request, Wide("person", (0,))),
        lambda review, request: actions.set_rules(review, request, {}),
        lambda review, request: Request(ONE, request.ticket, confidence=math.nan),
        lambda review, request: Request(ONE, request.ticket, seconds=-1),
        lambda review, request: Request(Steward(" "), request.ticket),
    ],
)
def test_a_faulty_request_is_refused_and_records_nothing(desk, act):
    with pytest.raises(ReviewError):
        desk.do(act, desk.review, desk.request())
    assert desk.review.ledger.decisions == ()
