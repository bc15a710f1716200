"""The app inside a real Airflow, behind its login."""

from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect

from omopmap.store.releases import list_releases, load_release
from omopmap.store.sources import get_source
from tests.app.chromium import chromium, send
from tests.conftest import ROOT
from tests.services import eventually

pytestmark = pytest.mark.services
NAME = "reviewed_by_keyboard"
SOURCE = f"/review/sources/{NAME}/"
KEY = """() => {
    const has = (selector) => document.querySelector(selector);
    return has("#card") && (has(".option > label > :checked") ? "Enter" : "n");
}"""


@pytest.fixture(scope="module")
def source(service):
    """The example, once the mapping DAG has scored it."""
    service.omopmap("add", NAME, ROOT / "examples" / "dictionary.csv", "--no-train")
    eventually(lambda: get_source(service.workspace, NAME).scored_version)
    return get_source(service.workspace, NAME)


def log_in(browser, service, name, address):
    """A page that followed a link to `address`, and came to it through the login."""
    page = browser.new_context(base_url=service.url).new_page()
    page.set_default_timeout(120_000)
    page.goto(address)
    page.locator("[name=username]").fill(name)
    page.locator("[name=password]").fill(service.passwords[name])
    page.keyboard.press("Enter")
    page.wait_for_url(service.url + address)
    return page


def test_airflows_login_and_roles_guard_the_app(service, source):
    with httpx.Client(base_url=service.url, trust_env=False, timeout=60) as anonymous:
        for address in ("/review/", "/review/static/app.css", "/review/openapi.json", SOURCE):
            assert anonymous.get(address).status_code == 401
        assert anonymous.get("/review/", headers={"Cookie": "_token=stale"}).status_code == 401
    roles = {"viewer": "viewer", "steward1": "steward", "lead": "lead", "admin": "lead"}
    for name, role in roles.items():
        with closing(service.login(name)) as client:
            assert f'{name} <span class="tag">{role}</span>' in client.get("/review/").text
            signing = client.post(SOURCE + "sign", data={"digest": "not the draft's"})
            assert (signing.status_code == 403) == (role != "lead")


def test_two_stewards_review_the_example_and_a_lead_settles_a_dispute_and_publishes(
    service, source
):
    with chromium() as browser:
        one, two = (log_in(browser, service, f"steward{n}", SOURCE + "next") for n in (1, 2))
        assert one.inner_text("h1") != two.inner_text("h1")

        # Both open patients.pat_id, and they disagree.
        for page in (one, two):
            page.goto(SOURCE + "columns/0")
        one.keyboard.type("/person.person_id\n")
        expect(one.get_by_role("checkbox", name="person.person_id").first).to_be_focused(
            timeout=60_000
        )
        send(one, "e", "Enter")
        send(two, "n")

        for _ in range(100):  # They take turns.
            keys = {page: page.evaluate(KEY) for page in (one, two)}
            for page in filter(keys.get, keys):
                send(page, keys[page])
            if not any(keys.values()):
                break
        send(one, "g", "p")
        assert "0 open" in one.inner_text(".figures")

        # The lead works inside Airflow's own page.
        page = log_in(browser, service, "lead", "/plugin/review")
        frame = page.wait_for_selector("iframe").content_frame()
        frame.get_by_role("link", name=NAME).focus()
        send(frame, "Enter")
        send(frame, "g", "p")
        assert "Disputes block signing" in frame.inner_text(".sign")
        while not frame.query_selector("[name=digest]"):  # A ruling can cast doubt on others.
            send(frame, "g", "d")
            while frame.query_selector(".dispute"):
                send(frame, "1")
            send(frame, "g", "p")
        send(frame, "y", "Enter")
        assert frame.inner_text("h1") == "Release 1"
        with page.expect_download() as download:
            frame.get_by_role("button", name="Mapping as CSV").click()
        assert "patients,pat_id,person,person_id" in download.value.path().read_text("utf-8")

    (manifest,) = list_releases(service.workspace, source)
    assert (manifest.signed_by, manifest.progress.open) == ("lead", 0)
    pairs = load_release(service.workspace, source).pairs
    assert {pair.decided_by for pair in pairs if pair.source == ("patients", "pat_id")} == {"lead"}
    assert {pair.status for pair in pairs} <= {"reviewed", "auto"}
    assert len({pair.source for pair in pairs}) == manifest.progress.columns
