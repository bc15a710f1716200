import pytest

from omopmap.vocabulary import open_vocabulary
from tests.vocabulary.downloads import TrigramEncoder, write


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("OMOPMAP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "vocabularies"


@pytest.fixture(scope="session")
def vocabulary(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vocabulary")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMOPMAP_CACHE", str(folder / "cache"))
        return open_vocabulary(write(folder / "athena"), TrigramEncoder())
