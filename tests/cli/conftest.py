import shlex
import shutil
import sys

import pytest

from omopmap.cli.app import main
from tests.conftest import ROOT


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command beside a copy of the example; gives its exit code and output.

    The workspace is that of `desk`, where a test has one.
    """
    folders = shutil.ignore_patterns("rows", "vocabulary")
    shutil.copytree(ROOT / "examples", tmp_path / "here", ignore=folders)
    monkeypatch.chdir(tmp_path / "here")
    monkeypatch.setenv("OMOPMAP_HOME", str(tmp_path))

    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["omopmap", *shlex.split(arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, "".join(capsys.readouterr())

    return run
