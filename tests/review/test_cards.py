from dataclasses import replace

import pytest

from omopmap.review import actions
from omopmap.review.cards import column_card
from omopmap.review.patterns.series import Series
from omopmap.review.search import search_lines
from omopmap.review.steps import table_step
from omopmap.review.views import ColumnState, find, rows, tally
from omopmap.schema.decision import NOTHING
from omopmap.schema.dictionary import Column, Dictionary, Table
from tests.workspaces import CONDITION, GENDER, ONE, TWO, YEAR, answers_of


def card(desk, name):
    return column_card(desk.review, desk.column(name), ONE)


def test_a_card_offers_the_likeliest_fields_with_reasons_and_its_neighbours(desk):
    shown = card(desk, "patient.born")
    best, second = shown.candidates[:2]
    assert (best.field, best.targets[0].kind) == (desk.field(YEAR), "derived")
    assert (best.selected, second.selected) == (True, False)
    assert all(candidate.reason for candidate in shown.candidates)
    assert shown.neighbours == (desk.column("patient.id"), desk.column("patient.sex"))


def test_a_settled_columns_card_shows_its_answer_beside_the_matchers_own_candidates(desk):
    desk.decide("patient.born", "note.note_title", logic="Odd.")
    shown = card(desk, "patient.born")
    assert [c.field for c in shown.candidates if c.selected] == [desk.field("note.note_title")]
    assert shown.candidates[1].field == desk.field(YEAR)
    assert shown.note == "Odd."


def test_a_disputed_columns_card_holds_both_sides(desk):
    desk.decide("patient.born", "note.note_title")
    desk.decide("patient.born", "cost.total_paid", by=TWO)
    offered = {candidate.field for candidate in card(desk, "patient.born").candidates}
    assert {desk.field("note.note_title"), desk.field("cost.total_paid")} <= offered


def test_a_card_selects_only_likely_fields_and_nothing_where_that_is_likelier(desk):
    scores = desk.review.scores
    lax = replace(
        desk.review, scores=replace(scores, thresholds=replace(scores.thresholds, proposed=0.1))
    )
    born, reason = (column_card(lax, desk.column(n), ONE) for n in ("patient.born", "audit.reason"))
    assert [c.field for c in born.candidates if c.selected] == [desk.field(YEAR)]
    assert not any(candidate.selected for candidate in reason.candidates)
    assert (born.nothing_selected, reason.nothing_selected) == (None, NOTHING)
    assert table_step(lax, desk.table("audit")).nothing_selected
    [row] = rows(desk.review, [desk.column("audit.reason")])
    assert [(pair.status, pair.kind) for pair in row.pairs] == [("proposed", "none")]


def test_a_series_member_that_was_answered_alone_leaves_the_card(desk):
    desk.decide("stay.dx1", CONDITION)
    assert card(desk, "stay.dx3").columns == (desk.column("stay.dx2"), desk.column("stay.dx3"))


def test_search_finds_any_field_by_name_first(desk):
    found = search_lines(desk.review, 0, "Total PAID")
    assert found[0].field == desk.field("cost.total_paid")
    assert search_lines(desk.review, 0, "(no such words") == []


@pytest.mark.parametrize(
    ("columns", "cards"),
    [
        ({"dx1": "", "dx2": "", "DX10": "", "px1": ""}, [3, 3, 3, 1]),
        ({"icd10_dx1": "", "icd10_dx2": "", "icd10_dx3": "", "icd9_dx1": ""}, [3, 3, 3, 1]),
        ({"dx1": "Principal", "dx2": "Second diagnosis", "dx3": "3rd diagnosis"}, [1, 2, 2]),
        ({"q1": "Do you smoke?", "q2": "Your height", "q3": "Date of birth"}, [1, 1, 1]),
        ({"address1": "", "address2": ""}, [1, 1]),
    ],
)
def test_columns_are_a_series_only_where_nothing_but_a_number_differs(columns, cards):
    table = Table("t", tuple(Column("t", name, "", text) for name, text in columns.items()))
    series = Series(Dictionary((table,)))
    assert [len(series.members(i)) for i in range(len(columns))] == cards


@pytest.mark.parametrize(
    ("name", "group", "pattern"),
    [
        ("dx{}_date", "dx1", "dx{n}"),
        ("q{}_1", "q1_1", "q{n}_1"),
        ("icd1_dx{}", "dx1", "dx{n}"),
        ("dx0{}", "DX01", "DX{n}"),
        ("dx{}", "dx11", "dx11"),
    ],
)
def test_a_group_is_shown_for_a_series_without_the_members_own_number(name, group, pattern):
    columns = tuple(Column("t", name.format(n)) for n in (1, 2, 3))
    series = Series(Dictionary((Table("t", columns),)))
    assert series.pattern(0, group) == pattern
    assert series.fill(0, pattern) == group


def test_any_column_can_be_found_by_table_state_name_or_target(desk):
    desk.decide("patient.sex", GENDER)
    desk.decide("patient.born", YEAR)
    desk.decide("patient.born", by=TWO)

    def found(**query):
        return [desk.review.dictionary.columns[i].name for i in find(desk.review, **query)]

    assert found(table=desk.table("patient")) == ["id", "born", "sex"]
    assert found(state=ColumnState.REVIEWED) == found(text="GENDER_source") == ["sex"]
    assert found(state=ColumnState.DISPUTED) == ["born"]
    assert "changed_by" in found(state=ColumnState.AUTO)
    progress = desk.draft.progress
    counts = {state: getattr(progress, state) for state in ColumnState}
    assert tally(desk.review) == {state: len(found(state=state)) for state in ColumnState} == counts
    [row] = rows(desk.review, [desk.column("patient.sex")])
    assert (row.state, row.answer) == (
        ColumnState.REVIEWED,
        desk.verdict("patient.sex").answers[0].answer,
    )


def test_the_last_action_is_what_an_undo_would_withdraw(desk):
    assert desk.review.ledger.last_action(ONE.name) == []
    desk.do(actions.decide, desk.review, desk.request(), answers_of(desk.review, (1, 2)))
    desk.decide("stay.origin", by=TWO)
    desk.decide("audit.reason")
    desk.undo()
    assert [decision.name for decision in desk.review.ledger.last_action(ONE.name)] == [
        "born",
        "sex",
    ]
