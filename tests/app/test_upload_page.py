"""Uploading, scoring and the home page, in Chromium."""

import io
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from omopmap.schema.catalogue import load_cdm
from omopmap.schema.hints import Hints
from omopmap.schema.source import ScoringStep
from omopmap.service import reviews
from omopmap.store.findings import set_findings
from omopmap.store.sources import add_version, find_source, get_source, set_step
from omopmap_review.routes import uploads
from tests.app.chromium import chromium
from tests.app.served import served
from tests.app.test_uploads import MARKER, WARD, clinic_csv, newest
from tests.workspaces import YEAR, Desk, dictionary_of

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser, desk):
    """The lead's, with no error in its console by the end but those of refused requests."""
    with served(desk.workspace) as url, browser.new_context(base_url=f"{url}/") as context:
        context.add_cookies([{"name": "user", "value": "lead", "url": f"{url}/"}])
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        yield page
    assert [error for error in errors if not re.search("status of 40[09]", str(error))] == []


def choose(page, field, name, content):
    buffer = content if isinstance(content, bytes) else content.encode()
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": buffer}
    page.set_input_files(f"[type=file][name={field}]", file)


def test_an_upload_goes_from_a_fault_to_its_first_card_with_no_reload(desk, page):
    page.goto("")
    page.keyboard.press("n")
    page.wait_for_url("**/upload")
    choose(page, "dictionary", "clinic.csv", "")
    expect(page.locator("#faults")).to_contain_text("The file is empty. Save or export it again.")
    expect(page.locator("#confirm")).to_be_disabled()
    choose(page, "dictionary", "clinic.csv", WARD)
    expect(page.locator("#outcome")).to_have_text("1 table, 2 columns")
    page.click("#confirm")
    expect(page.locator("#hint")).to_contain_text("already a source named clinic")
    page.fill("[name=name]", "ward")
    page.click("#confirm")

    expect(page.locator(".scoring")).to_contain_text("Waiting for a worker")
    set_step(desk.workspace, get_source(desk.workspace, "ward"), ScoringStep.CHECKING)
    expect(page.locator(".scoring")).to_contain_text("Checking the scores")
    set_findings(desk.workspace, "ward", "scores", ["The model is at fault."])
    expect(page.locator(".scoring")).to_contain_text("The model is at fault.")
    Desk(desk.workspace, "ward").load(newest(desk.workspace, "ward").dictionary)
    expect(page.locator("h1")).to_contain_text("patient")


def test_the_name_follows_the_first_file_until_one_is_typed(page):
    page.goto("upload")
    name = page.locator("[name=name]")
    choose(page, "dictionary", "wrong.csv", WARD)
    page.get_by_label("Remove wrong.csv").click()
    choose(page, "dictionary", "ward.csv", WARD)
    expect(name).to_have_value("ward")
    name.fill("mine")
    page.get_by_label("Remove ward.csv").click()
    choose(page, "dictionary", "other.csv", WARD)
    expect(name).to_have_value("mine")


def test_correcting_how_a_file_was_read_renews_the_preview(desk, page):
    page.goto("upload")
    choose(page, "dictionary", "ward.csv", WARD)
    expect(page.locator(".outline")).to_contain_text("Birthday")
    role = page.locator("select[data-column=description]")
    role.focus()
    role.select_option("ignore")
    expect(page.locator(".outline")).not_to_contain_text("Birthday")
    expect(role).to_be_focused()
    page.click("#confirm")
    page.wait_for_url("**/scoring")
    assert get_source(desk.workspace, "ward").hints == Hints(columns=(("description", "ignore"),))


def test_an_answer_given_since_the_preview_is_shown_before_it_can_be_lost(desk, page):
    page.goto("sources/clinic/upload")
    choose(page, "dictionary", "v2.csv", clinic_csv("audit.reason"))
    expect(page.locator("#change")).to_contain_text("0 lost")
    desk.decide("audit.reason", YEAR)
    page.click("#confirm")
    expect(page.locator("#hint")).to_contain_text("nothing was added")
    expect(page.locator("#change")).to_contain_text("1 lost")
    assert get_source(desk.workspace, "clinic").version == 1


def test_only_the_headers_of_extracts_are_sent_and_no_file_over_the_limit(desk, page, monkeypatch):
    monkeypatch.setitem(uploads._CONSTANTS, "limit", 100_000)
    rows, parquet = [f"{MARKER}{n}" for n in range(20_000)], io.BytesIO()
    pq.write_table(pa.table({"lab_code": rows}), parquet, compression=None)
    page.goto("upload")
    choose(page, "dictionary", "patient.csv", "patient_id,ward\n" + ",B\n".join(rows))
    expect(page.locator("#hint")).to_contain_text("which is the limit")
    page.check("[name=extract]")
    choose(page, "dictionary", "lab.parquet", parquet.getvalue())
    expect(page.locator("#outcome")).to_have_text("2 tables, 3 columns")
    assert MARKER not in page.content()
    assert find_source(desk.workspace, "patient") is None


def test_home_shows_what_stopped_a_source_and_follows_scoring(desk, page):
    desk.decide("patient.born", YEAR)
    desk.workspace.files.remove_folder("sources/clinic/scores")
    reviews._reviews.clear()
    set_findings(desk.workspace, "clinic", "dictionary", ["Its new version is empty."])
    add_version(desk.workspace, "ward", dictionary_of(), load_cdm())
    page.goto("")
    clinic, ward = page.locator(".source").all()
    expect(clinic).to_contain_text(re.compile("scores of clinic cannot be read.*is empty", re.S))
    expect(ward).to_contain_text("Waiting for a worker")
    Desk(desk.workspace, "ward").load()
    expect(ward.get_by_role("link", name=re.compile("^Review"))).to_be_visible()
