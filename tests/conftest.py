import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")

pytest_plugins = ["tests.services"]

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data():
    """The folder of other people's data, which the project does not ship."""
    folder = Path(os.environ.get("OMOPMAP_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the outside data: set OMOPMAP_DATA to its folder")
    return folder.resolve()
