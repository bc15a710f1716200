"""Ways to use omopmap. `python programs.py NAME` runs one, and waits for any delayed sender."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import httpx

LINGER_SECONDS = 15
"""ONNX Runtime's sender first looks up its host 9 seconds after the import, then 6 seconds on."""

EXAMPLES = Path(__file__).parents[2] / "examples"
DICTIONARY, MAPPING = EXAMPLES / "dictionary.csv", EXAMPLES / "mapping.csv"


def omopmap(*arguments):
    """In this process, which outlives a command that is too quick for a sender."""
    from omopmap.cli.app import app

    assert not app(list(map(str, arguments)), standalone_mode=False)


def commands():
    omopmap("inspect", DICTIONARY)
    omopmap("prompts", DICTIONARY, "--out", "out/prompts")
    omopmap("suggest", DICTIONARY, "--out", "out")
    omopmap("add", "example", DICTIONARY, "--mapping", MAPPING)
    omopmap("run", "example")
    omopmap("status")
    omopmap("publish", "example", "--yes")
    omopmap("export", "example", "--format", "riah", "--out", "out/example.json.gz")
    omopmap("add", "labelled", DICTIONARY, "--mapping", MAPPING, "--labelled")
    from omopmap.store.workspace import open_workspace
    from omopmap.training.promotion import challenger, gating

    os.environ.update(OMOPMAP_TRAINING_STEPS="1", OMOPMAP_TRAINING_ROWS="16")
    assert challenger.train(open_workspace(), "matcher") == 2
    assert gating.gate(open_workspace(), "matcher")
    omopmap("promote", "--list")


def dags():
    """Under `omopmap dag`, and then in an Airflow that omopmap did not start."""
    subprocess.run(["omopmap", "add", "first", DICTIONARY], check=True)
    subprocess.run(["omopmap", "dag", "omop_ingest"], check=True)
    own = os.environ | {
        "AIRFLOW_HOME": str(Path(".omopmap/airflow/dag").resolve()),
        "AIRFLOW__CORE__DAGS_FOLDER": str(EXAMPLES.with_name("dags") / "omopmap_dags"),
        "AIRFLOW__CORE__HOSTNAME_CALLABLE": "socket.gethostname",
    }
    subprocess.run(["airflow", "dags", "test", "omop_map"], env=own, check=True)
    assert list(Path(".omopmap").rglob("mapping.csv"))


def servers():
    with subprocess.Popen(["omopmap", "up"], stdout=subprocess.PIPE, text=True) as up:
        try:
            assert any("Ctrl-C" in line for line in up.stdout)
            _browse()
            time.sleep(LINGER_SECONDS)
        finally:
            up.terminate()
            up.communicate()


def _browse():
    passwords = json.loads(Path(".omopmap/airflow/users/passwords.json").read_text())
    login = {"username": "admin", "password": passwords["admin"]}
    with httpx.Client(timeout=None) as browser:
        answer = browser.post("http://127.0.0.1:8080/auth/token", json=login)
        browser.cookies["_token"] = answer.json()["access_token"]
        for page in (
            "8080/review/",
            "5000/",
            "5000/ajax-api/3.0/mlflow/ui-telemetry",
            "5000/ajax-api/3.0/mlflow/gateway/supported-models?provider=openai",
        ):
            browser.get(f"http://127.0.0.1:{page}").raise_for_status()


def imported(package, *libraries):
    for name in (package, *libraries):
        import_module(name)


def after_libraries():
    """A notebook that had imported MLflow and the hub's client already."""
    import mlflow
    from huggingface_hub.utils import send_telemetry

    import_module("omopmap")
    send_telemetry("notebook")
    mlflow.MlflowClient("sqlite:///.omopmap.db").create_experiment("notebook")


def leak(address):
    """What the tests must notice, from a child process and late."""
    Path("stray").touch()
    with suppress(OSError):
        socket.create_connection((address, 9))
    subprocess.Popen(["sh", "-c", "sleep 2; getent hosts telemetry.invalid"])


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
    if "omopmap" in sys.modules or sys.argv[1] == "imported":
        time.sleep(LINGER_SECONDS)
