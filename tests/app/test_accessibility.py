"""Every page of the app, and every exported page, passes axe-core in light and dark."""

import os
from functools import cache
from pathlib import Path

import pytest
from fastapi.openapi.utils import get_openapi

import omopmap
from omopmap.exports.formats import FORMATS
from omopmap.schema.catalogue import load_cdm
from omopmap.store.findings import set_findings
from omopmap.store.sources import add_version
from omopmap_review.app import create_app
from tests.app.served import by_cookie, served
from tests.coded import project
from tests.conftest import ROOT
from tests.exports.test_outputs import outputs
from tests.workspaces import BELIEFS, CONDITION, GENDER, TWO, YEAR, Desk, dictionary_of

AXE = Path(os.environ.get("OMOPMAP_AXE", ROOT / ".venv/axe/package/axe.min.js"))
SOURCE = "/sources/{name}"
PAGES = {
    "/": [""],
    "/upload": ["upload"],
    f"{SOURCE}/": ["sources/ward/"],
    f"{SOURCE}/changes/releases": ["sources/ward/changes/releases"],
    f"{SOURCE}/changes/versions": ["sources/ward/changes/versions"],
    f"{SOURCE}/codes": ["sources/clinic/codes"],
    f"{SOURCE}/codes/{{position}}": ["sources/clinic/codes/{code}"],
    f"{SOURCE}/columns": ["sources/ward/columns"],
    f"{SOURCE}/columns/{{column}}": [f"sources/ward/columns/{i}" for i in (0, 1, 4, 999)],
    f"{SOURCE}/disputes": ["sources/ward/disputes"],
    f"{SOURCE}/draft": ["sources/clinic/draft"],
    f"{SOURCE}/fields": ["sources/ward/fields"],
    f"{SOURCE}/manage": ["sources/ward/manage"],
    f"{SOURCE}/next": ["sources/done/next"],
    f"{SOURCE}/releases": ["sources/ward/releases"],
    f"{SOURCE}/releases/{{number}}": ["sources/ward/releases/2"],
    f"{SOURCE}/rules/{{table}}": ["sources/ward/rules/0"],
    f"{SOURCE}/scoring": ["sources/new/scoring"],
    f"{SOURCE}/screens/{{table}}": ["sources/ward/screens/1"],
    f"{SOURCE}/stewards": ["sources/ward/stewards"],
    f"{SOURCE}/tables/{{table}}": ["sources/ward/tables/2"],
    f"{SOURCE}/upload": ["sources/ward/upload"],
}
"""For each route, the addresses at which it is checked. Column 999 gives the page of a refusal."""
NOT_PAGES = {
    f"{SOURCE}/codes/{{position}}/search",
    f"{SOURCE}/columns/{{column}}/search",
    f"{SOURCE}/export",
    f"{SOURCE}/files/{{file}}",
    f"{SOURCE}/scoring/progress",
    f"{SOURCE}/screens/{{table}}/search",
}
"""Downloads, and parts of pages."""
_VIEWS = (
    ("light", 1280, None),
    ("dark", 1280, ["color-contrast", "link-in-text-block"]),
    ("light", 390, ["scrollable-region-focusable"]),
)
"""Each colour scheme and width, with the rules whose outcome it can change; at first, all."""
_RUN = """async (rules) => {
    const options = { resultTypes: ["violations"], ...(rules && { runOnly: rules }) };
    const { violations } = await axe.run(options);
    return violations.filter(({ impact }) => ["serious", "critical"].includes(impact)).flatMap(
        ({ id, nodes }) => nodes.slice(0, 3).map((n) => `${id}: ${n.html} ${n.failureSummary}`));
}"""


@cache
def _axe():
    if not AXE.is_file():
        pytest.skip("needs axe-core: run `make setup` where npm is installed")
    return AXE.read_text("utf-8")


def faults(page):
    """The serious and critical findings on the page as it is now."""
    page.evaluate(_axe())
    found = []
    for scheme, width, rules in _VIEWS:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        found += [f"{scheme} {width} {text}" for text in page.evaluate(_RUN, rules)]
    return found


@pytest.fixture(scope="module")
def coded(tmp_path_factory):
    _axe()
    return project(tmp_path_factory.mktemp("site"))


@pytest.fixture(scope="module")
def site(browser, coded):
    """A lead's page on sources in every state: disputed, signed, changed, unscored and finished."""
    ward = Desk(coded.workspace, "ward").load(dictionary_of([*BELIEFS, "audit.id"]))
    for column, field in (("patient.sex", GENDER), ("stay.origin", CONDITION)):
        ward.decide(column, field, logic="Checked with the ward.")
        ward.sign()
    ward.load(dictionary_of([*BELIEFS, "audit.id"], sex="At birth"))
    ward.step("stay", by_domain=True)
    ward.decide("patient.born", YEAR, expression="born + 1900", confidence=0.7)
    ward.decide("patient.born", by=TWO)
    set_findings(ward.workspace, "ward", "dictionary", ["A column has no name."])
    Desk(coded.workspace, "done").load(dictionary_of(["audit.changed_by"])).step("audit")
    add_version(coded.workspace, "new", dictionary_of(), load_cdm())
    with served(coded.workspace) as url, browser.new_context(base_url=f"{url}/") as context:
        context.add_cookies([{"name": "user", "value": "lead", "url": f"{url}/"}])
        context.set_default_timeout(120_000)
        yield context.new_page()


def test_every_route_that_gives_a_page_is_listed():
    app = create_app(None, by_cookie)
    paths = get_openapi(title="app", version="0", routes=app.routes)["paths"]
    assert {path for path, methods in paths.items() if "get" in methods} == {*PAGES, *NOT_PAGES}


@pytest.mark.services
@pytest.mark.xdist_group("accessibility")
class TestInChromium:
    def test_the_check_finds_a_fault_that_only_the_dark_scheme_has(self, site):
        style = "color-scheme: light dark; color: #222; background: light-dark(#fff, #333)"
        site.goto("about:blank")
        site.set_content(f"<html lang='en'><title>t</title><p style='{style}'>Some text</p>")
        assert [found.split(":")[0] for found in faults(site)] == ["dark 1280 color-contrast"]

    @pytest.mark.parametrize("address", [each for own in PAGES.values() for each in own])
    def test_a_page_of_the_app(self, site, coded, address):
        address = address.format(code=coded.code("history.smoker=1"))
        reply = site.goto(address)
        assert (reply.ok, reply.url.endswith(address)) == ("999" not in address, True)
        assert faults(site) == []

    def test_what_a_card_opens(self, site):
        site.goto("sources/ward/columns/0")
        site.keyboard.type("f/gender")
        site.locator("#found .line").first.wait_for()
        assert faults(site) == []
        site.evaluate("byId('help').showModal()")
        assert faults(site) == []

    def test_an_uploads_preview(self, site):
        site.goto("upload")
        site.set_input_files("[type=file][name=dictionary]", ROOT / "examples/dictionary.csv")
        site.locator("#outcome").wait_for()
        assert faults(site) == []

    def test_the_page_for_someone_with_no_role(self, site):
        cookie = site.context.cookies()[0]
        site.context.add_cookies([cookie | {"value": "stranger"}])
        reply = site.goto("")
        site.context.add_cookies([cookie])
        assert (reply.status, faults(site)) == (403, [])

    @pytest.mark.parametrize("name", [*(n for n, f in FORMATS.items() if f.suffix == ".html")])
    def test_an_export(self, site, name):
        html = site.request.get(f"sources/clinic/export?format={name}").text()
        assert _in_file(site, html) == []

    def test_the_report_of_a_suggestion(self, site):
        assert _in_file(site, outputs()["report.html"].decode()) == []

    def test_the_report_of_a_build(self, site, tmp_path):
        examples = ROOT / "examples"
        mapping = omopmap.read_mapping(examples / "mapping.csv", examples / "dictionary.csv")
        out, vocabulary = tmp_path / "omop.duckdb", examples / "vocabulary"
        report = omopmap.build(mapping, examples / "rows", out, vocabulary=vocabulary).report
        assert _in_file(site, report.read_text("utf-8")) == []


def _in_file(page, html):
    """The findings on a page that stands alone, with its first sections opened."""
    page.goto("about:blank")
    page.set_content(html)
    page.evaluate("[...document.querySelectorAll('details')].slice(0, 3).map((d) => d.open = true)")
    assert page.locator("h1").count() == 1
    return faults(page)
