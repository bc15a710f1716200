"""Codes as items of the ledger: which are asked, how they are settled, and what reopens them."""

from dataclasses import replace

import pytest

from omopmap.review import actions
from omopmap.review.codes.cards import CodeCard
from omopmap.review.codes.lists import code_lists
from omopmap.review.corrections import Correction, RowChange, correct
from omopmap.review.histories import histories
from omopmap.review.requests import ReviewError, StaleError, ticket
from omopmap.review.screens import accept_screen, table_screen
from omopmap.schema.codes import Code
from omopmap.schema.decision import NO_ROW, Origin, Scope
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.mapping import Status
from omopmap.schema.values import ValueRow
from omopmap.service import shortlists
from omopmap.service.added_codes import import_values
from omopmap.service.coding import needs_coding, prepare_codes
from omopmap.service.dealing import next_card
from omopmap.service.history import compare_releases, compare_versions, read_release
from omopmap.store.codes import add_codes
from omopmap.store.sources import set_trains
from tests.coded import (
    ASTHMA,
    DIABETES,
    FEMALE,
    KILOGRAMS,
    LISINOPRIL,
    MALE,
    METFORMIN,
    PRESSURE,
    SMOKES,
    VOCABULARY,
    WEIGHT,
    CodeDesk,
    project,
    project_dictionary,
    retiring,
)
from tests.workspaces import LEAD, ONE, THREE, TWO, new_workspace

WOMAN, MAN, ILL = "enrolment.sex=1", "enrolment.sex=2", "history.illness=1"


@pytest.fixture
def desk(tmp_path):
    return project(tmp_path)


def with_codes(column, *codes):
    """The project's dictionary, with other codes for one column."""
    return Dictionary(
        tuple(
            replace(
                t,
                columns=tuple(
                    replace(c, codes=codes) if c.name == column else c for c in t.columns
                ),
            )
            for t in project_dictionary().tables
        )
    )


def guesses(desk, name):
    at, review = desk.code(name), desk.review
    return shortlists.guesses_for(desk.workspace, review, code_lists(review)[at], [at])[at]


def test_the_lists_follow_from_how_the_columns_are_mapped(tmp_path):
    def lists():
        every = code_lists(desk.review).every
        return {(e.column or e.table, e.purpose, e.marked): len(e.codes) for e in every}

    desk = project(tmp_path, but=["sex"])
    given = {
        ("illness", "concept", True): 3,
        ("smoker", "concept", True): 2,
        ("check_up", "concept", False): 2,
        ("check_up", "unit", False): 2,
        ("drug", "concept", False): 3,
    }
    assert lists() == given
    desk.decide("enrolment.sex", "person.gender_concept_id")
    assert lists() == given | {("sex", "gender", False): 3}


def test_only_what_people_settled_is_in_the_draft_its_digest_and_the_release(desk):
    before = desk.draft
    assert (before.values, before.progress.codes, before.progress.codes_open) == ((), 15, 15)
    desk.give(WOMAN, FEMALE, note="As at birth.")
    desk.give("enrolment.sex=9")
    desk.give(ILL, PRESSURE, ASTHMA)
    desk.give("history.smoker=0", NO_ROW)
    desk.give("check_up.weight=", WEIGHT)
    desk.give("check_up.weight=unit", KILOGRAMS)
    assert desk.values == {
        WOMAN: {FEMALE},
        "enrolment.sex=9": {0},
        ILL: {PRESSURE, ASTHMA},
        "history.smoker=0": {0},
        "check_up.weight=": {WEIGHT},
        "check_up.weight=unit": {KILOGRAMS},
    }
    marks = {(row.source_column, row.makes_row) for row in desk.draft.values}
    assert marks == {("sex", None), ("illness", True), ("smoker", False), ("weight", None)}
    assert desk.draft.digest != before.digest
    assert desk.sign().progress.codes_reviewed == 6
    assert read_release(desk.workspace, "clinic").values == desk.draft.values


@pytest.mark.parametrize(
    "code, chosen, why",
    [
        (WOMAN, [ASTHMA], "cannot go in gender_concept_id"),
        (WOMAN, [FEMALE, MALE], "takes one concept"),
        (WOMAN, [NO_ROW], "Only a yes/no"),
        (ILL, [2000001001], "not a valid standard"),
        (ILL, [ASTHMA, NO_ROW], "cannot both"),
        (ILL, [123], "has no concept 123"),
        ("check_up.weight=unit", [WEIGHT], "cannot go in unit_concept_id"),
    ],
)
def test_an_answer_that_the_field_does_not_take_is_refused(desk, code, chosen, why):
    with pytest.raises(ReviewError, match=why):
        desk.give(code, *chosen)
    assert not desk.values


def test_a_dispute_blocks_signing_until_a_lead_takes_a_side_and_undo_brings_it_back(desk):
    desk.give(ILL, PRESSURE)
    desk.give(ILL, PRESSURE, by=THREE)
    assert desk.draft.values[0].decided_by == "steward1, steward3"
    desk.give(ILL, DIABETES, by=TWO)
    assert (desk.state(ILL), desk.values) == ("disputed", {})
    with pytest.raises(ReviewError, match="in dispute"):
        desk.sign()
    side = desk.review.ledger.decisions[-1].action
    desk.do(actions.uphold, desk.review, desk.request(LEAD), Scope.CODE, [desk.code(ILL)], side)
    assert desk.values == {ILL: {DIABETES}}
    desk.undo(LEAD)
    assert desk.state(ILL) == "disputed"


def test_a_page_replaces_no_answer_that_it_did_not_show(desk):
    page = ticket(desk.review)
    desk.give(ILL, PRESSURE)
    with pytest.raises(StaleError):
        desk.give(ILL, DIABETES, page=page)


def test_the_calibrator_judges_each_code_but_no_bulk_approval(desk):
    desk.give(WOMAN, FEMALE, confidence=0.8)
    desk.give(MAN, MALE, confidence=0.3)
    desk.give(ILL, PRESSURE, confidence=0.3, bulk=True)
    desk.give("history.smoker=0", NO_ROW, confidence=0.3)
    assert [e.decision.code for e in histories(desk.review.ledger)["steward1"]] == ["1", "2"]
    desk.calibrate()
    assert desk.state(MAN) == "disputed"
    said = [(row.probability, row.decided_by) for row in desk.draft.values]
    assert said == [(0.8, "steward1"), (None, "steward1 (in bulk)"), (None, "steward1")]


def test_a_short_list_is_dealt_right_after_its_column_and_to_one_steward(tmp_path):
    desk = project(tmp_path, but=["sex", "dob"])
    desk.decide("enrolment.sex", "person.gender_concept_id")
    card = next_card(desk.workspace, desk.review, ONE)
    assert (card.listed.column, len(card.positions)) == ("sex", 3)
    desk.decide("enrolment.sex", "person.gender_concept_id", by=TWO)
    assert not isinstance(next_card(desk.workspace, desk.review, TWO), CodeCard)


def test_the_short_list_of_a_column_on_a_screen_is_dealt_once_the_columns_are_done(tmp_path):
    desk = project(tmp_path, but=["sex", "dob"])
    desk.step("enrolment", "person")
    screen = table_screen(desk.review, desk.table("enrolment"))
    gender = desk.review.meanings.of(desk.field("person.gender_concept_id")).position
    correction = Correction(desk.column("enrolment.sex"), RowChange.ONLY, gender)
    rows = correct(desk.review, screen.rows, correction, reached=screen.rows[-1].column)
    desk.do(accept_screen, desk.review, desk.request(ONE, screen.ticket), screen.table, rows)
    dealt = []
    for _ in code_lists(desk.review).every:
        card = next_card(desk.workspace, desk.review, ONE)
        dealt.append(card.listed.column)
        request = desk.request(ONE, card.ticket)
        desk.do(actions.skip, desk.review, request, Scope.CODE, card.positions[0])
    assert "sex" in dealt


@pytest.mark.parametrize("first, origin", [(ONE, Origin.REVIEW), (LEAD, Origin.CHECK)])
def test_an_answered_list_is_dealt_again_blind(tmp_path, first, origin):
    desk = CodeDesk(new_workspace(tmp_path, second_opinions=1, check_questions=1)).mapped_as_given()
    desk.give(WOMAN, FEMALE, by=first)
    card = next_card(desk.workspace, desk.review, TWO)
    assert card.blind and card.positions == [desk.code(WOMAN)]
    desk.give(WOMAN, MALE, by=TWO, page=card.ticket)
    assert desk.review.ledger.decisions[-1].origin is origin
    assert desk.state(WOMAN) == ("reviewed" if first is LEAD else "disputed")


def test_a_new_name_reopens_just_that_code(desk):
    desk.give(WOMAN, FEMALE)
    desk.give(MAN, MALE)
    desk.sign()
    desk.load(with_codes("sex", Code("1", "FEMALE"), Code("2", "Other"), Code("3", "Male")))
    assert (desk.review.source.version, desk.values) == (2, {WOMAN: {FEMALE}})
    change = compare_versions(desk.workspace, "clinic")
    assert [c.after.code for c in change.codes if c.reopened] == ["2"]
    desk.give("enrolment.sex=3", MALE)
    desk.sign()
    differ = compare_releases(desk.workspace, "clinic").values
    assert [(c.row.code, len(c.before), len(c.after)) for c in differ] == [("2", 1, 0), ("3", 0, 1)]


def test_added_codes_keep_answers_and_the_dictionarys_names(desk):
    desk.give(WOMAN, FEMALE)
    digest = desk.draft.digest
    codes = [Code("1", "Woman", frequency=7), Code("7", frequency=9)]
    for _ in range(2):
        add_codes(desk.workspace, desk.review.source, {("enrolment", "sex"): codes})
    listed = code_lists(desk.review)[desk.code(WOMAN)]
    assert [(c.text, c.code.name) for c in listed.codes.values()][:2] == [
        ("7", ""),
        ("1", "Female"),
    ]
    assert (desk.review.source.listed, desk.draft.digest) == (1, digest)


def test_an_answer_stops_counting_while_its_column_feeds_a_field_that_refuses_it(desk):
    desk.give(WOMAN, FEMALE)
    desk.decide("enrolment.sex", "person.race_concept_id")
    assert (desk.state(WOMAN), desk.values) == ("open", {})
    desk.undo()
    assert desk.values == {WOMAN: {FEMALE}}


def test_a_new_vocabulary_reopens_only_retired_answers_and_offers_the_replacement(desk, tmp_path):
    desk.give("medicine.drug=1", LISINOPRIL, note="Any form.")
    desk.give("medicine.drug=2", METFORMIN)
    later = retiring(tmp_path / "later", LISINOPRIL, 2000000411)
    desk = CodeDesk(new_workspace(tmp_path, vocabulary=later))
    assert needs_coding(desk.workspace, desk.review.source)
    prepare_codes(desk.workspace, "clinic")
    assert not needs_coding(desk.workspace, desk.review.source)
    assert desk.values == {"medicine.drug=2": {METFORMIN}}
    [offered] = desk.review.ledger.codes[desk.code("medicine.drug=1")].proposal.targets
    assert (offered.concept.id, offered.logic) == (2000000411, "Any form.")
    desk.give("medicine.drug=1", 2000000411, by=TWO)
    assert desk.state("medicine.drug=1") == "reviewed"


def test_an_import_answers_with_approved_rows_only_and_never_replaces_a_steward(desk):
    desk.give(MAN, MALE)
    rows = [
        ValueRow("enrolment", "sex", "1", FEMALE),
        ValueRow("enrolment", "sex", "2", FEMALE),
        ValueRow("history", "illness", "1", PRESSURE, status=Status.PROPOSED),
        ValueRow("history", "illness", "2", 2000001002),  # Not standard.
        ValueRow("medicine", "drug", "77", 0, status=Status.PROPOSED, name="Aspirin"),
        ValueRow("history", "smoker", "1", SMOKES),
        ValueRow("history", "smoker", "1", ASTHMA, field="value"),
        ValueRow("check_up", "weight", "", KILOGRAMS),
    ]
    counts = import_values(desk.workspace, "clinic", rows, "ann")
    assert (counts.decided, counts.proposed, counts.kept) == (3, 2, 1)
    assert desk.values == {
        WOMAN: {FEMALE},
        MAN: {MALE},
        "history.smoker=1": {SMOKES, ASTHMA},
        "check_up.weight=unit": {KILOGRAMS},
    }
    assert [r.concept_id for r in desk.draft.values if r.field == "value"] == [ASTHMA]
    assert desk.state("medicine.drug=77") == "open"
    assert import_values(desk.workspace, "clinic", rows, "ann").unchanged == 5


@pytest.mark.parametrize("stated, makes_row", [(None, False), (False, False), (True, True)])
def test_an_imported_no_makes_a_row_only_if_its_file_says_so(desk, stated, makes_row):
    row = ValueRow("history", "smoker", "0", 0, makes_row=stated)
    import_values(desk.workspace, "clinic", [row], "ann")
    assert [each.makes_row for each in desk.draft.values] == [makes_row]


def test_another_sources_release_is_offered_unless_it_opted_out(desk):
    other = CodeDesk(desk.workspace, "other").mapped_as_given()
    other.give("medicine.drug=8", SMOKES)
    assert guesses(desk, "medicine.drug=8")[0].probability < 0.5
    other.sign()
    best = guesses(desk, "medicine.drug=8")[0]
    assert best.concept.id == SMOKES and "other" in best.reason
    set_trains(desk.workspace, "other", False)
    assert guesses(desk, "medicine.drug=8")[0].probability < 0.5


def test_opting_out_takes_effect_at_once_in_a_long_list_too(desk):
    other = CodeDesk(desk.workspace, "other").mapped_as_given()
    other.give("medicine.drug=8", SMOKES)
    other.sign()
    desk.lengthen(30)
    prepare_codes(desk.workspace, "clinic")
    assert "in other" in guesses(desk, "medicine.drug=8")[0].reason
    set_trains(desk.workspace, "other", False)
    assert not any("in other" in guess.reason for guess in guesses(desk, "medicine.drug=8"))


def test_a_run_stores_shortlists_and_mends_a_damaged_file(desk, tmp_path, monkeypatch):
    desk.lengthen(30)
    prepare_codes(desk.workspace, "clinic")
    files = {path: path.read_bytes() for path in tmp_path.glob("files/sources/*/shortlists/*")}
    assert len(files) == len(code_lists(desk.review).every)
    for path, content in files.items():
        path.write_bytes(content[:100])
    prepare_codes(desk.workspace, "clinic")
    assert all(len(path.read_bytes()) > 100 for path in files)
    monkeypatch.delattr(shortlists, "shortlist")
    assert "Amoxicillin" in guesses(desk, "medicine.drug=D30")[0].concept.name


def test_a_page_never_indexes_a_vocabulary(tmp_path, monkeypatch):
    monkeypatch.setenv("OMOPMAP_CACHE", str(tmp_path / "cache"))
    desk = CodeDesk(new_workspace(tmp_path, vocabulary=VOCABULARY)).mapped_as_given()
    assert guesses(desk, WOMAN)[0].concept.id == FEMALE
    with pytest.raises(ReviewError, match="not indexed yet"):
        desk.give(ILL, ASTHMA)
    prepare_codes(desk.workspace, "clinic")
    desk.give(ILL, ASTHMA)
