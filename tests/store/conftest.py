import pytest

from tests.workspaces import Desk, new_workspace


@pytest.fixture
def workspace(tmp_path, database_url):
    """An empty workspace on each kind of database."""
    workspace = new_workspace(tmp_path, database_url)
    yield workspace
    workspace.database.engine.dispose()


@pytest.fixture
def desk(workspace):
    return Desk(workspace).load()
