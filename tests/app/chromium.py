"""The Chromium on PATH, kept off the network."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_QUIET = ("gpu", "quic", "background-networking", "component-update", "sync")


@contextmanager
def chromium():
    path = shutil.which("chromium")
    assert path, "These tests need `chromium` on PATH."
    flags = ["--no-first-run", *(f"--disable-{name}" for name in _QUIET)]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=flags)
        yield browser
        browser.close()


def send(shown, *keys):
    """Press keys on a page or a frame. The last of them loads another page there."""
    keyboard = getattr(shown, "page", shown).keyboard
    with shown.expect_navigation():
        for key in keys:
            keyboard.press(key)


@contextmanager
def lapsed_login(page):
    """Press Enter with no login, and follow the link to it. Afterwards, come back logged in."""
    cookies, here = page.context.cookies(), page.url
    page.context.clear_cookies()
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Log in again").focus()
    page.route("**/login?*", lambda route: route.fulfill(body="The login."))
    send(page, "Enter")
    yield
    page.context.add_cookies(cookies)
    page.goto(here)
