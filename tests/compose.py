"""Reading docker/ as Compose and the image's entrypoint do. Neither needs an engine."""

import os
import shutil
import subprocess

import pytest

from tests.conftest import ROOT

DOCKER = ROOT / "docker"


def make_secrets():
    return subprocess.check_output([DOCKER / "make-secrets"], text=True)


def compose_config(folder, dotenv, *files):
    """Run Compose's own reading of the files, with `dotenv` as the content of .env."""
    if not (compose := shutil.which("docker-compose")):
        pytest.skip("needs docker-compose on PATH; it needs no engine")
    (folder / ".env").write_text(dotenv)
    options = [f"--file={DOCKER / file}" for file in ("compose.yaml", *files)]
    command = [compose, f"--env-file={folder / '.env'}", *options, "config", "--format=json"]
    return subprocess.run(command, env={"PATH": os.defpath}, capture_output=True, text=True)


def after_entrypoint(variables):
    """The variables that a container's command sees."""
    printed = subprocess.check_output([DOCKER / "omopmap-entrypoint", "env", "-0"], env=variables)
    return dict(entry.split("=", 1) for entry in printed.decode().split("\0") if entry)
