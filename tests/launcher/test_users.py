import pytest
from typer.testing import CliRunner

from omopmap.cli.app import app
from omopmap.errors import OmopmapError
from omopmap.launcher.servers import users_of
from omopmap.schema.roles import Role
from omopmap.settings import load_settings


@pytest.fixture
def users(tmp_path, monkeypatch):
    monkeypatch.setenv("OMOPMAP_HOME", str(tmp_path))
    return users_of(load_settings())


def user(*arguments):
    return CliRunner().invoke(app, ["user", *arguments], catch_exceptions=False).output


def test_a_user_is_added_promoted_and_removed(users):
    printed = user("steward1", "--role", "steward")
    password = users.passwords()["steward1"]
    assert password in printed
    assert password in user("steward1", "--role", "lead")
    assert user() == "steward1\tlead\n"
    user("steward1", "--remove")
    assert (user(), users.passwords()) == ("", {})


def test_only_the_owner_can_read_the_passwords(users):
    users.add("lead", Role.LEAD)
    assert not (users.folder.stat().st_mode | users.passwords_file.stat().st_mode) & 0o077


@pytest.mark.parametrize("name", ["", "a:admin", "a,b", "a b", "a\n"])
def test_a_name_that_airflow_would_misread_is_refused(users, name):
    with pytest.raises(OmopmapError, match="cannot be a user's name"):
        users.add(name, Role.VIEWER)


@pytest.mark.parametrize(
    "arguments", [["lead"], ["--remove"], ["lead", "--remove", "--role", "lead"], ["x", "--remove"]]
)
def test_an_unclear_request_changes_nothing(users, arguments):
    users.add("lead", Role.LEAD)
    with pytest.raises(OmopmapError):
        user(*arguments)
    assert users.roles() == {"lead": Role.LEAD}
