"""What can be checked of docker/ without an engine."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from omopmap_models.telemetry import OPT_OUTS

DOCKER = Path(__file__).parent.parent / "docker"


@pytest.fixture(scope="module")
def services():
    return yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]


@pytest.fixture
def config(tmp_path):
    """Runs Compose's own check of the file, with the variables of a given .env."""
    if not (compose := shutil.which("docker-compose")):
        pytest.skip("needs docker-compose on PATH; it needs no engine")

    def run(secrets, *files):
        (tmp_path / ".env").write_text(secrets)
        options = [f"--file={DOCKER / file}" for file in ("compose.yaml", *files)]
        command = [compose, f"--env-file={tmp_path / '.env'}", *options, "config", "--format=json"]
        return subprocess.run(command, env={"PATH": os.defpath}, capture_output=True, text=True)

    return run


def make_secrets():
    return subprocess.check_output([DOCKER / "make-secrets"], text=True)


def test_ports_are_published_on_loopback_alone(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [port.partition(":")[0] for port in ports] == ["127.0.0.1", "127.0.0.1"]


def test_every_server_has_a_health_check_and_none_is_root(services):
    assert [name for name in services if "healthcheck" not in services[name]] == ["migrate"]
    others = {name: s.get("user") for name, s in services.items() if s["image"] != "omopmap"}
    assert others == {"postgres": "postgres", "redis": "redis"}
    assert "\nUSER omopmap\n" in (DOCKER / "Dockerfile").read_text()


def test_the_image_turns_telemetry_off_also_for_servers_that_import_no_omopmap():
    words = shlex.split((DOCKER / "Dockerfile").read_text(), comments=True)
    assert {f"{name}={value}" for name, value in OPT_OUTS.items()} <= set(words)


def test_compose_needs_every_secret(config):
    secrets = make_secrets().splitlines()
    assert not set(secrets) & set(make_secrets().splitlines())
    for secret in secrets:
        done = config("\n".join(line for line in secrets if line != secret))
        assert done.returncode
        assert secret.partition("=")[0] in done.stderr


@pytest.mark.parametrize(("files", "gpu"), [((), True), (("compose.no-gpu.yaml",), False)])
def test_compose_accepts_the_files(config, files, gpu):
    worker = json.loads(config(make_secrets(), *files).stdout)["services"]["gpu-worker"]
    assert ("nvidia" in json.dumps(worker)) == gpu
