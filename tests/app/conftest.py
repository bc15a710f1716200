import re

import pytest

from tests.app.chromium import chromium
from tests.app.served import served
from tests.app.user import User

_REFUSED = re.compile("status of 40[019]|ERR_FAILED")
"""What the browser logs of a save that a test had refused or cut off."""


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
        assert [error for error in errors if not _REFUSED.search(str(error))] == []


@pytest.fixture
def one(desk):
    return User(desk.workspace, "steward1")


@pytest.fixture
def two(desk):
    return User(desk.workspace, "steward2")


@pytest.fixture
def lead(desk):
    return User(desk.workspace, "lead")


@pytest.fixture
def viewer(desk):
    return User(desk.workspace, "viewer")
