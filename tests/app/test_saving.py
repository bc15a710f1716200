"""What a page shows is what it saves, and no one is credited with text that they did not see."""

import pytest

from omopmap.schema.events import DOMAINS
from omopmap.schema.mapping import Kind, Pair, Status
from omopmap.service.sources import import_pairs
from tests.workspaces import CONDITION, GENDER, LEAD, TWO, YEAR

MOMENT, RACE = "person.birth_datetime", "person.race_concept_id"
NOTE = "Note on ETL logic"


def card(user, desk, name):
    return user.open(f"columns/{desk.column(name)}")


def saved(desk, column):
    return {(".".join(p.target), str(p.kind), p.group, p.logic) for p in desk.pairs(column)}


def credited(desk, column):
    return {(p.logic, str(p.status), p.decided_by) for p in desk.pairs(column)}


def imported(desk, *pairs):
    review = desk.review
    import_pairs(desk.workspace, review.source, review.ledger.items.version, pairs, "lead")


def by_domain(user, desk):
    user.open(f"tables/{desk.table('stay')}").press("Accept", by_domain="on")


def test_a_note_in_the_box_stays_when_another_field_is_ticked_instead(desk, one):
    card(one, desk, "patient.born").type(NOTE, "In UTC.").press("Accept")
    card(one, desk, "patient.born").tick(YEAR, False).tick(MOMENT).press("Accept")
    assert saved(desk, "patient.born") == {(MOMENT, "copy", "", "In UTC.")}


def test_a_field_added_to_a_grouped_column_joins_its_group(desk, one):
    desk.decide("vitals.sbp", "measurement.range_high", group="sbp")
    card(one, desk, "vitals.sbp").tick("measurement.value_as_number").press("Accept")
    assert [pair.group for pair in desk.pairs("vitals.sbp")] == ["sbp", "sbp"]


def test_a_group_can_be_cleared(desk, one):
    desk.decide("stay.dx1", CONDITION)
    desk.decide("stay.dx2", CONDITION)
    card(one, desk, "stay.dx1").type("Group", "").press("Accept")
    assert [pair.group for n in (1, 2) for pair in desk.pairs(f"stay.dx{n}")] == ["", ""]


def test_an_imported_answer_is_shown_whole_and_saved_as_it_was(desk, one):
    def pair(field, group, logic, comment=""):
        details = {"group": group, "logic": logic, "comment": comment}
        return Pair("patient", "born", *field.split("."), Status.REVIEWED, Kind.DERIVED, **details)

    pairs = pair(YEAR, "a", "Both.\nFirst."), pair(YEAR, "b", "Both.", "Ask the clinic.")
    imported(desk, *pairs)
    page = card(one, desk, "patient.born")
    assert all(text in page.texts("textarea") for text in ("Both.", "First.", "Ask the clinic."))
    page.press("Accept")
    kept = [(p.kind, p.group, p.logic, p.comment, p.decided_by) for p in desk.pairs("patient.born")]
    assert kept == [(p.kind, p.group, p.logic, p.comment, "steward1") for p in pairs]


def test_a_leads_own_answer_to_a_dispute_takes_nothing_from_the_sides(desk, lead):
    desk.decide("patient.born", YEAR, logic="Two digits.", group="old")
    desk.decide("patient.born", by=TWO)
    page = lead.open("disputes").follow("Give another answer")
    assert "Two digits." in page.texts(".said")[0]
    page.tick(YEAR).press("Accept")
    assert saved(desk, "patient.born") == {(YEAR, "derived", "", "")}


def test_a_steward_gives_way_by_starting_from_the_other_answer(desk, two):
    desk.decide("patient.born", YEAR, logic="Four digits.", group="g")
    desk.decide("patient.born", MOMENT, by=TWO)
    card(two, desk, "patient.born").follow("Start from this answer").press("Accept")
    assert credited(desk, "patient.born") == {("Four digits.", "reviewed", "steward1, steward2")}


def test_a_side_that_was_undone_meanwhile_cannot_be_taken(desk, lead):
    desk.decide("patient.born", GENDER, logic="Earlier.")
    desk.decide("patient.born", YEAR)
    desk.decide("patient.born", by=TWO)
    page = lead.open("disputes")
    desk.undo()
    assert page.press("Take this answer").status == 409
    assert desk.verdict("patient.born").disputed


def test_each_side_of_a_dispute_shows_its_kind_group_and_note(desk, lead):
    desk.decide("patient.born", YEAR, group="first", logic="Four digits.")
    desk.decide("patient.born", by=TWO)
    assert (
        f"birth derived group first {YEAR} Four digits." in lead.open("disputes").texts(".side")[0]
    )


def test_disputed_constants_are_not_run_together(desk, one, two, lead):
    for page, text in ((one.open("fields"), "32817"), (two.open("fields"), "32020")):
        page.press("Save", -1, target="person.race_source_value", text=text)
    assert sorted(pair.expression for pair in desk.pairs(".")) == ["'32020'", "'32817'"]
    label = "Constant for person.race_source_value"
    assert [user.open("fields").value(label) for user in (one, lead)] == ["'32817'", ""]


def test_a_steward_who_rewrites_a_leads_note_opens_a_dispute(desk, one):
    desk.decide("patient.sex", GENDER, by=LEAD, logic="1 is F, 2 is M")
    card(one, desk, "patient.sex").type(NOTE, "1 is M, 2 is F").press("Accept")
    assert credited(desk, "patient.sex") == {
        ("1 is F, 2 is M", "disputed", "lead"),
        ("1 is M, 2 is F", "disputed", "steward1"),
    }


@pytest.mark.parametrize(
    ("label", "first", "second"),
    [(NOTE, "x*2", "x/2"), (NOTE, "x*2", ""), ("Group", "a", "b"), ("Kind", "copy", "derived")],
)
def test_stewards_who_differ_in_any_detail_do_not_agree(desk, one, two, label, first, second):
    pages = [card(user, desk, "patient.born") for user in (one, two)]
    for page, text in zip(pages, (first, second), strict=True):
        page.type(label, text).press("Accept")
    assert desk.mapped("patient.born") == {YEAR: "disputed"}


def test_the_draft_shows_a_long_note_whole_before_it_is_signed(desk, lead):
    desk.decide("patient.born", YEAR, logic="Take the year. " * 20 + "Then subtract one.")
    assert "Then subtract one." in lead.open("draft").text
    assert "Then subtract one." in lead.open("columns").text


def test_reopening_a_series_withdraws_only_the_ticked_members(desk, one):
    card(one, desk, "stay.dx1").press("Accept")
    card(one, desk, "stay.dx1").press("Reopen", column=desk.column("stay.dx2"))
    assert [desk.is_open(f"stay.dx{n}") for n in (1, 2, 3)] == [False, True, False]


def test_a_series_note_leaves_a_members_own_note_alone(desk, one):
    for n, note in ((1, ""), (2, "Only if chronic."), (3, "")):
        desk.decide(f"stay.dx{n}", CONDITION, logic=note)
    card(one, desk, "stay.dx1").type(NOTE, "ICD-10").press("Accept")
    notes = [pair.logic for n in (1, 2, 3) for pair in desk.pairs(f"stay.dx{n}")]
    assert notes == ["ICD-10", "Only if chronic.", "ICD-10"]


def test_a_series_group_never_merges_its_members(desk, one):
    page = card(one, desk, "stay.dx1")
    assert page.type("Group", "diagnosis").press("Accept").status == 400
    page.type("Group", "diagnosis {n}").press("Accept")
    assert [desk.pairs(f"stay.dx{n}")[0].group for n in (1, 3)] == ["diagnosis 1", "diagnosis 3"]


@pytest.mark.parametrize("answered", [False, True])
def test_accepting_a_list_as_shown_keeps_the_domain_rule(desk, one, answered):
    by_domain(one, desk)
    if answered:
        card(one, desk, "stay.dx1").press("Accept")
    one.open("columns").press("Accept as shown", column=desk.column("stay.dx1"))
    rules = {(pair.target_table, pair.by_domain) for pair in desk.pairs("stay.dx1")}
    assert rules == {(table, True) for table in DOMAINS}


def test_a_field_unticked_on_a_card_by_domain_is_not_saved(desk, one):
    by_domain(one, desk)
    card(one, desk, "stay.dx1").press("Accept")
    card(one, desk, "stay.dx1").tick("drug_exposure.drug_source_value", False).press("Accept")
    assert len(desk.pairs("stay.dx1")) == 17
    assert "drug_exposure.drug_source_value" not in desk.mapped("stay.dx1")


@pytest.mark.parametrize("user", ["one", "lead"])
def test_feeds_none_leaves_answered_columns_alone_and_says_so(desk, user, request):
    desk.decide("patient.born", YEAR, logic="Four digits.")
    page = request.getfixturevalue(user).open(f"tables/{desk.table('patient')}")
    page.press("Feeds none")
    assert saved(desk, "patient.born") == {(YEAR, "derived", "", "Four digits.")}
    assert desk.mapped("patient.sex") == {".": "reviewed"}
    assert "1 column keeps its own answer: born" in page.text


@pytest.mark.parametrize("button", ["Map to nothing", "Each a measurement"])
def test_a_bulk_decision_removes_no_note(desk, one, button):
    desk.decide("patient.born", YEAR, logic="Four digits.")
    page = one.open("columns").press(button, column=desk.column("patient.born"))
    assert (page.status, desk.pairs("patient.born")[0].logic) == (400, "Four digits.")


def test_a_page_cannot_replace_an_answer_given_in_another_tab(desk, one):
    older = card(one, desk, "patient.born")
    card(one, desk, "patient.born").type(NOTE, "From the other tab.").press("Accept")
    refused = older.tick(YEAR, False).tick(MOMENT).type(NOTE, "From this tab.").press("Accept")
    assert saved(desk, "patient.born") == {(YEAR, "derived", "", "From the other tab.")}
    assert (refused.status, "From this tab." in refused.text) == (409, True)


def test_a_refusal_gives_back_the_typed_text(desk, one):
    refused = card(one, desk, "patient.born").tick(YEAR, False).type(NOTE, "Mine.").press("Accept")
    assert (refused.status, "Mine." in refused.text) == (400, True)


def test_saving_required_fields_saves_every_row_that_was_typed_in(desk, one):
    page = one.open("fields").type(f"Constant for {RACE}", "0")
    page.type(f"Constant for {YEAR}", "1900").press("Save")
    assert {".".join(p.target): p.expression for p in desk.pairs(".")} == {RACE: "0", YEAR: "1900"}


def test_required_fields_credits_no_one_with_a_row_that_they_left_alone(desk, one, two):
    one.open("fields").type(f"Constant for {RACE}", "0").press("Save")
    two.open("fields").type(f"Constant for {YEAR}", "1900").press("Save")
    by = {pair.expression: pair.decided_by for pair in desk.pairs(".")}
    assert by == {"0": "steward1", "1900": "steward2"}


@pytest.mark.parametrize(
    ("field", "typed", "expression"),
    [
        ("location.state", "MA", "'MA'"),
        ("location.zip", "02139", "'02139'"),
        ("location.city", "'L''Aquila'", "'L''Aquila'"),
        ("death.death_date", "2020-01-01", "'2020-01-01'"),
        ("measurement.range_low", "2.5", "2.5"),
        (RACE, "99999999999999", None),
        (RACE, "unknown", None),
        ("death.death_date", "01/02/2020", None),
        ("location.state", "Maine", None),
    ],
)
def test_a_constant_is_typed_plainly_and_must_fit_its_field(desk, one, field, typed, expression):
    page = one.open("fields").press("Save", target=field, text=typed)
    assert [pair.expression for pair in desk.pairs(".")] == [expression] * bool(expression)
    assert (f"{field} takes" in page.text) == (expression is None)


def test_an_undone_card_is_dealt_to_no_one_else(desk, one, two):
    desk.decide("audit.reason", by=LEAD)
    first = one.open("next")
    again = first.press("Accept").press("Undo")
    assert again.title == first.title != two.open("next").title


def test_a_card_stays_held_while_its_steward_acts_in_another_tab(desk, one, two):
    held = one.open("next")
    one.open("fields").press("Save", -1, target=RACE, text="0")
    assert two.open("next").title != held.title


def test_an_undo_does_not_open_a_card_that_went_to_someone_else(desk, one, two):
    desk.decide("audit.reason", by=LEAD)
    first = one.open("next")
    second = first.press("Skip")
    assert two.open("next").title == first.title
    assert second.press("Undo").title != first.title


def test_a_card_opened_by_hand_says_who_else_has_it_and_is_free_once_left(desk, one, two, lead):
    dealt = one.open("next")
    table = dealt.html.select_one("[name=table]")["value"]
    opened = lead.open(f"tables/{table}")
    assert "steward1 has this card open too" in opened.text
    dealt.press("Skip")
    assert two.open("next").press("Skip").status == 200
    assert desk.review.ledger.decisions[-1].table != dealt.title
    lead.post("leave", ticket=opened.html.select_one("[name=ticket]")["value"])
    assert "open too" not in two.open(f"tables/{table}").text


def test_mapping_in_bulk_follows_the_tables_domain_rule(desk, one):
    by_domain(one, desk)
    one.open("columns").press("Map", 1, column=desk.column("stay.origin"), target=CONDITION)
    rules = {(pair.target_table, pair.by_domain) for pair in desk.pairs("stay.origin")}
    assert rules == {(table, True) for table in DOMAINS}


def test_a_partly_reviewed_import_is_shown_as_such_and_outlasts_a_bulk_reopening(desk, one):
    rows = (YEAR, Status.REVIEWED), (MOMENT, Status.PROPOSED), (RACE, Status.REJECTED)
    imported(
        desk, *(Pair("patient", "born", *f.split("."), s, Kind.COPY, logic=s) for f, s in rows)
    )
    page = card(one, desk, "patient.born")
    assert page.texts("[checked] + .about .state") == ["Guess"]
    assert f"Reviewed {YEAR}" in page.texts(".said")[0]
    assert f"Rejected: {RACE}" in page.texts(".said")[0]
    before = desk.pairs("patient.born")
    one.open("columns").press("Reopen", column=[0, desk.column("patient.born")])
    assert (desk.is_open("patient.id"), desk.pairs("patient.born")) == (True, before)


def test_a_steward_withdraws_their_own_side_of_a_dispute(desk, one):
    desk.decide("patient.born", YEAR, by=LEAD)
    desk.decide("patient.born")
    card(one, desk, "patient.born").press("Reopen")
    assert credited(desk, "patient.born") == {("", "reviewed", "lead")}
