import pytest

from tests.app.user import User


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
