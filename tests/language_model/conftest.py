import pytest

from omopmap.environment import Environment
from tests.cli.conftest import cli  # noqa: F401
from tests.language_model.mock import KEY, answering, mock_server
from tests.workspaces import BELIEFS


@pytest.fixture
def configure(monkeypatch, tmp_path):
    """Sets OMOPMAP_LLM_ variables, starting from none and an empty cache of answers."""
    for name in Environment.model_fields:
        if name.startswith("llm_"):
            monkeypatch.delenv(f"OMOPMAP_{name.upper()}", raising=False)
    cache = tmp_path / "cache"  # The matcher keeps the usual cache, which saves seconds.
    monkeypatch.setattr("omopmap.matching.language_model.asking.cache_folder", lambda: cache)

    def configure(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"OMOPMAP_LLM_{name.upper()}", str(value))

    return configure


@pytest.fixture
def server(configure):
    """A configured server that agrees with the hand-written matcher."""
    with mock_server(answering(BELIEFS)) as server:
        configure(url=server.url, model="mock", key=KEY)
        yield server
