"""The pages' scripts, in Chromium."""

import pytest
from playwright.sync_api import expect

from omopmap.schema.decision import Verb
from tests.app.chromium import chromium, send
from tests.app.served import served
from tests.workspaces import VITALS, YEAR

pytestmark = pytest.mark.services
MOMENT = "person.birth_datetime"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser, desk):
    """steward1's, with no error in its console by the end, such as one of the content policy."""
    with served(desk.workspace) as url:
        with browser.new_context(base_url=f"{url}/sources/clinic/") as context:
            context.add_cookies([{"name": "user", "value": "steward1", "url": f"{url}/"}])
            page, errors = context.new_page(), []
            page.on("pageerror", lambda error: errors.append(error))
            page.on("console", lambda message: errors.append(message.text))
            yield page
        assert errors == []


def test_a_card_takes_one_or_two_keys(desk, page):
    for keys, mapped in [
        (["Enter"], {YEAR}),
        (["2", "Enter"], {YEAR, MOMENT}),
        (["n"], {"."}),
        (["Shift+Digit2"], {MOMENT}),
        (["0", "Enter"], {"."}),
    ]:
        page.goto("columns/1")
        send(page, *keys)
        assert desk.mapped("patient.born") == dict.fromkeys(mapped, "reviewed"), keys
        send(page, "u")
        assert desk.is_open("patient.born")


def test_enter_with_nothing_ticked_and_a_held_enter_decide_nothing(desk, page):
    page.goto("columns/1")
    page.keyboard.press("1")
    page.keyboard.down("Enter")
    expect(page.locator("#hint")).to_contain_text("Nothing is ticked")
    page.keyboard.press("1")
    page.keyboard.down("Enter")  # A repeat.
    page.keyboard.up("Enter")
    send(page, "s")
    assert [decision.verb for decision in desk.review.ledger.decisions] == [Verb.SKIP]


def test_a_note_a_search_and_a_confidence_outlast_a_rejection(desk, page):
    page.goto("columns/1")
    page.keyboard.type("l1 sun")
    page.keyboard.press("Escape")
    page.keyboard.type("w/death.death_date\n")
    expect(page.locator("#accept")).to_contain_text("Accept 2")
    page.keyboard.type("1x")
    expect(page.locator("#rejected")).to_contain_text(YEAR)
    send(page, "Enter")
    rejection, answer = desk.review.ledger.decisions
    assert rejection.rejected[0].name == "year_of_birth"
    assert [(t.name, t.logic) for t in answer.targets] == [("death_date", "1 sun")]
    assert answer.confidence == 0.7


def test_time_on_a_card_leaves_out_idle_time(desk, page):
    page.clock.install()
    page.goto("columns/1")
    page.clock.pause_at("2100-01-01")  # A very long wait, of which 30 s count.
    page.keyboard.press("j")
    page.clock.fast_forward(5_000)
    page.evaluate("dispatchEvent(new Event('blur'))")
    page.clock.fast_forward(20_000)
    send(page, "Enter")
    assert desk.verdict("patient.born").answers[0].seconds == 35


def test_a_wide_table_and_a_bulk_decision_by_keyboard(desk, page):
    page.goto(f"tables/{desk.table('vitals')}")
    send(page, "m", "Enter")
    assert all(desk.pairs(f"vitals.{name}")[0].group == name for name in VITALS)
    send(page, "g", "c")
    send(page, "j", "j", "Space", "j", "Space", "n")
    assert desk.mapped("patient.born") == desk.mapped("patient.sex") == {".": "reviewed"}
    assert desk.mapped("patient.id") == {"person.person_id": "auto"}


def test_shortcuts_can_be_turned_off(desk, page):
    page.goto("columns/1")
    page.keyboard.press("?")
    page.get_by_label("Use single-key shortcuts").uncheck()
    page.reload()
    send(page, "n", "2", "Enter")
    assert desk.mapped("patient.born") == {YEAR: "reviewed"}
