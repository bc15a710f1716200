"""What can be checked of docker/ without an engine."""

import json
import shlex
import subprocess
from functools import partial

import pytest
import yaml

from omopmap.environment import Environment
from omopmap_models.telemetry import OPT_OUTS
from tests.compose import DOCKER, after_entrypoint, compose_config, make_secrets


@pytest.fixture(scope="module")
def services():
    return yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]


@pytest.fixture
def config(tmp_path):
    return partial(compose_config, tmp_path)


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


@pytest.mark.parametrize(
    ("address", "path", "secure"),
    [
        ("http://127.0.0.1:8080", "", None),
        ("http://omop.example.org/", "", None),
        ("https://omop.example.org", "", "True"),
        ("https://omop.example.org:8443/omopmap", "/omopmap", "True"),
        ("https://omop.example.org/research/omopmap/", "/research/omopmap", "True"),
    ],
)
def test_the_workers_address_and_the_cookie_follow_base_url(config, address, path, secure):
    services = json.loads(config(f"{make_secrets()}BASE_URL={address}").stdout)["services"]
    for name in ("api-server", "cpu-worker"):
        assert services[name]["entrypoint"] == ["omopmap-entrypoint"]
        seen = after_entrypoint({k: v for k, v in services[name]["environment"].items() if v})
        workers = seen["AIRFLOW__CORE__EXECUTION_API_SERVER_URL"]
        assert workers == f"http://api-server:8080{path}/execution/"
        assert seen.get("AIRFLOW__FAB__COOKIE_SECURE") == secure


def test_a_base_url_that_is_no_address_is_refused(capfd):
    with pytest.raises(subprocess.CalledProcessError):
        after_entrypoint({"AIRFLOW__API__BASE_URL": "omop.example.org/omopmap"})
    assert "BASE_URL is not an address" in capfd.readouterr().err


def test_the_image_has_the_s3_drivers_and_mlflows_ui_gets_the_keys(config):
    assert "-r /src/requirements.txt" in (DOCKER / "Dockerfile").read_text()
    pins = (DOCKER.parent / "requirements.txt").read_text().split()
    assert {"boto3", "s3fs"} <= {pin.partition("==")[0] for pin in pins}
    services = json.loads(config(f"{make_secrets()}AWS_ACCESS_KEY_ID=key").stdout)["services"]
    assert services["mlflow"]["environment"]["AWS_ACCESS_KEY_ID"] == "key"


def test_every_setting_reaches_the_containers_and_so_do_the_sites_files(config):
    own = {"home", "inbox", "cache", "database_url", "mlflow_url"}
    chosen = {f"OMOPMAP_{name.upper()}": name for name in Environment.model_fields.keys() - own}
    dotenv = "".join(f"{name}={value}\n" for name, value in chosen.items())
    services = json.loads(config(f"{make_secrets()}{dotenv}SITE=/ours").stdout)["services"]
    for name in ("api-server", "triggerer", "cpu-worker", "gpu-worker"):
        assert chosen.items() <= services[name]["environment"].items()
        mounts = [(v["source"], v["target"], v.get("read_only")) for v in services[name]["volumes"]]
        assert ("/ours", "/site", True) in mounts
