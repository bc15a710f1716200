"""A table's screen, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.app.chromium import send
from tests.app.test_accessibility import faults
from tests.workspaces import GENDER, TWO, YEAR, dictionary_of

pytestmark = pytest.mark.services


@pytest.fixture
def screen(desk, page):
    """steward1's page, which was dealt the screen of `patient` after its step."""
    desk.step("patient", "person")
    page.goto("next")
    return page


def press(shown, *keys):
    for key in keys:
        shown.keyboard.press(key)
    shown.wait_for_function("() => !pending")


def test_a_row_left_for_a_card_is_not_counted_as_answered(screen):
    press(screen, "c")
    send(screen, "Enter")
    expect(screen.locator("#last")).to_contain_text(
        "patient.born and 1 column answered (1 left for"
    )


def test_a_screen_is_corrected_by_keyboard_accepted_at_once_and_undone_at_once(desk, screen):
    born, sex = screen.locator("#row-1"), screen.locator("#row-2")
    expect(screen.locator("#rows .state.proposed")).to_have_count(3)
    press(screen, "j", "n", "j", "c")
    expect(born).to_contain_text("nothing")
    expect(screen.locator("#needs")).to_contain_text("date of birth")
    expect(screen.locator(".arrows")).not_to_contain_text("born")
    press(screen, "k", "/")
    screen.keyboard.type("gender\n")
    expect(born.locator(".shown")).to_contain_text("the person's gender")
    press(screen, "Shift+Digit1", "f")
    born.get_by_role("button", name=GENDER).press("Space")
    expect(born.get_by_role("button", name=GENDER)).to_have_attribute("aria-pressed", "false")
    shown = born.locator("[aria-pressed=true]").all_inner_texts()
    assert desk.draft.progress.reviewed == 0
    born.focus()
    send(screen, "Enter")
    assert desk.mapped("patient.born") == dict.fromkeys(shown, "reviewed")
    assert YEAR in shown
    assert desk.pairs("patient.id")[0].decided_by == "steward1 (in bulk)"
    assert desk.is_open("patient.sex")
    send(screen, "u")
    assert desk.draft.progress.reviewed == 0
    expect(born.locator(".shown")).to_contain_text("the person's gender")
    expect(sex).to_contain_text("stays open")


def test_a_refused_screen_loses_no_correction_even_after_a_reload(desk, screen):
    press(screen, "j", "n")
    desk.decide("patient.sex", GENDER, by=TWO)
    screen.keyboard.press("Enter")
    expect(screen.locator("#hint")).to_contain_text("nothing was recorded")
    screen.goto("screens/0")
    expect(screen.locator("#resumed")).to_be_visible()
    expect(screen.locator(".screen-row")).to_have_count(2)
    send(screen, "Enter")
    assert desk.mapped("patient.born") == {".": "reviewed"}
    assert desk.pairs("patient.sex")[0].decided_by == "steward2"


def test_enter_saves_nothing_while_the_guesses_are_changing(desk, screen):
    waiting = []
    screen.route("**/correct", lambda route: waiting.append(route))
    screen.keyboard.press("n")
    screen.keyboard.press("Enter")
    expect(screen.locator("#hint")).to_contain_text("still changing")
    assert desk.draft.progress.reviewed == 0
    while not waiting:  # Playwright hands over the request only during one of its calls.
        screen.wait_for_timeout(20)
    waiting[0].continue_()
    expect(screen.locator("#row-0 .shown")).to_have_text("nothing")


@pytest.fixture
def offering(desk, page):
    """The screen of `a`, where `voided` was corrected. The tables `b` and `c` have one too."""
    desk.load(dictionary_of([f"{table}.{name}" for table in "abc" for name in ("voided", "kind")]))
    desk.step("a", "note")
    page.goto("screens/0")
    press(page, "n")
    return page


def test_the_list_of_namesakes_is_accessible(offering):
    press(offering, "a")
    assert faults(offering) == []


@pytest.mark.usefixtures("offering")
def test_a_correction_is_said_once_for_the_ticked_columns_of_its_name(desk, page):
    expect(page.locator(".also li")).to_contain_text(["b.voided", "c.voided"])
    expect(page.locator(".also :checked")).to_have_count(0)
    press(page, "a")
    expect(page.locator(".also li :checked")).to_have_count(2)
    page.get_by_label("c.voided").press("Space")
    expect(page.get_by_label("c.voided")).not_to_be_checked()
    expect(page.get_by_label("c.voided")).to_be_focused()
    press(page, "j")
    expect(page.locator(".also li:visible")).to_contain_text(["b.voided"])
    expect(page.locator("#counts")).to_contain_text("1 column in other tables")
    send(page, "Enter")
    assert desk.pairs("b.voided")[0].decided_by == "steward1 (in bulk)"
    assert desk.is_open("c.voided")
    send(page, "u")
    assert desk.draft.progress.reviewed == 0
    expect(page.get_by_label("b.voided")).to_be_checked()
