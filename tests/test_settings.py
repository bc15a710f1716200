import re
import subprocess
import sys
from pathlib import Path

import pytest

from omopmap.environment import Environment
from omopmap.errors import OmopmapError
from omopmap.settings import load_settings
from tests.conftest import ROOT

VARIABLES = {f"OMOPMAP_{name.upper()}" for name in Environment.model_fields}


@pytest.fixture
def settings(monkeypatch, tmp_path):
    """The settings with just the given variables, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    for variable in VARIABLES:
        monkeypatch.setenv(variable, "")

    def load(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"OMOPMAP_{name}", value)
        return load_settings()

    return load


def test_empty_variables_give_the_defaults(settings, tmp_path):
    got, home = settings(), tmp_path / ".omopmap"
    assert (got.home, got.inbox, got.files_url) == (home, home / "inbox", str(home / "files"))
    assert (got.data, got.always_approve, got.second_opinions) == (None, False, 0.1)
    assert (got.training_steps, got.training_rows, got.training_rate) == (300, 256, 5e-5)


def test_values_are_read_and_passwords_are_not_shown(settings):
    url = "postgresql://user:secret@localhost/db"
    got = settings(HOME="~/work", APPROVAL="always", CHECK_QUESTIONS="0", DATABASE_URL=url)
    assert (got.home, got.database_url) == (Path.home().resolve() / "work", url)
    assert (got.always_approve, got.check_questions) == (True, 0)
    assert "secret" not in repr(got) + repr(Environment())


@pytest.mark.parametrize(
    ("name", "value", "remedy"),
    [
        ("SECOND_OPINIONS", "10%", "a share from 0 to 1, such as 0.1"),
        ("CHECK_QUESTIONS", "nan", "a share from 0 to 1, such as 0.1"),
        ("TRAINING_RATE", "2", "a share from 0 to 1, such as 5e-05"),
        ("TRAINING_STEPS", "0", "a count from 1, such as 300"),
        ("TRAINING_ROWS", "1.5", "a count from 1, such as 256"),
        ("APPROVAL", "yes", "`always`, or leave it empty"),
    ],
)
def test_a_bad_value_is_named_with_its_remedy(settings, name, value, remedy):
    with pytest.raises(OmopmapError) as refused:
        settings(**{name: value})
    assert str(refused.value) == f"OMOPMAP_{name} is {value!r}. Set it to {remedy}."


def test_the_manual_lists_every_variable():
    page = (ROOT / "docs" / "settings.md").read_text()
    assert set(re.findall(r"^\| `(OMOPMAP_\w+)`", page, re.MULTILINE)) == VARIABLES


def test_help_does_not_wait_for_pydantic():
    program = "import sys, omopmap.cli.app; sys.exit('pydantic_settings' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
