"""An index is made once, outlasts a kill, and is removed when long unused."""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from omopmap.cli.app import app
from omopmap.errors import OmopmapError
from omopmap.vocabulary import cache as caching
from omopmap.vocabulary import indexed_vocabulary, open_vocabulary
from omopmap.vocabulary.athena.download import AthenaDownload
from tests.conftest import ROOT
from tests.vocabulary.downloads import TrigramEncoder, as_csv, tables, write

KILLED = """
import os, signal, sys
from pathlib import Path
from omopmap.vocabulary import open_vocabulary
from omopmap.vocabulary.indexing import encoding, word_index
from tests.vocabulary.downloads import TrigramEncoder

def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)

class Mortal(TrigramEncoder):
    def encode(self, texts):
        return die() if self.encoded else super().encode(texts)

encoding._AT_ONCE = 10
if sys.argv[2] == "words":
    word_index.trigrams = die
open_vocabulary(Path(sys.argv[1]), Mortal())
"""


@pytest.fixture
def athena(tmp_path):
    return write(tmp_path / "athena")


def steps_of(path, encoder=None):
    open_vocabulary(path, encoder or TrigramEncoder(), (steps := []).append)
    return steps


def test_a_copy_or_a_zip_shares_the_index_and_a_new_encoder_only_encodes(athena, tmp_path):
    assert len(steps_of(athena)) == 4
    assert steps_of(shutil.copytree(athena, tmp_path / "copy")) == []
    assert steps_of(Path(shutil.make_archive(athena, "zip", athena))) == []
    assert steps_of(athena, TrigramEncoder("newer")) == ["Encoding its names"]


def test_the_version_follows_the_content_and_not_the_format(vocabulary, tmp_path):
    content = {name: [rows[0], *rows[:0:-1]] for name, rows in tables().items()}
    resaved = open_vocabulary(write(tmp_path / "saved", content, as_csv), TrigramEncoder())
    assert resaved.version == vocabulary.version
    assert resaved.version.startswith("v5.0 01-JAN-30")
    rows = range(len(vocabulary.names))
    assert resaved.names.texts(rows) == vocabulary.names.texts(rows)
    content["concept"][1][-1] = "D"
    retired = open_vocabulary(write(tmp_path / "saved", content, as_csv), TrigramEncoder())
    assert retired.version != vocabulary.version


def test_a_large_download_is_hashed_again_only_when_it_changes(athena, monkeypatch):
    monkeypatch.setattr(caching, "_QUICK_TO_HASH", 0)
    hashed, checksum = [], AthenaDownload.checksum
    monkeypatch.setattr(AthenaDownload, "checksum", lambda *a: hashed.append(1) or checksum(*a))
    folders = [caching.index_folder(AthenaDownload(athena)) for _ in range(2)]
    concepts, before = athena / "CONCEPT.csv", (athena / "CONCEPT.csv").stat()
    time.sleep(0.02)
    concepts.write_bytes(concepts.read_bytes().replace(b"Cholera", b"Typhoid"))
    os.utime(concepts, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert caching.index_folder(AthenaDownload(athena)) != folders[0] == folders[1]
    assert len(hashed) == 2


def test_it_goes_on_where_it_was_killed(athena, vocabulary, cache):
    for point in ("words", "vectors"):
        killed = subprocess.run([sys.executable, "-c", KILLED, athena, point], cwd=ROOT)
        assert killed.returncode == -9
    (draft,) = cache.glob("*/vectors-*/stored.npy")
    draft.write_bytes(draft.read_bytes()[:-100])  # The kill may come within a vector.
    encoder, rows = TrigramEncoder(), range(len(vocabulary.names))
    assert steps_of(athena, encoder) == ["Encoding its names"]
    assert encoder.encoded == vocabulary.names.texts(rows[9:])
    resumed = open_vocabulary(athena, encoder)
    assert np.array_equal(resumed.names.vectors(rows), vocabulary.names.vectors(rows))
    assert {part.name for part in resumed.folder.iterdir()} == {
        "tables",
        "words",
        "vectors-trigrams",
    }


def test_two_at_once_do_each_step_once(athena):
    with ThreadPoolExecutor(2) as pool:
        steps = [step for own in pool.map(steps_of, [athena] * 2) for step in own]
    assert len([step for step in steps if not step.startswith("Waiting")]) == 4


def test_old_indexes_go_when_a_new_one_is_made(athena, cache, monkeypatch):
    monkeypatch.setattr(caching, "_KEPT_BYTES", 250)
    for days in (0.5, 10, 20, 100):
        (folder := cache / f"idle{days * 24:.0f}").mkdir(parents=True)
        (folder / "file").write_bytes(bytes(100))
        os.utime(folder, (0, time.time() - days * 86_400))
    steps_of(athena)
    assert sorted(folder.name for folder in cache.glob("idle*")) == ["idle12", "idle240"]


def test_a_damaged_index_or_an_unusable_cache_has_a_remedy(athena, monkeypatch):
    folder = open_vocabulary(athena, TrigramEncoder()).folder
    (folder / "tables/tables.sqlite").write_bytes(b"x" * 1000)
    with pytest.raises(OmopmapError, match="Delete that folder"):
        steps_of(athena)
    monkeypatch.setenv("OMOPMAP_CACHE", str(athena / "CONCEPT.csv"))
    with pytest.raises(OmopmapError, match="set OMOPMAP_CACHE"):
        steps_of(athena)


def test_only_the_command_indexes_and_it_says_what_it_found(athena, cache):
    (athena / "CONCEPT_SYNONYM.csv").unlink()
    assert indexed_vocabulary(athena) is None
    assert not cache.exists()
    said = CliRunner().invoke(app, ["vocabulary", str(athena)]).stdout
    assert f"Version: {indexed_vocabulary(athena).version}" in said
    assert "19 concepts, of which 13 are standard" in said
    assert "SNOMED: 7, 4 standard" in said
    assert "no CONCEPT_SYNONYM.csv" in said
