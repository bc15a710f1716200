from dataclasses import replace
from datetime import timedelta

from omopmap.review import actions
from omopmap.review.ledger.verdicts import OPEN
from omopmap.review.screens import RowState, TableScreen, accept_screen, table_screen
from omopmap.review.steps import TableStep
from omopmap.schema.decision import Origin, Scope, Steward
from omopmap.service.dealing import next_card
from omopmap.store import claims
from tests.workspaces import LEAD, ONE, THREE, TWO, YEAR, Desk, answers_of, dictionary_of


def configured(desk, **settings):
    return Desk(replace(desk.workspace, settings=replace(desk.workspace.settings, **settings)))


def notes(desk, count):
    """`count` unrelated columns, which someone has left for cards on their table's screen."""
    desk.load(dictionary_of([f"log.{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(count)]))
    desk.step("log", "note", by=THREE)
    rows = [replace(row, state=RowState.LEFT) for row in table_screen(desk.review, 0).rows]
    desk.do(accept_screen, desk.review, desk.request(Steward("steward4")), 0, rows)
    return desk


def accept(desk, steward, card):
    """Take the card as it comes."""
    request = desk.request(steward, card.ticket)
    if isinstance(card, TableStep):
        feeds = [feed.cdm_table for feed in card.feeds[:2]]
        desk.do(actions.decide_table, desk.review, request, card.table, feeds)
    elif isinstance(card, TableScreen):
        desk.do(accept_screen, desk.review, request, card.table, card.rows)
    else:
        answers = answers_of(desk.review, card.columns, [card.candidates[0].field])
        desk.do(actions.decide, desk.review, request, answers)


def work(desk, steward, most=100):
    cards = []
    while len(cards) < most and (card := next_card(desk.workspace, desk.review, steward)):
        accept(desk, steward, card)
        cards.append(card)
    return cards


def test_one_steward_empties_the_queue_and_meets_each_table_step_before_its_columns(desk):
    stepped, asked = set(), []
    for card in work(desk, ONE):
        if isinstance(card, TableStep):
            assert card.table not in stepped
            stepped.add(card.table)
        else:
            rows = card.rows if isinstance(card, TableScreen) else [card]
            assert desk.review.dictionary.table_of[rows[0].column] in stepped
            asked += [i for row in rows for i in row.columns]
    assert len(asked) == len(set(asked)) == desk.draft.progress.reviewed > 0
    assert desk.review.queue == []


def test_a_card_stays_with_its_steward_and_goes_to_no_other(desk):
    notes(desk, 2)
    first, second = (next_card(desk.workspace, desk.review, steward) for steward in (ONE, TWO))
    assert first.column != second.column
    assert next_card(desk.workspace, desk.review, THREE) is None
    assert next_card(desk.workspace, desk.review, TWO).column == second.column


def test_an_abandoned_card_goes_to_someone_else(desk, monkeypatch):
    notes(desk, 1)
    monkeypatch.setattr(claims, "CLAIM", timedelta(0))
    assert (
        next_card(desk.workspace, desk.review, ONE).column
        == next_card(desk.workspace, desk.review, TWO).column
    )


def test_a_card_answered_a_moment_ago_is_not_dealt_again(desk):
    before = notes(desk, 2).review
    card = next_card(desk.workspace, before, ONE)
    accept(desk, ONE, card)
    assert next_card(desk.workspace, before, TWO).column != card.column


def test_a_rejection_keeps_the_card_without_that_candidate(desk):
    card = next_card(desk.workspace, notes(desk, 5).review, ONE)
    field = card.candidates[0].field
    desk.do(actions.reject, desk.review, desk.request(ONE, card.ticket), card.columns, [field])
    again = next_card(desk.workspace, desk.review, ONE)
    assert (again.column, [t.name for t in again.rejected]) == (card.column, ["note_text"])
    assert field not in [candidate.field for candidate in again.candidates]


def test_skipped_cards_come_last_in_turn_and_only_for_that_steward(desk):
    notes(desk, 3)
    order = []
    for _ in range(6):
        card = next_card(desk.workspace, desk.review, ONE)
        desk.do(
            actions.skip, desk.review, desk.request(ONE, card.ticket), Scope.COLUMN, card.column
        )
        order.append(card.column)
    assert sorted(order[:3]) == [0, 1, 2]
    assert order[3:] == order[:3]
    assert next_card(desk.workspace, desk.review, TWO).column == order[0]


def test_skipping_a_table_step_goes_on_to_its_columns(desk):
    step = next_card(desk.workspace, desk.review, ONE)
    desk.do(actions.skip, desk.review, desk.request(ONE, step.ticket), Scope.TABLE, step.table)
    assert next_card(desk.workspace, desk.review, ONE).column in step.columns


def test_a_share_of_columns_goes_blind_to_exactly_one_more_steward(desk):
    desk = notes(configured(desk, second_opinions=0.25), 40)
    # Reopened, so that none leaves the queue as live learning grows sure of it.
    desk.do(actions.reopen, desk.review, desk.request(LEAD), Scope.COLUMN, range(40))
    assert not any(card.blind for card in work(desk, ONE))
    again = work(desk, TWO)
    assert 4 <= len(again) <= 18
    assert all(card.blind and card.verdict is OPEN for card in again)
    assert all(card.candidates[0].probability < 1 for card in again)
    assert work(desk, THREE) == []
    assert desk.draft.progress.reviewed == 40


def test_a_doubted_decision_goes_to_a_second_steward_whose_agreement_settles_it(desk):
    desk.load(dictionary_of(["patient.born"]))
    desk.decide("patient.born", YEAR, confidence=0.2)
    desk.calibrate()
    assert desk.mapped("patient.born") == {YEAR: "disputed"}
    assert next_card(desk.workspace, desk.review, ONE) is None
    card = next_card(desk.workspace, desk.review, TWO)
    desk.decide("patient.born", YEAR, by=TWO, page=card.ticket)
    assert desk.mapped("patient.born") == {YEAR: "reviewed"}


def test_check_questions_are_mixed_in_and_change_no_mapping(desk):
    desk = notes(configured(desk, check_questions=0.25), 20)
    for name in ("log.aa", "log.ab", "log.ac"):
        desk.decide(name, "note.note_title", by=LEAD)
    ruled = desk.pairs("log.aa") + desk.pairs("log.ab") + desk.pairs("log.ac")
    cards = work(desk, ONE)
    assert [n for n, card in enumerate(cards) if card.blind] == [3, 7, 11]
    assert {card.column for card in cards if card.blind} == {0, 1, 2}
    assert sum(d.origin is Origin.CHECK for d in desk.review.ledger.decisions) == 3
    assert list(desk.draft.pairs[:3]) == ruled


def test_a_lead_is_asked_no_check_question(desk):
    desk = notes(configured(desk, check_questions=1), 3)
    desk.decide("log.aa", by=replace(LEAD, name="lead2"))
    assert [card.blind for card in work(desk, LEAD)] == [False, False]
