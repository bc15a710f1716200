import re
from urllib.parse import urlencode

import pytest
from fastapi.openapi.utils import get_openapi
from fastapi.testclient import TestClient

from omopmap.errors import StoreError
from omopmap.review.requests import ticket
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.store.findings import set_findings
from omopmap_review.app import create_app
from tests.app.served import by_cookie
from tests.app.user import User
from tests.workspaces import YEAR, Desk

_PATHS = get_openapi(title="app", version="0", routes=create_app(None, None).routes)["paths"]
ROUTES = [
    (method, "/review" + re.sub(r"{.*?}", "1", path.replace("{name}", "clinic")))
    for path, methods in _PATHS.items()
    for method in methods
]
WRITES = [path for method, path in ROUTES if method == "post"]


def test_no_route_answers_anonymously(desk):
    client = User(desk.workspace, None).client
    others = ("static/app.css", "static/none.css", "openapi.json", "docs", "none")
    asked = [*ROUTES, *(("get", f"/review/{path}") for path in others), ("put", "/review/")]
    assert len(ROUTES) > 20
    assert {client.request(*route).status_code for route in asked} == {401}


def test_an_anonymous_browser_is_sent_to_log_in(desk):
    client = User(desk.workspace, None).client
    answer = client.get("/review/", headers={"Accept": "text/html"}, follow_redirects=False)
    assert (answer.status_code, answer.headers["Location"]) == (303, "/login?next=%2Freview%2F")


@pytest.mark.parametrize(
    ("page", "back"),
    [
        ("http://testserver/review/sources/clinic/tables/0", "/review/sources/clinic/tables/0"),
        ("http://testserver/review/?page=2", "/review/?page=2"),
        ("http://testserver/dags", "/review/"),
        ("http://[", "/review/"),
        ("", "/review/"),
    ],
)
def test_a_form_sent_after_the_login_lapsed_leads_to_the_login_and_back(desk, page, back):
    user, login = User(desk.workspace, None), f"/login?{urlencode({'next': back})}"
    user.client.headers["Referer"] = page
    assert user.post("decide").response.headers["Omopmap-Login"] == login

    user.client.headers["Accept"] = "text/html"
    shown = user.post("decide", ticket="not typed", **{"logic.1": "<b>Typed</b> with care."})
    assert (shown.status, shown.html.select_one("main a")["href"]) == (401, login)
    assert shown.texts(".notice") == ["<b>Typed</b> with care."]


def test_another_sites_text_is_not_shown_on_the_way_to_the_login(desk):
    user = User(desk.workspace, None)
    user.client.headers.update({"Accept": "text/html", "Sec-Fetch-Site": "cross-site"})
    assert "Not ours" not in user.post("decide", logic="Not ours").text


@pytest.mark.parametrize("name", ["viewer", "stranger"])
def test_everyone_who_is_logged_in_can_log_out_and_reach_airflow(desk, name):
    links = {a.text: a["href"] for a in User(desk.workspace, name).open().html.select("a")}
    assert (links["Airflow"], links["Log out"]) == ("/", "/api/v2/auth/logout")


def test_someone_with_no_role_reads_nothing(desk):
    client = User(desk.workspace, "stranger").client
    assert {client.request(*route).status_code for route in ROUTES} == {403}


def test_a_viewer_reads_but_has_no_form_and_no_write(desk, viewer):
    desk.decide("patient.born", YEAR)
    for address in ("", "next", "columns/1", "tables/0", "fields", "disputes"):
        page = viewer.open(address)
        assert page.status == 200
        assert not page.html.select("form[method=post] button:not([type=button])")
    assert {viewer.client.post(path).status_code for path in WRITES} == {403}


@pytest.mark.parametrize(
    ("headers", "recorded"),
    [
        ({"Sec-Fetch-Site": "same-origin"}, True),
        ({"Origin": "http://testserver"}, True),
        ({"Authorization": "Bearer token"}, True),
        ({"Sec-Fetch-Site": "cross-site", "Origin": "http://testserver"}, False),
        ({"Sec-Fetch-Site": "same-site"}, False),
        ({"Origin": "http://testserver:5000"}, False),
        ({"Origin": "http://elsewhere.example"}, False),
        ({"Origin": "null"}, False),
        ({"Authorization": "Basic abc"}, False),
        ({}, False),
    ],
)
def test_only_a_write_from_the_apps_own_origin_or_with_a_token_is_recorded(
    desk, one, headers, recorded
):
    one.client.headers = headers
    page = one.post("decide", ticket=ticket(desk.review), column=1, nothing="on")
    assert (page.status, desk.review.source.revision) == ((200, 1) if recorded else (403, 0))


def test_every_write_is_refused_from_another_site(lead):
    lead.client.headers["Sec-Fetch-Site"] = "cross-site"
    assert {lead.client.post(path).status_code for path in WRITES} == {403}


@pytest.mark.parametrize("back", ["//elsewhere.example", "http://elsewhere.example", "\\\r\nA: b"])
def test_a_form_cannot_lead_away_from_the_app(desk, one, back):
    form = {"ticket": ticket(desk.review), "back": back}
    answer = one.client.post(one.base + "undo", data=form, follow_redirects=False)
    assert re.fullmatch(r"/review/sources/clinic/\S+", answer.headers["Location"])


def test_a_page_allows_only_its_own_assets_and_each_is_served(one):
    page = one.open("next")
    policy = page.response.headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none';")
    assert set(re.findall(r" ([^ ;]+)(?:;|$)", policy)) == {"'none'", "'self'"}
    assets = {tag.get("src") or tag["href"] for tag in page.html.select("script, link, img")}
    assert len(assets) == 8
    for asset in assets:
        assert asset.startswith("/review/static/")
        assert "max-age" in one.client.get(asset).raise_for_status().headers["Cache-Control"]
    assert page.response.headers["Cache-Control"] == "private, no-cache"


def test_users_text_stays_text_on_every_page(desk):
    text = """"'><planted onload=x>{{7*7}}</textarea>"""

    def version(description):
        names = (f"{text}{n}" for n in range(1, 4))
        columns = tuple(Column(text, name, text, description, references=text) for name in names)
        return Dictionary((Table(text, (*columns, Column(text, "plain")), text),))

    odd = Desk(desk.workspace, "病院 1.a").load(version("")).load(version(text))
    lead, other = (User(desk.workspace, name, odd.name) for name in ("lead", "steward2"))
    set_findings(desk.workspace, odd.name, "scores", [text])
    for nothing in ([], "on"):
        lead.open("columns/0").press("Accept", nothing=nothing, logic=text, **{"group.0": text})
        lead.open("fields").press("Save", -1, target="note.note_text", text=text)
        odd.calibrate()
        lead.open("draft").press("Sign")
    other.open("columns/0").press("Accept", nothing=[], field=0, logic=text)
    pages = ["/review/", "", "columns", "columns/0", "tables/0", "fields", "disputes", "draft"]
    pages += ["releases/1", "changes/versions", "changes/releases", "columns?text=<planted>"]
    for address in pages:
        page = lead.open(address)
        assert page.status == 200, address
        assert not page.html.select("planted, [onload], [style], script:not([src])"), address
        assert text in page.html.get_text() or "planted" in address, address
    assert lead.open("columns?table=0").html.select_one("#bulk [name=back]")["value"] == (
        "columns?table=0"
    )
    assert not lead.post("constant", ticket="", target=text).html.select("planted")


@pytest.mark.parametrize(
    ("address", "status", "message"),
    [
        ("/review/sources/other/", 404, "There is no source named 'other'"),
        ("/review/static/none.css", 404, "Not Found"),
        ("columns/999", 400, "There is no such column"),
        ("columns/-1", 400, "There is no such column"),
        ("tables/99", 400, "There is no such table"),
        ("columns/x", 400, "Check what was given for: column"),
        ("columns?state=lost", 400, "Check what was given for: state"),
        ("releases/1", 400, "has no release yet"),
        ("files/omopmap.db", 404, "Not Found"),
    ],
)
def test_a_wrong_address_gets_a_page_that_says_why(one, address, status, message):
    page = one.open(address)
    assert page.status == status
    assert message in page.text
    assert page.html.select_one("[rel=stylesheet]")["href"].startswith("/review/static/app.css")


@pytest.mark.parametrize(
    "entered",
    [
        {"confidence": "2"},
        {"seconds": "nan"},
        {"field": "9999"},
        {"field": []},
        {"column": []},
        {"field": 1, "kind.1": "constant"},
        {"field": 1, "kind.1": "x"},
        {"group": "on no row"},
        {"logic": "x" * 10_001},
    ],
)
def test_a_faulty_answer_records_nothing(desk, one, entered):
    assert one.open("columns/1").press("Accept", **entered).status == 400
    assert desk.review.source.revision == 0


def test_a_workspace_that_cannot_be_opened_is_explained():
    def broken():
        raise StoreError("The disk is full.")

    answer = TestClient(create_app(broken, by_cookie), cookies={"user": "lead"}).get("/")
    assert answer.status_code == 503
    assert "The disk is full." in answer.text
