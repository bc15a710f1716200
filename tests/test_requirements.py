"""The versions that a plain `pip install` may choose."""

import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from tests.conftest import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = [PROJECT["optional-dependencies"][name] for name in ("train", "cluster", "s3")]
PINS = re.findall(r"^([\w.-]+)==(\S+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
BY_CALENDAR = {"fsspec", "pyarrow", "s3fs"}


@pytest.mark.parametrize("line", [line for it in (PROJECT["dependencies"], *EXTRAS) for line in it])
def test_a_requirement_admits_its_pin_and_no_later_major_version(line):
    """With tokenizers 1.0, which has other methods, nothing could be scored."""
    requirement = Requirement(line)
    pins = [Version(pin) for name, pin in PINS if name == requirement.name]
    assert pins or requirement.name == "torch"
    assert all(pin in requirement.specifier for pin in pins)
    if pins and requirement.name not in BY_CALENDAR:
        assert Version(f"{max(pins).major + 1}.0") not in requirement.specifier
