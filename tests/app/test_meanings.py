"""Answering in meanings, saying it once, and what a card keeps in sight, in Chromium."""

import pytest
from playwright.sync_api import expect

from omopmap.schema.events import DOMAINS
from tests.app.chromium import send
from tests.workspaces import BELIEFS, CONDITION, GENDER, TWO, YEAR, dictionary_of

pytestmark = pytest.mark.services
TICKED = "#options > .line:has(> label > :checked) .meaning"
NOTE = "Note on ETL logic"


def open_card(page, desk, name):
    page.goto(f"columns/{desk.column(name)}")


def test_a_diagnosis_by_domain_is_one_line_on_its_card_and_on_every_list(desk, page):
    desk.step("stay", by_domain=True)
    open_card(page, desk, "stay.dx1")
    expect(page.locator(TICKED)).to_have_text(["the event's code"])
    expect(page.locator("[name=field]:visible")).to_have_count(0)
    page.get_by_label("Vocabulary of the event's code").fill("ICD10CM")
    send(page, "Control+Enter")
    pairs = desk.pairs("stay.dx2")
    assert (len(pairs), {(p.group, p.by_domain) for p in pairs}) == (18, {("dx2", True)})
    assert {p.vocabulary for p in pairs if p.kind == "lookup"} == {"ICD10CM"}
    expect(page.locator("#last")).to_contain_text("stay.dx1 and 2 columns → the event's code")

    page.goto("columns?text=event's+code")
    expect(page.locator("tbody .meaning")).to_have_text(["the event's code"] * 3)
    desk.decide("stay.dx1", by=TWO)
    page.goto("disputes")
    expect(page.locator(".side").first.locator(".meaning")).to_have_text(["the event's code"])


def test_the_single_fields_are_one_key_away_and_stay_as_left(desk, page):
    open_card(page, desk, "patient.sex")
    page.keyboard.press("f")
    page.locator(".single").get_by_role("checkbox", name="person.gender_concept_id").uncheck()
    expect(page.locator(".line .fields").first).to_have_text(GENDER)
    send(page, "Enter")
    open_card(page, desk, "patient.sex")
    send(page, "2", "Enter")
    race = {"person.race_concept_id", "person.race_source_value"}
    assert desk.mapped("patient.sex").keys() == {GENDER, *race}


def test_a_fields_own_text_is_never_folded_away(desk, page):
    desk.decide("patient.born", YEAR, expression="born + 1900")
    open_card(page, desk, "patient.born")
    page.keyboard.press("f")
    expect(page.get_by_label(f"Expression on {YEAR}", exact=True)).to_be_visible()


def test_switching_the_domain_rule_keeps_what_was_typed(desk, page):
    open_card(page, desk, "stay.dx1")
    page.get_by_label("Group of the condition's code").fill("d{n}")
    page.keyboard.press("Escape")
    page.keyboard.press("d")
    expect(page.locator(TICKED)).to_have_text(["the event's code"])
    page.keyboard.press("d")
    expect(page.locator(TICKED)).to_have_text(["the condition's code"])
    expect(page.locator("[name=field]:checked")).to_have_count(3)
    send(page, "d", "Enter")
    pairs = desk.pairs("stay.dx3")
    assert {(p.target_table, p.group, p.by_domain) for p in pairs} == {
        (table, "d3", True) for table in DOMAINS
    }


def test_a_meaning_is_found_by_its_words_or_by_browsing_with_no_typing(desk, page):
    open_card(page, desk, "audit.reason")
    page.keyboard.type("/drug's route\n")
    expect(page.locator(TICKED)).to_have_text(["the drug's route"])
    page.get_by_label("Browse a CDM table").select_option(label="specimen")
    page.locator("#found").get_by_text("the specimen's quantity").click()
    send(page, "Enter")
    assert [pair.target_column for pair in desk.pairs("audit.reason")] == [
        *("route_concept_id", "route_source_value", "quantity")
    ]


@pytest.fixture
def shared(desk):
    """`pat_id` and `voided` in three tables, whose steps are answered."""
    tables = {"visits": "visit_occurrence", "drugs": "drug_exposure", "labs": "measurement"}
    desk.load(dictionary_of([f"{t}.{name}" for t in tables for name in ("pat_id", "voided")]))
    for table, fed in tables.items():
        desk.step(table, fed, by=TWO)
    return desk


def test_an_answer_is_said_once_for_the_ticked_namesakes_and_undone_at_once(shared, page):
    open_card(page, shared, "visits.pat_id")
    page.keyboard.type("/the person\n")
    expect(page.locator("#namesakes")).to_contain_text("the person drug_exposure.person_id")
    page.get_by_role("checkbox", name="labs.pat_id").uncheck()
    page.get_by_label(NOTE).fill("Padded.")
    send(page, "Control+Enter")
    [pair] = shared.pairs("drugs.pat_id")
    assert (pair.target_table, pair.target_column) == ("drug_exposure", "person_id")
    assert (pair.logic, pair.decided_by) == ("Padded.", "steward1 (in bulk)")
    assert shared.pairs("visits.pat_id")[0].decided_by == "steward1"
    assert not shared.verdict("labs.pat_id").answers
    expect(page.locator("#last")).to_contain_text("visits.pat_id and 1 column → the person")
    send(page, "u")
    assert shared.review.ledger.known.columns == {}


def test_no_namesake_gets_an_answer_that_was_not_listed_for_it(shared, page):
    open_card(page, shared, "visits.voided")
    page.keyboard.type("/visit's end\n")
    expect(page.locator("#namesakes")).to_contain_text("the drug's end")
    page.keyboard.press("n")
    expect(page.locator("#hint")).to_contain_text("also answers the ticked columns")
    expect(page.locator("#accept")).to_contain_text("Accept: nothing, for 3 columns")
    assert shared.review.ledger.known.columns == {}

    shared.decide("labs.voided", CONDITION, by=TWO)
    page.keyboard.press("Enter")
    expect(page.locator("#hint")).to_contain_text("An answer has changed")
    page.reload()
    expect(page.locator("#accept")).to_contain_text("Accept: nothing, for 2 columns")
    send(page, "Enter")
    assert shared.mapped("drugs.voided") == {".": "reviewed"}


def in_sight(locator):
    """Whether the middle of the element is on the screen, with nothing over it."""
    return locator.evaluate("""(shown) => {
        const { x, y, width, height } = shown.getBoundingClientRect();
        return shown.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }""")


def test_all_that_enter_saves_is_in_sight_at_1280_by_800(desk, page, monkeypatch):
    fields = [".".join(field.key) for field in desk.review.cdm.fields[100:200:10]]
    monkeypatch.setitem(BELIEFS, "audit.reason", dict.fromkeys(fields, 0.2))
    desk.load(dictionary_of(reason="Why the row was changed. " * 20))
    page.set_viewport_size({"width": 1280, "height": 800})
    open_card(page, desk, "audit.reason")
    expect(page.locator("#options > .line")).to_have_count(8)
    assert in_sight(page.locator("#nothing:checked"))
    assert in_sight(page.get_by_label(NOTE))
    page.goto(f"tables/{desk.table('audit')}")
    assert in_sight(page.locator("#nothing:checked"))


def test_a_step_opened_from_tables_returns_there(page):
    page.goto("")
    with page.expect_navigation():
        page.get_by_role("link", name="Answer").first.click()
    send(page, "Enter")
    expect(page.locator("h1")).to_have_text("4 tables")


def test_a_note_keeps_its_line_breaks_and_each_counts_once(desk, page):
    open_card(page, desk, "patient.born")
    note = ("a" * 999 + "\n") * 9 + "a" * 1000
    page.get_by_label(NOTE).fill(note)
    # As a browser sends a form itself.
    page.evaluate("delete card.dataset.subject")
    send(page, "Control+Enter")
    assert desk.pairs("patient.born")[0].logic == note
    page.goto("columns")
    assert page.locator(".note").inner_text() == note


def test_the_last_action_reads_as_words(desk, page):
    page.goto("columns")
    send(page, "j", "Space", "j", "Space", "j", "Space", "a")
    expect(page.locator("#last")).to_contain_text("patient.id and 2 columns answered")
    open_card(page, desk, "stay.dx1")
    page.keyboard.press("x")
    expect(page.locator("#last")).to_contain_text("and 2 columns is not the condition's code")


def test_reopen_is_offered_only_where_it_is_allowed(desk, page):
    desk.decide("patient.born", YEAR, by=TWO)
    desk.decide("patient.sex", GENDER)
    desk.step("stay", "visit_occurrence", by=TWO)
    reopen = page.get_by_role("button", name="Reopen")
    for address, count in (("columns/1", 0), ("columns/2", 1), ("tables/1", 0)):
        page.goto(address)
        expect(reopen).to_have_count(count)
    page.goto("columns")
    for name, enabled in (("stay.origin", False), ("patient.sex", True), ("patient.born", False)):
        page.get_by_role("checkbox", name=name).check()
        expect(reopen).to_be_enabled(enabled=enabled)
