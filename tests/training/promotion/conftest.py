import shutil
from functools import cache

import pytest

from omopmap.registry import versions
from omopmap.registry.connection import connected
from omopmap.registry.kinds import ModelKind
from omopmap.registry.versions import Registry
from omopmap.settings import load_settings
from omopmap.training.sources import invented_sources
from tests.workspaces import new_workspace


@cache
def few_invented():
    """Two to train on and a reserved one, since scoring each takes a while."""
    sources = invented_sources()
    return [*sources[:2], *(source for source in sources if source.name == "hospital_edtrack")]


@pytest.fixture(scope="session")
def empty_mlflow(tmp_path_factory):
    """Making MLflow's tables takes seconds, so the tests copy them."""
    home = tmp_path_factory.mktemp("mlflow")
    with connected(load_settings(home)) as client:
        client.search_registered_models()
    return home / "mlflow.db"


@pytest.fixture
def workspace(tmp_path, empty_mlflow, monkeypatch):
    """The one that commands open too. Its folder has a name that a URL must escape."""
    home = tmp_path / "our home"
    monkeypatch.setenv("OMOPMAP_HOME", str(home))
    monkeypatch.setattr(versions, "cache_folder", lambda: tmp_path / "cache")
    for part in ("jobs", "gates"):
        name = f"omopmap.training.promotion.{part}.matcher.invented_sources"
        monkeypatch.setattr(name, few_invented)
    workspace = new_workspace(home, training_steps=2, training_rows=16)
    shutil.copy(empty_mlflow, home)
    yield workspace
    workspace.database.engine.dispose()
    shutil.rmtree(tmp_path)  # Each copy of a matcher is 22 MB.


@pytest.fixture
def registry(workspace):
    return Registry(workspace, ModelKind.MATCHER)
