"""What people do in a browser, for the tests that run inside a real Airflow."""

from contextlib import ExitStack

from playwright.sync_api import expect

from tests.app.chromium import send

_ANSWER = """() => {
    const has = (selector) => document.querySelector(selector);
    return has("#card") && (has("#rows, .option > label > :checked") ? "Enter" : "n");
}"""
_ALONE = """() => document.querySelectorAll("#namesakes [name=also]").forEach((box) => {
    box.checked = false;
    box.dataset.chosen = "";
})"""
"""Unticks a card's namesakes, so that its answer is for its own column alone."""


def visit(browser, address):
    """Follow a link in a new browser profile."""
    page = browser.new_context(ignore_https_errors=True).new_page()
    page.set_default_timeout(120_000)
    page.goto(address)
    return page


def log_in(page, name, password, then):
    """Fill in the login form that the page shows, and wait to arrive at the address `then`."""
    page.locator("[name=username]").fill(name)
    page.locator("[name=password]").fill(password)
    page.locator("[name=password]").press("Enter")
    page.wait_for_url(then)
    return page


def answer_key(page):
    """The key that answers what the page was dealt, or None if nothing is left."""
    page.evaluate(_ALONE)
    return page.evaluate(_ANSWER)


def answer_at_once(pages):
    """Answer on all the pages before waiting for any. Returns whether any had a question."""
    keys = {page: key for page in pages if (key := answer_key(page))}
    with ExitStack() as waiting:
        for page, key in keys.items():
            waiting.enter_context(page.expect_navigation())
            page.keyboard.press(key)
    return bool(keys)


def map_to(page, field):
    """On a column's card, find a field, tick it and save."""
    page.evaluate(_ALONE)
    page.keyboard.type(f"/{field}\n")
    expect(page.locator("#options input:focus")).to_be_checked(timeout=60_000)
    send(page, "e", "Enter")


def map_to_nothing(page):
    page.evaluate(_ALONE)
    send(page, "n")


def note_box(page):
    return page.get_by_label("Note on ETL logic").first


def settle_and_sign(shown):
    """As a lead on a source's page, take the first side of each dispute, and sign."""
    send(shown, "g", "p")
    while not shown.query_selector("[name=digest]"):  # A ruling can cast doubt on others.
        send(shown, "g", "d")
        assert shown.query_selector(".dispute"), "Something else blocks signing."
        while shown.query_selector(".dispute"):
            send(shown, "1")
        send(shown, "g", "p")
    send(shown, "y", "Enter")
