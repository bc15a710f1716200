"""Changes, the draft, releases, Disputes and Stewards, as Chromium shows them."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from omopmap.exports.formats import export
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.mapping import Status
from omopmap.service.exporting import specification_of
from tests.app.chromium import send
from tests.workspaces import BELIEFS, GENDER, LEAD, ONE, TWO, VITALS, YEAR, dictionary_of

pytestmark = pytest.mark.services


@pytest.fixture
def leads(page):
    """The page, with the lead logged in."""
    page.context.add_cookies([page.context.cookies()[0] | {"value": "lead"}])
    return page


def test_changes_tells_what_was_lost_and_offers_what_was_renamed(desk, leads):
    for name in VITALS:
        desk.decide(f"vitals.{name}", "measurement.value_as_number")
    desk.step("patient", "person")
    desk.decide("patient.born", GENDER)
    desk.decide("patient.sex", GENDER)
    names = [name.replace("born", "bornday") for name in BELIEFS if "vitals" not in name]
    tables = (replace(table, description="Patients.") for table in dictionary_of(names).tables)
    desk.load(Dictionary(tuple(tables)))
    leads.goto("columns/1")
    expect(leads.locator(".earlier")).to_contain_text("it was called born")
    leads.goto("changes/versions")
    counts = leads.locator("#answer-counts").inner_text()
    assert "Answers: 1 kept, 1 reopened, 5 lost" in counts
    assert "Answers on tables: 1 kept, 0 reopened, 0 lost" in counts
    expect(leads.get_by_role("row", name="vitals.sbp Lost")).to_contain_text("table was removed")
    assert desk.mapped("patient.bornday") == {GENDER: "proposed"}
    send(leads, "a")
    assert desk.mapped("patient.bornday") == {GENDER: "reviewed"}
    expect(leads.get_by_text("Answered again since")).to_be_visible()
    assert leads.locator("#answer-counts").inner_text() == counts


def test_a_lead_is_warned_of_an_empty_release_and_goes_back_to_the_new_draft(desk, leads):
    desk.load(dictionary_of(["patient.born", "patient.sex", "audit.changed_by"]))
    desk.decide("audit.changed_by", by=LEAD)
    leads.goto("draft")
    expect(leads.locator(".sign")).to_contain_text("This release would be empty")
    desk.decide("patient.born", YEAR, by=LEAD)
    leads.set_default_timeout(120_000)  # Signing validates, and Great Expectations loads slowly.
    send(leads, "y", "Enter")
    expect(leads.locator("#refusal")).to_contain_text("nothing was signed")
    leads.keyboard.press("Enter")
    expect(leads.get_by_role("heading", name="2 reviewed pairs")).to_be_visible()
    expect(leads.locator(".sign")).not_to_contain_text("empty")


def test_a_releases_page_and_its_document_count_columns_alike(desk, leads):
    desk.reject("patient.id", "person.person_source_value", by=LEAD)
    desk.decide("patient.born", YEAR, by=LEAD)
    draft = desk.draft
    # The matcher has settled a pair of this column, but not its whole answer.
    partly = [replace(p, status=Status.AUTO) if p.source_column == "id" else p for p in draft.pairs]
    desk.sign(replace(draft, pairs=tuple(partly)))
    leads.goto("releases/1")
    expect(leads.get_by_text("1 has a settled pair")).to_be_visible()
    shown = leads.locator(".figures b").all_inner_texts()
    leads.goto("about:blank")
    leads.set_content(export("html", specification_of(desk.workspace, "clinic")[0]).decode())
    assert leads.locator(".tiles b").all_inner_texts() == shown == ["1", "1", "0", "15"]
    expect(leads.locator("#signature")).to_contain_text("Release 1, signed by lead on 20")


@pytest.mark.parametrize("first", ["disputes", "/review/"])
def test_the_calibrators_doubt_shows_without_a_visit_to_the_draft(desk, page, first):
    desk.decide("patient.id", "note.note_text", by=TWO, confidence=0.3)
    page.goto(first)
    expect(page.get_by_text("1 dispute", exact=True)).to_be_visible()
    page.goto("disputes")
    expect(page.locator(".side")).to_contain_text("steward2")
    expect(page.locator(".side")).not_to_contain_text("%")


def test_home_and_will_it_run_count_a_disputed_constant_alike(desk, leads):
    def obstacles():
        leads.goto("/review/")
        home = leads.get_by_role("link", name="to a build").inner_text()
        leads.goto("fields")
        return int(home.split()[0]), int(leads.locator("h1").inner_text().split()[-2])

    desk.constant("person.year_of_birth", "1970", by=LEAD)
    desk.decide("vitals.sbp", "measurement.value_as_number", by=LEAD)
    settled, _ = obstacles()
    desk.constant("person.year_of_birth", "1980")
    home, page_count = obstacles()
    assert home == page_count > settled


def test_stewards_counts_cards_and_disputes_and_names_who_is_unreliable(desk, leads):
    for name in VITALS:
        desk.decide(f"vitals.{name}", "note.note_text", "note.note_title", by=ONE)
        desk.decide(f"vitals.{name}", "measurement.value_as_number", by=LEAD)
    desk.decide("patient.born", YEAR, "person.birth_datetime", by=ONE)
    desk.decide("patient.born", YEAR, by=TWO)
    leads.goto("stewards")
    expect(leads.locator("#unreliable")).to_contain_text("steward1 seems unreliable")
    first, second, _ = leads.locator("main section").all()
    for text in ("Often wrong", "6 cards answered", "1 answer in dispute", "5 of 5 unlike a lead"):
        expect(first).to_contain_text(text)
    expect(second).to_contain_text("steward2 Too few answers to tell")
