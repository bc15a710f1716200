import os
from pathlib import Path

import pytest
from hypothesis import settings

# Threads only slow the tests' tiny tensors, tenfold where the cores are busy.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# No test may reach a developer's own language model.
os.environ.pop("OMOPMAP_LLM_URL", None)
# Nor their S3 account, nor a cloud machine's metadata service.
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true", AWS_CONFIG_FILE="", AWS_SHARED_CREDENTIALS_FILE=""
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")

pytest_plugins = ["tests.services"]

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data():
    """The folder of other people's data, which the project does not ship."""
    folder = Path(os.environ.get("OMOPMAP_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the external data: set OMOPMAP_DATA to its folder")
    return folder.resolve()


@pytest.fixture(scope="session")
def postgres_url():
    """A throw-away server. `tests.postgres.new_database` makes an empty database on it."""
    from tests.postgres import postgres_server

    with postgres_server() as url:
        yield url


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.services)])
def database_url(request, tmp_path):
    """An empty database of each kind in turn."""
    from tests.postgres import new_schema

    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'omopmap.db'}"
    return new_schema(request.getfixturevalue("postgres_url"))


@pytest.fixture
def desk(tmp_path):
    """A small scored source in a new SQLite workspace."""
    from tests.workspaces import Desk, new_workspace

    desk = Desk(new_workspace(tmp_path)).load()
    yield desk
    desk.workspace.database.engine.dispose()
