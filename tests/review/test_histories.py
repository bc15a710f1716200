from dataclasses import replace
from functools import partial

import pytest

from omopmap.review import actions
from omopmap.review.cards import column_card
from omopmap.review.histories import assess, histories, in_context
from omopmap.review.requests import ticket
from omopmap.review.stewards import steward_records
from omopmap.review.views import disputes
from omopmap.store.sources import set_trains
from omopmap.training.reviews import adjudicated_histories, released_sources
from tests.workspaces import (
    ADMITTED,
    CONDITION,
    GENDER,
    LEAD,
    ONE,
    TWO,
    YEAR,
    Credulous,
    answers_of,
    dictionary_of,
)

BORN, SEX = "patient.born", "patient.sex"


def evidence(desk, steward=ONE):
    return [entry.evidence for entry in histories(desk.review.ledger)[steward.name]]


def test_a_history_holds_what_the_card_showed_and_what_the_steward_said(desk):
    card = column_card(desk.review, desk.column(BORN), ONE)
    best, second = card.candidates[:2]
    desk.step("patient", "death", by=TWO)
    request = desk.request(ONE, card.ticket, confidence=0.7, seconds=12.5)
    desk.do(
        actions.decide,
        desk.review,
        request,
        answers_of(desk.review, [card.column], [second.field, best.field]),
    )
    first, further = evidence(desk)
    assert (first.verdict, first.confidence, first.seconds) == ("accept", 0.7, 12.5)
    assert (first.score, further.score) == (best.probability, second.probability)
    assert (first.further, further.further, first.rival) == (False, True, card.nothing)


def test_a_history_leaves_out_what_was_undone_or_revised_and_table_steps(desk):
    desk.step("patient", "person")
    desk.step("audit")
    desk.decide(BORN, YEAR)
    desk.reject(SEX, GENDER)
    desk.decide(BORN)
    desk.decide("stay.origin", ADMITTED)
    desk.undo()
    assert [e.verdict for e in evidence(desk)] == ["reject", "no_match"]


def test_a_series_is_one_entry_whose_doubt_falls_on_every_member(desk):
    series = [desk.column(f"stay.dx{n}") for n in (1, 2, 3)]
    answers = answers_of(desk.review, series, [desk.field(CONDITION)])
    desk.do(actions.decide, desk.review, desk.request(confidence=0.25), answers)
    desk.calibrate()
    assert len(evidence(desk)) == 1
    [dispute] = disputes(desk.review)
    assert (list(dispute.positions), dispute.probabilities) == (series, (0.25,))


def test_consensus_counts_other_stewards_but_not_the_lead_whose_ruling_is_the_label(desk):
    desk.decide(BORN, YEAR)
    desk.decide(BORN, GENDER, by=TWO)
    desk.decide(BORN, YEAR, by=LEAD)
    found = histories(desk.review.ledger)
    [one], [two], [lead] = found["steward1"], found["steward2"], found["lead"]
    assert (one.evidence.agreeing, one.evidence.others) == (0, 1)
    assert (one.right, two.right, lead.right) == (True, False, None)


def test_a_reviewed_pair_carries_its_calibrated_probability(desk):
    desk.decide(BORN, YEAR, confidence=0.8)
    assert desk.pairs(BORN)[0].probability is None
    desk.calibrate()
    assert desk.pairs(BORN)[0].probability == 0.8


def test_a_doubted_decision_is_disputed_not_dropped_but_a_leads_is_not(desk):
    desk.decide(BORN, confidence=0.3)
    desk.reject(SEX, GENDER, confidence=0.25)
    desk.decide("stay.origin", ADMITTED, by=LEAD, confidence=0.3)
    desk.calibrate()
    assert desk.mapped(BORN) == {".": "disputed"}
    assert [(pair.status, pair.probability) for pair in desk.pairs(SEX)] == [("disputed", 0.75)]
    assert desk.mapped("stay.origin") == {ADMITTED: "reviewed"}


def test_what_a_lead_has_signed_is_not_doubted_afterwards(desk):
    desk.decide(BORN, YEAR, confidence=0.3)
    desk.calibrate(signed=desk.sign().decisions)
    assert desk.mapped(BORN) == {YEAR: "reviewed"}


def test_a_stewards_record_sets_confidence_against_rulings_and_checks(desk):
    desk.decide(SEX, GENDER, by=LEAD)
    desk.decide(SEX, page=ticket(desk.review, blind=True), confidence=0.9)
    desk.decide(BORN, YEAR, confidence=1.0)
    desk.decide(BORN, YEAR, by=LEAD)
    desk.decide("stay.origin", ADMITTED)
    desk.calibrate()
    record, _ = steward_records(desk.review.ledger, Credulous())
    unstated, sure = record.bins
    assert (record.checks, record.checks_right) == (1, 0)
    assert (unstated.confidence, unstated.answers, unstated.ruled) == (None, 1, 0)
    assert (sure.confidence, sure.ruled, sure.right) == (pytest.approx(0.95), 2, 1)


def test_only_the_reviewed_pairs_of_a_release_train_the_matcher_in_cdm_54s_names(desk):
    desk.load(cdm="5.3").decide("stay.origin", "visit_occurrence.admitting_source_value")
    desk.decide(SEX)
    assert released_sources(desk.workspace) == []
    desk.sign()
    desk.decide(BORN, YEAR)
    [labelled] = released_sources(desk.workspace)
    assert labelled.dictionary == dictionary_of()
    assert labelled.answers == {
        ("stay", "origin"): {tuple(ADMITTED.split("."))},
        ("patient", "sex"): set(),
    }


def test_histories_train_the_calibrator_once_something_says_how_they_turned_out(desk):
    desk.decide(BORN, YEAR)
    desk.decide(SEX, YEAR)
    assert adjudicated_histories(desk.workspace) == []
    desk.decide(SEX, GENDER, by=LEAD)
    [history] = adjudicated_histories(desk.workspace)
    assert (history.right, history.reference_size) == ((None, False), None)
    desk.sign()
    history = adjudicated_histories(desk.workspace)[0]
    arrows = sum(bool(pair.target_column) for pair in desk.draft.settled)
    assert (history.signed, history.reference_size) == ((True, False), arrows)


def test_a_source_that_opts_out_trains_nothing(desk):
    desk.decide(SEX, YEAR)
    desk.decide(SEX, GENDER, by=LEAD)
    desk.sign()
    set_trains(desk.workspace, "clinic", False)
    assert released_sources(desk.workspace) == adjudicated_histories(desk.workspace) == []


def test_what_passed_in_bulk_is_context_for_the_calibrator_and_is_not_assessed(desk):
    desk.decide(BORN, YEAR, confidence=0.3)
    desk.decide(SEX, confidence=0.9)
    ledger = desk.review.ledger
    passed, corrected = ledger.decisions
    ledger = type(ledger)(ledger.items).extended([replace(passed, bulk=True), corrected], {})
    assert [entry.decision for entry in histories(ledger)["steward1"]] == [corrected]
    read = [entry.evidence for entry in in_context(ledger)["steward1"]]
    assert [(each.overrules, each.confidence) for each in read] == [(False, None), (True, 0.9)]
    assert assess(ledger, Credulous()).keys() == {corrected.number}
    [record] = steward_records(ledger, Credulous())
    assert (record.cards, record.bulk, record.overall.answers) == (2, 1, 1)


def test_each_row_that_passed_in_bulk_is_context_though_the_answers_are_alike(desk):
    names = BORN, SEX, "stay.origin", "stay.dx1", "stay.dx2", "stay.dx3"
    corrected, *passed = columns = [desk.column(name) for name in names]
    answers = answers_of(desk.review, columns, [])
    desk.do(partial(actions.decide, bulk=passed), desk.review, desk.request(), answers)
    read = in_context(desk.review.ledger)["steward1"]
    assert sorted(entry.item.position for entry in read) == sorted([corrected, *passed[:3]])
