from omopmap.review.cards import column_card
from omopmap.review.histories import histories
from omopmap.review.imports import Imported
from omopmap.schema.mapping import Kind, Pair, Status
from omopmap.service.sources import import_pairs
from omopmap.training.reviews import released_sources
from tests.workspaces import GENDER, ONE, YEAR

BORN = "patient.born"


def pair(column, field, status=Status.REVIEWED, kind=Kind.COPY, **details):
    return Pair(*column.split("."), *field.split("."), status, kind, **details)


def take(desk, *pairs):
    review = desk.review
    return import_pairs(desk.workspace, review.source, review.ledger.items.version, pairs, "lead")


def test_imported_decisions_are_marked_keep_their_details_and_are_no_ones_history(desk):
    details = {"group": "g", "logic": "Year.", "comment": "Checked."}
    constant = pair(".", "person.race_concept_id", kind=Kind.CONSTANT, logic="0")
    assert take(desk, pair(BORN, YEAR, **details), constant) == Imported(2, 0, 0, 0)
    [kept] = desk.pairs(BORN)
    mark = {"decided_by": "imported by lead", "decided_at": kept.decided_at}
    assert kept == pair(BORN, YEAR, **details, **mark)
    assert desk.pairs(".")[0].logic == "0"
    assert histories(desk.review.ledger) == {}


def test_a_guess_is_imported_as_a_proposal_even_where_the_matcher_was_sure(desk):
    field = "provider.provider_name"
    assert take(desk, pair("audit.changed_by", field, Status.AUTO)) == Imported(0, 1, 0, 0)
    assert desk.mapped("audit.changed_by") == {field: "proposed"}
    assert desk.is_open("audit.changed_by")
    card = column_card(desk.review, desk.column("audit.changed_by"), ONE)
    assert [c.field for c in card.candidates if c.selected] == [desk.field(field)]


def test_a_rejected_row_is_not_proposed_again(desk):
    take(desk, pair(BORN, YEAR, Status.REJECTED))
    assert YEAR not in desk.mapped(BORN)
    assert desk.is_open(BORN)
    assert take(desk, pair(BORN, YEAR, Status.REJECTED)) == Imported(0, 0, 1, 0)
    desk.decide(BORN, YEAR)
    assert desk.mapped(BORN) == {YEAR: "reviewed"}


def test_a_rejected_row_beside_a_reviewed_one_does_not_keep_its_column_open(desk):
    take(desk, pair(BORN, YEAR, Status.REJECTED), pair(BORN, GENDER))
    assert (desk.mapped(BORN), desk.is_open(BORN)) == ({GENDER: "reviewed"}, False)


def test_rejecting_maps_to_nothing_keeps_the_matcher_from_settling_it(desk):
    take(desk, pair("audit.changed_by", ".", Status.REJECTED, Kind.NONE))
    assert (desk.mapped("audit.changed_by"), desk.is_open("audit.changed_by")) == ({}, True)


def test_a_later_rejection_withdraws_an_imported_answer(desk):
    take(desk, pair(BORN, YEAR))
    take(desk, pair(BORN, YEAR, Status.REJECTED))
    assert (desk.mapped(BORN), desk.is_open(BORN)) == ({}, True)


def test_a_disputed_row_is_not_offered_as_a_proposal(desk):
    take(desk, pair(BORN, GENDER, Status.DISPUTED))
    assert desk.mapped(BORN) == {YEAR: "proposed"}


def test_a_column_with_one_unfinished_arrow_stays_open(desk):
    take(desk, pair(BORN, YEAR), pair(BORN, GENDER, Status.PROPOSED))
    assert desk.mapped(BORN) == {YEAR: "reviewed", GENDER: "proposed"}
    assert desk.is_open(BORN)
    desk.sign()
    assert released_sources(desk.workspace) == []


def test_importing_again_adds_only_what_differs_and_spares_stewards_answers(desk):
    desk.decide("patient.sex", GENDER)
    rows = pair(BORN, YEAR), pair("patient.sex", YEAR)
    assert take(desk, *rows) == Imported(1, 0, 0, 1)
    assert take(desk, *rows) == Imported(0, 0, 1, 1)
    assert take(desk, pair(BORN, GENDER)) == Imported(1, 0, 0, 0)
    assert desk.mapped(BORN) == desk.mapped("patient.sex") == {GENDER: "reviewed"}


def test_a_guess_fed_back_does_not_displace_an_imported_decision(desk):
    take(desk, pair(BORN, YEAR))
    assert take(desk, pair(BORN, GENDER, Status.PROPOSED)) == Imported(0, 0, 0, 1)
    assert desk.mapped(BORN) == {YEAR: "reviewed"}


def test_a_steward_changes_an_imported_decision_without_a_dispute(desk):
    take(desk, pair(BORN, GENDER))
    desk.decide(BORN, YEAR)
    assert desk.mapped(BORN) == {YEAR: "reviewed"}
