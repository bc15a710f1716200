"""A workspace that cannot be written, such as an archive."""

import shutil
from pathlib import Path

import pytest

from tests.unprivileged import COMMAND, make_read_only, python
from tests.workspaces import YEAR, Desk, new_workspace

READING = """
import sys, omopmap
from omopmap.cli.app import app
for command in (
    "status", "status clinic", "diff clinic",
    f"export clinic --format csv --out {sys.argv[1]}/release.csv",
    f"export clinic --draft --format csv --out {sys.argv[1]}/draft.csv",
):
    assert not app(command.split(), standalone_mode=False)
workspace = omopmap.open_workspace()
print(workspace.status()[0]["releases"], "release from Python")
try:
    workspace.publish(workspace.draft("clinic"), by="lead")
except omopmap.OmopmapError as error:
    print("Not signed:", error)
"""
NEWEST = """
from omopmap.store.read_only import read_workspace
from omopmap.store.sources import get_source
print(get_source(read_workspace(), "clinic").revision)
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_older_one_with_a_stale_draft_is_read_and_left_as_it_was(tmp_path):
    home, scratch = tmp_path / "home", tmp_path / "scratch"
    shutil.unpack_archive(Path(__file__).with_name("kept") / "0.1.0.tar.xz", home, filter="data")
    scratch.mkdir()
    make_read_only(home)
    before = contents(home)

    done = python(READING, tmp_path, OMOPMAP_HOME=home, TMPDIR=scratch)
    assert done.returncode == 0, done.stderr
    for said in ("Release 1: CDM 5.4", "1 release from Python", "Not signed:"):
        assert said in done.stdout
    assert "disputed" not in (tmp_path / "release.csv").read_text()
    assert "disputed" in (tmp_path / "draft.csv").read_text()

    refused = python(COMMAND, "run", "clinic", OMOPMAP_HOME=home)
    assert (refused.returncode, "written" in refused.stderr) == (2, True)
    assert contents(home) == before
    assert not list(scratch.glob("omopmap-*"))


@pytest.mark.parametrize("left_out", ["nothing", "*-shm"])
def test_decisions_that_are_still_in_the_write_ahead_log_are_read(tmp_path, left_out):
    desk = Desk(new_workspace(tmp_path / "live")).load()
    desk.decide("patient.born", YEAR)
    copy = shutil.copytree(
        tmp_path / "live", tmp_path / "copy", ignore=shutil.ignore_patterns(left_out)
    )
    assert (copy / "omopmap.db-wal").stat().st_size
    make_read_only(copy)
    assert python(NEWEST, OMOPMAP_HOME=copy).stdout == f"{desk.review.source.revision}\n"
