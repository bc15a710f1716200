"""Running Python so that files' permissions bind it, also where the tests run as root."""

import os
import shutil
import subprocess
import sys

import pytest

COMMAND = "from omopmap.cli.app import main; main()"


def make_read_only(folder):
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)


def python(program, *arguments, **variables):
    command = [sys.executable, "-c", program, *map(str, arguments)]
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("needs setpriv, to give up root's right to write anywhere")
        command = ["setpriv", "--inh-caps=-all", "--bounding-set=-dac_override", *command]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run(command, env=environment, capture_output=True, text=True)
