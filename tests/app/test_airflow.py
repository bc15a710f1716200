"""The app inside the Airflow of `omopmap up`, behind its login."""

from contextlib import closing

import httpx
import pytest

from omopmap.launcher.servers import users_of
from omopmap.schema.roles import Role
from tests.app.chromium import chromium
from tests.app.stewarding import log_in, visit
from tests.services import login

pytestmark = pytest.mark.services
SOURCE = "/review/sources/any/"


def test_airflows_login_and_roles_guard_the_app(service):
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


def test_a_link_leads_through_the_login_and_logging_out_ends_it(service):
    link = f"{service.url}/review/?from=link"
    with chromium() as browser:
        page = log_in(visit(browser, link), "steward1", service.passwords["steward1"], link)
        cookies = page.context.cookies()
        page.get_by_role("link", name="Log out").click()
        page.wait_for_selector("[name=password]")
        page.context.add_cookies(cookies)
        assert page.request.get(link).status == 401


def test_a_user_is_added_demoted_and_removed_with_no_restart(service):
    users = users_of(service.workspace.settings)
    password = users.add("leaver", Role.LEAD)
    with closing(login(service.url, "leaver", password)) as client:
        assert client.post(SOURCE + "sign", data={"digest": "any"}).status_code != 403
        for role in (Role.STEWARD, Role.VIEWER):
            users.add("leaver", role)
            assert f'leaver <span class="tag">{role}</span>' in client.get("/review/").text
            assert client.patch("/api/v2/dags/any", json={"is_paused": True}).status_code == 403

        service.omopmap("user", "leaver", "--remove")
        assert client.get("/review/").status_code == 401
        assert client.get("/api/v2/dags").status_code == 403
        with pytest.raises(httpx.HTTPStatusError):
            login(service.url, "leaver", password)
        users.add("leaver", Role.LEAD)  # Perhaps another person.
        assert client.get("/review/").status_code == 401


def test_a_tls_proxy_on_the_same_machine_is_believed(service):
    logout, headers = f"{service.url}/api/v2/auth/logout", {"X-Forwarded-Proto": "https"}
    answer = httpx.get(logout, headers=headers, trust_env=False, timeout=60)
    assert "Secure" in answer.headers["Set-Cookie"]
