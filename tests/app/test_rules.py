"""Stating filters, joins, expressions and the type concept, and being told what will not run."""

import pytest

from omopmap.etl.inspection import Inspector
from omopmap.etl.obstacles import Obstacle, Remedy
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.service.drafts import refresh_draft
from tests.workspaces import CONDITION, GENDER, TWO, YEAR, Credulous

DRUG = "drug_exposure"
COLUMNS = {
    "patient": ["id", "born", "sex", "voided"],
    "orders": ["order_id", "patient_id", "started", "voided"],
    "drug_order": ["order_id", "ndc"],
    "stay": ["dx1", "dx2", "dx3"],
}


@pytest.fixture
def desk(desk):
    """A source in which two tables make one drug exposure, and no key is declared."""
    tables = (Table(t, tuple(Column(t, c, "text") for c in own)) for t, own in COLUMNS.items())
    desk.load(Dictionary(tuple(tables)))
    desk.decide("patient.id", "person.person_id")
    return desk


def draw_drugs(desk):
    desk.decide("patient.born", YEAR)
    desk.decide("orders.patient_id", f"{DRUG}.person_id")
    desk.decide("orders.started", f"{DRUG}.drug_exposure_start_date")
    desk.decide("drug_order.ndc", f"{DRUG}.drug_concept_id")


def rules(user, desk, table):
    return user.open(f"rules/{desk.table(table)}")


def stated(desk, table):
    return {(p.target_column, p.filter, p.join, p.expression) for p in desk.pairs(f"{table}.")}


def test_an_obstacle_is_listed_by_source_table_with_a_link_to_its_remedy(desk, one):
    page = one.open("fields")
    assert page.title == "It will not run yet: 1 obstacle"
    assert page.texts("#obstacles tbody tr")[0].startswith("patient person Stops the build")
    assert "Nothing feeds year_of_birth" in one.open("/review/").text
    assert page.follow("patient.born").press("Accept").title == "It will run"
    assert "It will build" in one.open("/review/").text


def test_an_unfed_person_id_gets_no_box_for_a_constant(desk, one):
    desk.decide("stay.dx1", CONDITION)
    page = one.open("fields")
    assert "Nothing feeds person_id" in page.text
    listed = [row["id"] for row in page.html.select("tr[id]")]
    assert "condition_occurrence.condition_start_date" in listed
    assert "condition_occurrence.person_id" not in listed


def test_no_page_shows_an_obstacles_backticks(desk, one, monkeypatch):
    obstacle = Obstacle("stay", "condition_occurrence", Remedy.FIX_JOIN, "Give it `none`.")
    monkeypatch.setattr(Inspector, "obstacles", lambda *_: [obstacle])
    desk.decide("stay.dx1", CONDITION)
    for address in ("/review/", "draft", f"rules/{desk.table('stay')}"):
        assert "Give it none." in one.open(address).text


def test_the_obstacles_are_shown_before_signing_and_counted_in_the_release(desk, lead):
    page = lead.open("draft")
    assert "patient -> person: Nothing feeds year_of_birth" in page.text
    assert "Obstacles to a build1" in page.press("Sign").text.replace(" 1", "1")


def test_a_proposed_join_is_a_guess_until_a_steward_saves_it(desk, one):
    draw_drugs(desk)
    page = one.open("fields").follow("Rules")
    join = page.html.select_one("[data-join]")["data-join"]
    assert (join, stated(desk, "drug_order")) == ("orders.order_id = drug_order.order_id", set())
    page.type("Joins for", join).type("Filter for", "voided = 0").press("Save")
    assert stated(desk, "drug_order") == {("", "voided = 0", join, "")}
    assert one.open("fields").title == "It will run"


@pytest.mark.parametrize(
    ("label", "text", "message"),
    [
        ("Filter for", "void = 0", "Did you mean voided?"),
        ("Filter for", "id IN (SELECT 1)", "The filter for person is wrong"),
        ("Filter for", "1 = 1; DROP TABLE patient", "The filter for person is wrong"),
        ("Joins for", "stay.nothing = patient.id", "The join is wrong"),
    ],
)
def test_a_faulty_rule_is_refused_with_the_reason_and_the_text(desk, one, label, text, message):
    refused = rules(one, desk, "patient").type(label, text).press("Save")
    assert (refused.status, stated(desk, "patient")) == (400, set())
    assert message in refused.text
    assert text in refused.text


def test_two_filters_are_a_dispute_that_a_lead_settles_and_a_comparison_shows(desk, one, two, lead):
    lead.open("draft").press("Sign")
    pages = [rules(user, desk, "patient") for user in (one, two)]
    for page, text in zip(pages, ("voided = 0", "voided = 1"), strict=True):
        page.type("Filter for", text).press("Save")
    draft = refresh_draft(desk.workspace, "clinic", Credulous())
    assert (draft.progress.disputes, rules(lead, desk, "patient").value("Filter for")) == (1, "")
    lead.open("disputes").press("Take this answer")
    assert [(p.filter, p.decided_by) for p in desk.pairs("patient.")] == [("voided = 0", "lead")]
    compared = lead.open("draft").press("Sign").follow("Compare")
    assert "Filter: voided = 0" in compared.text


def test_a_rule_is_withdrawn_by_emptying_it_and_comes_back_with_an_undo(desk, one):
    page = rules(one, desk, "patient").type("Filter for", "voided = 0").press("Save")
    page = page.type("Filter for", "").press("Save")
    assert stated(desk, "patient") == set()
    assert page.press("Undo").value("Filter for") == "voided = 0"


def test_the_type_concept_is_asked_once_and_can_be_changed_for_a_table(desk, one):
    draw_drugs(desk)
    page = one.open("fields").type("Type of the source", "EHR").press("Save")
    types = {p.target_column: p.expression for p in desk.pairs(".")}
    assert (set(types.values()), "drug_type_concept_id" in types) == ({"32817"}, True)
    assert "type_concept_id" not in " ".join(page.texts("tbody .name"))
    rules(one, desk, "orders").type("Type of", "Claim").press("Save")
    page.type("Type of the source", "Registry").press("Save")
    assert {p.expression for p in desk.pairs(".")} == {"32879"}
    assert stated(desk, "orders") == {("drug_type_concept_id", "", "", "32810")}


def test_two_type_concepts_are_one_dispute(desk, one, two, lead):
    one.open("fields").type("Type of the source", "EHR").press("Save")
    two.open("fields").type("Type of the source", "Claim").press("Save")
    page = lead.open("disputes")
    assert page.title == "1 dispute"
    page.press("Take this answer", 1)
    assert {(p.expression, p.status) for p in desk.pairs(".")} == {("32810", "reviewed")}


@pytest.mark.parametrize(
    ("typed", "saved"), [("unknown", "'unknown'"), ("UPPER(sex)", "UPPER(sex)")]
)
def test_a_table_gives_a_field_a_constant_or_an_expression(desk, one, typed, saved):
    page = rules(one, desk, "patient").type("Another field", "race_source_value")
    page.type("Expression for another", typed).press("Save")
    assert stated(desk, "patient") == {("race_source_value", "", "", saved)}


def test_a_cards_expression_is_checked_and_saved_apart_from_its_note(desk, one):
    page = one.open(f"columns/{desk.column('patient.sex')}").type("Note on ETL", "Mixed case.")
    assert (
        "no column sexx" in page.type(f"Expression on {GENDER}", "UPPER(sexx)").press("Accept").text
    )
    page.type(f"Expression on {GENDER}", "UPPER(sex)").press("Accept")
    assert {p.target[1]: (p.expression, p.logic) for p in desk.pairs("patient.sex")} == {
        "gender_concept_id": ("", "Mixed case."),
        "gender_source_value": ("UPPER(sex)", "Mixed case."),
    }
    desk.decide("patient.sex", GENDER, by=TWO, expression="LOWER(sex)", logic="Mixed case.")
    assert desk.verdict("patient.sex").disputed


def test_each_member_of_a_series_reads_its_own_column(desk, one):
    page, label = one.open(f"columns/{desk.column('stay.dx1')}"), f"Expression on {CONDITION}"
    assert "Write dx{n} for it" in page.type(label, "TRIM(dx1)").press("Accept").text
    page.type(label, "TRIM(dx{n})").press("Accept")
    stated = {".".join(p.target): p.expression for p in desk.pairs("stay.dx3") if p.expression}
    assert stated == {CONDITION: "TRIM(dx3)"}
    assert one.open(f"columns/{desk.column('stay.dx2')}").value(label) == "TRIM(dx{n})"


def test_a_look_ups_vocabulary_is_proposed_from_the_columns_text(desk, one):
    field = desk.field(f"{DRUG}.drug_concept_id")
    found = one.open(
        f"columns/{desk.column('drug_order.ndc')}/search?text=drug_exposure.drug_concept"
    )
    assert found.html.select_one(f"[name='vocabulary.{field}']")["value"] == "NDC"
