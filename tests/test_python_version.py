"""The oldest Python that omopmap accepts."""

import subprocess
import sys
import tomllib
from importlib.metadata import distributions

import pytest
from packaging.specifiers import SpecifierSet

from tests.conftest import ROOT

OLDEST = "3.11.5"


def test_pip_and_every_installed_package_accept_the_oldest():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == f">={OLDEST}"
    if sys.version_info[:2] != (3, 11):
        pytest.skip("needs the packages that Python 3.11 installs")
    needs = {each.name: each.metadata.get("Requires-Python", "") for each in distributions()}
    assert [name for name, needed in needs.items() if OLDEST not in SpecifierSet(needed)] == []


@pytest.mark.parametrize(("version", "refused"), [("3.11.2", True), (OLDEST, False)])
def test_make_refuses_an_older_one_before_it_installs_anything(tmp_path, version, refused):
    python = tmp_path / "python"
    python.write_text(
        f"#!{sys.executable}\nimport sys\nsys.version_info = ({version.replace('.', ',')})\n"
        "exec(sys.argv[2]) if sys.argv[1] == '-c' else sys.exit('would install')"
    )
    python.chmod(0o755)
    for name in ("requirements.txt", "pyproject.toml"):
        (tmp_path / name).touch()
    command = ["make", "--file", ROOT / "Makefile", "run", f"PYTHON={python}"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert (f"{OLDEST} or later, and this is {version}" in said) == refused
    assert ("would install" in said) != refused
