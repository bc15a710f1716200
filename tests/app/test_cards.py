import pytest

from omopmap.schema.decision import Origin, Scope
from omopmap.schema.mapping import Kind
from tests.app.user import User
from tests.workspaces import (
    LEAD,
    TWO,
    VITALS,
    YEAR,
    Desk,
    dictionary_of,
    new_workspace,
)

BIRTH = "the person's date of birth"


def card(user, desk, name):
    return user.open(f"columns/{desk.column(name)}")


def ticked(page):
    return page.texts("[checked] + .about > :first-child")


def test_accepting_every_card_as_shown_finishes_the_queue(desk, one):
    page = one.open("next")
    for _ in range(30):
        if page.html.select("#card"):
            page = page.press("Accept" if ticked(page) or page.texts("#rows") else "Maps to")
    assert page.title == "Nothing left to review"
    assert desk.draft.progress.open == 0


def test_a_guess_is_marked_as_one_and_a_decision_as_reviewed(desk, one):
    page = card(one, desk, "patient.born")
    assert ticked(page) == [f"{BIRTH} Guess"]
    assert not page.html.select("#card .reviewed")
    page.press("Accept")
    assert ticked(card(one, desk, "patient.born")) == [f"{BIRTH} Reviewed"]


def test_an_answer_keeps_its_fields_kind_note_group_confidence_and_time(desk, one):
    page = card(one, desk, "patient.born").tick("person.birth_datetime")
    page.type("Kind", "derived").type("Group", "g").type("Note on ETL", " In UTC.\r\nOr local. ")
    page = page.press("Accept", confidence=0.7, seconds=4.5)
    (answer,) = desk.verdict("patient.born").answers
    assert (answer.steward.name, answer.confidence, answer.seconds) == ("steward1", 0.7, 4.5)
    assert [(t.name, t.kind, t.group, t.logic) for t in answer.targets] == [
        (name, Kind.DERIVED, "g", "In UTC.\nOr local.")
        for name in ("year_of_birth", "birth_datetime")
    ]
    assert f"patient.born → {BIRTH}" in page.texts("#last")[0]


def test_maps_to_nothing_wins_over_ticked_guesses(desk, one):
    card(one, desk, "patient.born").press("Maps to nothing")
    assert desk.mapped("patient.born") == {".": "reviewed"}


def test_a_form_sent_twice_is_one_decision(desk, one):
    page = card(one, desk, "patient.born")
    assert [page.press("Accept").status for _ in range(2)] == [200, 200]
    assert desk.review.source.revision == 1


def test_a_card_of_an_older_dictionary_records_nothing(desk, one):
    page = card(one, desk, "patient.born")
    desk.load(dictionary_of(born="Now the mother's"))
    assert page.press("Accept").status == 409
    assert desk.review.source.revision == 0


def test_a_series_is_one_card_and_a_member_can_be_left_out(desk, one):
    page = card(one, desk, "stay.dx1")
    assert page.texts(".members label") == ["dx1", "dx2", "dx3"]
    page.press("Accept", column=[desk.column("stay.dx1"), desk.column("stay.dx3")])
    assert desk.is_open("stay.dx2")
    card(one, desk, "stay.dx3").press("Accept", logic="ICD-10")
    groups = [{(p.group, p.logic) for p in desk.pairs(f"stay.dx{n}")} for n in (1, 3)]
    assert groups == [{("dx1", "ICD-10")}, {("dx3", "ICD-10")}]


def test_a_series_of_more_than_a_thousand_columns_takes_one_decision(desk, one):
    desk.load(dictionary_of([f"survey.q{n}" for n in range(1100)]))
    assert one.open("columns/0").press("Maps to nothing").status == 200
    assert desk.draft.progress.reviewed == 1100


def test_search_finds_any_field_by_name_or_meaning(desk, one):
    found = one.open("columns/1/search?text=death_date")
    assert found.texts(".name")[0] == "death.death_date"
    assert found.html.select_one("[name=field]")["value"] == str(desk.field("death.death_date"))
    assert "No meaning or field has" in one.open("columns/1/search?text=zzzz").html.text


def test_undo_goes_back_to_the_card_and_a_skip_goes_on(desk, one):
    first = one.open("next")
    second = first.press("Skip")
    assert second.title != first.title
    again = second.press("Undo")
    assert (again.title, again.texts("#last")) == (first.title, ["Undone"])


def test_two_stewards_never_hold_the_same_card(one, two):
    assert one.open("next").title != two.open("next").title


def test_an_auto_column_can_be_changed_or_reopened(desk, one):
    page = card(one, desk, "audit.changed_by")
    assert ticked(page) == ["Maps to nothing Auto"]
    page.press("Reopen")
    assert desk.is_open("audit.changed_by")
    card(one, desk, "patient.id").press("Accept", field=desk.field("person.person_source_value"))
    assert desk.mapped("patient.id") == {"person.person_source_value": "reviewed"}


def test_a_check_question_gives_nothing_away_even_after_an_undo(tmp_path):
    desk = Desk(new_workspace(tmp_path, check_questions=1)).load()
    desk.decide("patient.sex", "person.race_source_value", by=LEAD, logic="The lead's note")
    asked = User(desk.workspace, "steward1").open("next")
    answered = asked.press("Accept")
    assert desk.review.ledger.decisions[-1].origin is Origin.CHECK
    for page in (asked, answered.press("Undo")):
        assert page.title == "patient.sex"
        assert page.texts("#card .state") == ["Open", "Guess"]
        assert ticked(page) == ["the person's gender Guess"]
        assert "lead" not in page.text


def test_a_card_shows_the_answer_that_a_change_set_aside(desk, one):
    desk.decide("patient.born", YEAR, by=TWO)
    desk.load(dictionary_of(born="Now the mother's"))
    (notice,) = card(one, desk, "patient.born").texts(".earlier")
    assert notice.startswith("steward2 answered this before")
    assert YEAR in notice


def test_a_table_that_feeds_none_settles_its_columns(desk, one):
    one.open(f"tables/{desk.table('vitals')}").press("Feeds none", wide="on")
    assert all(desk.mapped(f"vitals.{name}") == {".": "reviewed"} for name in VITALS)


def test_a_step_with_nothing_ticked_is_not_feeds_none(desk, one):
    assert one.open("tables/0").press("Accept", feed=[]).status == 400
    assert desk.review.source.revision == 0


@pytest.mark.parametrize("into", ["measurement", "observation"])
def test_a_wide_table_takes_one_decision_and_becomes_groups(desk, one, into):
    one.open(f"tables/{desk.table('vitals')}").press("Accept", wide="on", into=into)
    for name in VITALS:
        pairs = desk.pairs(f"vitals.{name}")
        assert {(p.target_table, p.group, p.status) for p in pairs} == {(into, name, "reviewed")}
    assert len({decision.action for decision in desk.review.ledger.decisions}) == 1


def test_the_codes_domain_carries_from_the_step_to_its_cards(desk, one):
    one.open(f"tables/{desk.table('stay')}").press("Accept", by_domain="on")
    assert desk.review.ledger.verdict(Scope.TABLE, desk.table("stay")).by_domain
    card(one, desk, "stay.dx1").press("Accept")
    assert "procedure_occurrence.procedure_source_value" in desk.mapped("stay.dx2")
