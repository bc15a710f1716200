"""A table's screen: what it shows, what a correction changes, and what accepting it records."""

from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchmarks.effort import SimulatedSteward
from omopmap.matching.guessing import guess_answers
from omopmap.review import actions, screens
from omopmap.review.cards import Card
from omopmap.review.corrections import Correction, RowChange, correct
from omopmap.review.histories import histories
from omopmap.review.ledger.items import Item
from omopmap.review.needs import needs, screen_pairs
from omopmap.review.patterns.wide import Wide
from omopmap.review.requests import ReviewError, StaleError
from omopmap.review.screens import TableScreen, accept_screen, answers_of, fields_of, table_screen
from omopmap.review.steps import TableStep
from omopmap.schema.decision import Scope
from omopmap.schema.events import DOMAINS, counterparts
from omopmap.service.dealing import hold_card, next_card
from omopmap.training.labels import answer_labels
from tests.workspaces import CONDITION, GENDER, LEAD, ONE, TWO, YEAR, Desk, dictionary_of

START = "condition_occurrence.condition_start_date"


def screen_for(desk, table, *feeds, **options):
    desk.step(table, *feeds, **options)
    return table_screen(desk.review, desk.table(table))


def changed(desk, screen, column, change, field=None, reached=0):
    position = desk.field(field) if field else 0
    if change in ("only", "meaning"):
        by_domain = desk.review.ledger.verdict(Scope.TABLE, screen.table).by_domain
        position = desk.review.meanings.of(position, by_domain).position
    correction = Correction(desk.column(column), RowChange(change), position)
    kept = correct(desk.review, screen.rows, correction, reached)
    return table_screen(desk.review, screen.table, kept, page=screen.ticket.rpartition(".")[2])


def accept(desk, screen, by=ONE):
    desk.do(accept_screen, desk.review, desk.request(by, screen.ticket), screen.table, screen.rows)


def dealt(desk, steward):
    return next_card(desk.workspace, desk.review, steward)


def test_untouched_rows_are_saved_in_bulk_and_touched_ones_as_judgements(desk):
    screen = changed(desk, screen_for(desk, "patient", "person"), "patient.sex", "only", GENDER)
    accept(desk, changed(desk, screen, "patient.born", "confirm"))
    authors = [desk.pairs(f"patient.{name}")[0].decided_by for name in ("id", "born", "sex")]
    assert authors == ["steward1 (in bulk)", "steward1", "steward1"]
    desk.calibrate()
    assert desk.pairs("patient.id")[0].probability is None
    assert desk.pairs("patient.sex")[0].probability == 0.9
    desk.undo()
    assert desk.draft.progress.reviewed == 0


def test_the_time_on_a_screen_is_not_taken_for_that_of_its_one_correction(desk):
    screen = changed(desk, screen_for(desk, "patient", "person"), "patient.sex", "nothing")
    request = desk.request(ONE, screen.ticket, seconds=90)
    desk.do(accept_screen, desk.review, request, screen.table, screen.rows)
    assert {entry.evidence.seconds for entry in histories(desk.review.ledger)["steward1"]} == {None}


def test_what_a_lead_accepts_in_bulk_is_no_check_question(desk):
    screen = changed(desk, screen_for(desk, "patient", "person"), "patient.born", "only", YEAR)
    accept(desk, screen, by=LEAD)
    asking = replace(desk.workspace.settings, check_questions=1)
    desk = Desk(replace(desk.workspace, settings=asking))
    card = dealt(desk, TWO)
    assert (card.blind, card.column) == (True, desk.column("patient.born"))
    assert desk.verdict("patient.sex").ruling is None


_CHANGES = st.tuples(
    st.sampled_from(["stay.origin", "stay.dx1", "stay.dx2", "stay.dx1_date"]),
    st.sampled_from([change for change in RowChange if change is not RowChange.RESULT]),
    st.sampled_from([CONDITION, START, GENDER]),
)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(_CHANGES, max_size=4))
def test_no_correction_changes_a_row_above_it_and_the_screen_saves_what_it_shows(desk, changes):
    screen = screen_for(desk, "stay", "condition_occurrence", "visit_occurrence")
    for column, change, field in changes:
        above = [row for row in screen.rows if row.column < desk.column(column)]
        screen = changed(desk, screen, column, change, field)
        assert all(row in screen.rows for row in above)
    assert sorted(i for row in screen.rows for i in row.columns) == [*range(3, 10)]
    accept(desk, screen)
    for row in screen.rows:
        for i, answer in answers_of(desk.review, row).items():
            saved = desk.review.ledger.verdict(Scope.COLUMN, i).targets
            assert {*saved} == (set() if row.state == "left" else answer.targets)
    desk.undo()


def test_a_correction_teaches_the_rows_below_it_unless_they_have_been_read(desk):
    screen = changed(desk, screen_for(desk, "patient", "person"), "patient.id", "nothing")
    assert desk.field(YEAR) in fields_of(desk.review, screen.rows[1])
    taught = changed(desk, screen, "patient.id", "only", YEAR)
    assert desk.field(YEAR) not in fields_of(desk.review, taught.rows[1])
    read = changed(desk, screen, "patient.id", "only", YEAR, reached=1)
    assert read.rows[1] == screen.rows[1]


def test_a_series_is_one_row_whose_dates_join_their_codes_groups(desk):
    screen = screen_for(desk, "stay", "condition_occurrence")
    assert [len(row.columns) for row in screen.rows] == [1, 3, 3]
    screen = changed(desk, screen, "stay.dx1", "only", CONDITION)
    accept(desk, changed(desk, screen, "stay.dx1_date", "only", START))
    for n in (1, 2, 3):
        pairs = desk.pairs(f"stay.dx{n}") + desk.pairs(f"stay.dx{n}_date")
        assert {pair.group for pair in pairs} == {f"dx{n}"}


def test_by_domain_a_field_and_its_counterparts_are_guessed_as_one(desk):
    desk.step("stay", by_domain=True)
    review, columns = desk.review, [desk.column("stay.dx1")]
    [guess] = guess_answers(review.scores, review.ledger.known, columns, by_domain=True)
    assert guess.fields >= set(counterparts([desk.field(CONDITION)], review.cdm))


@pytest.mark.parametrize("table", ["patient", "stay", "vitals"])
def test_choosing_cards_over_a_screen_deals_the_cards_of_that_table(desk, table):
    desk.step(table, "observation")
    desk.do(actions.skip, desk.review, desk.request(ONE), Scope.TABLE, desk.table(table))
    for _ in range(2):
        card = dealt(desk, ONE)
        assert type(card) is Card
        column = desk.review.dictionary.columns[card.column]
        assert column.table == table
        desk.decide(f"{table}.{column.name}")


def test_a_screen_by_domain_saves_the_rule_with_every_event_table(desk):
    screen = screen_for(desk, "stay", by_domain=True)
    accept(desk, changed(desk, screen, "stay.dx1", "only", CONDITION))
    for name in ("stay.dx2", "stay.dx2_date"):
        assert {pair.target_table for pair in desk.pairs(name)} == DOMAINS.keys()
        assert all(pair.by_domain for pair in desk.pairs(name))


def test_a_wide_step_leaves_its_other_columns_which_can_be_results_too(desk):
    results = tuple(desk.column(f"vitals.{name}") for name in ("sbp", "dbp", "pulse"))
    screen = screen_for(desk, "vitals", wide=Wide("measurement", results))
    assert len(screen.rows) == 2
    accept(desk, changed(desk, screen, "vitals.weight", "result"))
    assert {pair.group for pair in desk.pairs("vitals.weight")} == {"weight"}


def test_a_long_table_takes_several_screens_in_a_row(desk, monkeypatch):
    monkeypatch.setattr(screens, "MOST_ROWS", 3)
    desk.step("vitals", "measurement")
    first = dealt(desk, ONE)
    accept(desk, first)
    second = dealt(desk, ONE)
    assert [(len(each.rows), each.later) for each in (first, second)] == [(3, 2), (2, 0)]
    assert first.table == second.table == desk.table("vitals")


def needed(desk, screen):
    pairs = list(screen_pairs(desk.review, screen))
    return [need.meaning.label for need in needs(desk.review, screen.table, pairs)]


def test_by_domain_one_event_tables_person_serves_them_all(desk):
    desk.decide("stay.origin", "condition_occurrence.person_id")
    assert needed(desk, screen_for(desk, "stay", *DOMAINS, by_domain=True)) == []


def test_a_cdm_table_that_only_a_correction_feeds_has_needs_too(desk):
    screen = screen_for(desk, "stay", "condition_occurrence")
    screen = changed(desk, screen, "stay.origin", "only", GENDER)
    assert needed(desk, screen) == ["the person's date of birth", "the person"]


def test_what_the_targets_need_follows_the_corrections_and_the_constants(desk):
    screen = changed(desk, screen_for(desk, "patient", "person"), "patient.born", "only", YEAR)
    assert needed(desk, screen) == []
    screen = changed(desk, screen, "patient.born", "nothing", reached=2)
    assert needed(desk, screen) == ["the person's date of birth"]
    desk.constant(YEAR, "1970")
    assert needed(desk, screen) == []


def test_a_table_stays_with_the_steward_who_answered_its_step(desk):
    desk.load(dictionary_of(["patient.born", "patient.sex"]))
    step = dealt(desk, ONE)
    assert (type(step), dealt(desk, TWO)) == (TableStep, None)
    desk.step("patient", "person", page=step.ticket)
    assert dealt(desk, TWO) is None
    screen = dealt(desk, ONE)
    assert (type(screen), dealt(desk, TWO)) == (TableScreen, None)
    accept(desk, changed(desk, screen, "patient.sex", "leave"))
    card = dealt(desk, TWO)
    assert (type(card), card.column) == (Card, desk.column("patient.sex"))


def test_a_screen_and_a_card_of_one_of_its_columns_are_never_dealt_together(desk):
    desk.load(dictionary_of(["patient.born", "patient.sex"]))
    desk.step("patient", "person", by=LEAD)
    desk.do(actions.skip, desk.review, desk.request(TWO), Scope.TABLE, 0)
    screen = dealt(desk, ONE)
    assert (type(screen), dealt(desk, TWO)) == (TableScreen, None)
    accept(desk, screen)
    desk.undo()
    hold_card(desk.workspace, desk.review, TWO, Item(Scope.COLUMN, 1))
    assert dealt(desk, ONE) is None


def test_two_stewards_never_wait_for_each_other(desk):
    desk.load(dictionary_of(["patient.born", "patient.sex"]))
    desk.step("patient", "person", page=dealt(desk, ONE).ticket)
    hold_card(desk.workspace, desk.review, TWO, Item(Scope.COLUMN, 1))
    assert dealt(desk, ONE) is None
    assert type(dealt(desk, TWO)) is TableScreen


@pytest.mark.parametrize("meanwhile", ["answer", "step"])
def test_a_stale_screen_overwrites_nothing(desk, meanwhile):
    screen = screen_for(desk, "patient", "person")
    if meanwhile == "answer":
        desk.decide("patient.sex", by=TWO, logic="Unreliable.")
    else:
        desk.step("patient", "death", by=LEAD)
    before = desk.review.ledger.decisions
    with pytest.raises(StaleError):
        accept(desk, screen, by=LEAD)
    assert desk.review.ledger.decisions == before


def test_rows_of_another_table_are_refused(desk):
    screen = screen_for(desk, "patient", "person")
    with pytest.raises(ReviewError, match="not on this table's screen"):
        accept(desk, replace(screen, table=desk.table("stay")))


NAMESAKES = [f"{table}.{name}" for table in ("a", "b", "c") for name in ("pat_id", "voided")]


@pytest.fixture
def offering(desk):
    """The screen of `a`, whose `pat_id` is corrected. `b` and `c` have their steps too."""
    desk.load(dictionary_of(NAMESAKES))
    desk.step("b", "death")
    desk.step("c", "note")
    screen = screen_for(desk, "a", "condition_occurrence")
    return changed(desk, screen, "a.pat_id", "only", "condition_occurrence.person_id")


def test_a_correction_is_offered_to_its_namesakes_and_saved_for_none_unasked(desk, offering):
    offered = [[each.column for each in row.namesakes] for row in offering.rows]
    assert offered == [[desk.column("b.pat_id"), desk.column("c.pat_id")], []]
    accept(desk, offering)
    assert desk.draft.progress.reviewed == 2


def test_ticked_namesakes_are_saved_in_bulk_and_come_back_after_an_undo(desk, offering):
    screen = changed(desk, offering, "a.pat_id", "namesakes")
    accept(desk, screen)
    assert desk.mapped("b.pat_id") == {"death.person_id": "reviewed"}
    assert [pair.decided_by for pair in desk.pairs("c.pat_id")] == ["steward1 (in bulk)"]
    desk.undo()
    assert desk.draft.progress.reviewed == 0
    assert screens.undone_rows(desk.review, screen.table, ONE.name)[0].also == screen.rows[0].also


def test_ticked_namesakes_follow_their_row(desk, offering):
    screen = changed(desk, changed(desk, offering, "a.pat_id", "namesakes"), "a.pat_id", "nothing")
    assert [*screen.rows[0].also.values()] == [screen.rows[0].answer] * 2
    assert not changed(desk, screen, "a.pat_id", "namesakes").rows[0].also
    assert not changed(desk, screen, "a.pat_id", "leave").rows[0].namesakes


def test_a_namesake_that_was_answered_meanwhile_is_not_overwritten(desk, offering):
    screen = changed(desk, offering, "a.pat_id", "namesakes")
    desk.decide("b.pat_id", by=TWO)
    with pytest.raises(StaleError):
        accept(desk, screen)
    accept(desk, table_screen(desk.review, screen.table, screen.rows))
    assert desk.mapped("b.pat_id") == {".": "reviewed"}
    assert desk.mapped("c.pat_id") == {"note.person_id": "reviewed"}


def test_a_column_of_another_name_is_refused_as_a_namesake(desk, offering):
    first, second = offering.rows
    other = first.namesakes[0]._replace(column=desk.column("b.voided"), selected=True)
    with pytest.raises(ReviewError, match="not on this table's screen"):
        accept(desk, replace(offering, rows=(replace(first, namesakes=(other,)), second)))


def test_the_simulated_steward_ends_with_the_labels_and_counts_each_action(desk):
    right = {"patient.id": "person.person_id", "patient.sex": GENDER, "stay.dx1": CONDITION}
    names = [".".join(column.key) for column in desk.review.dictionary.columns]
    fields = [frozenset([tuple(right[n].split("."))] if n in right else []) for n in names]
    steward = SimulatedSteward(desk.workspace, desk.name, answer_labels(fields, desk.review.cdm))
    curve = list(steward.work())
    assert curve[0] < 0.5 < curve[-1] == 1
    saved = desk.review.ledger.actions["steward"]
    assert len(saved) == len(curve) - 1 == steward.done.total() - steward.done["corrections"]
    assert steward.ticks >= steward.done.total() > len(saved)
