"""What a task's failure leaves in its log. Airflow runs the real DAGs, with a fault planted."""

import subprocess
import sys

import pytest

from omopmap.launcher.home import airflow_home, environment
from omopmap.settings import load_settings

pytestmark = pytest.mark.services

SECRET = "Zq7Marker"
RUN = "\nfrom airflow.__main__ import main; main()"
CRASH = """
import os, omopmap.service.drafts
def crash(workspace):
    try:
        int(os.environ["PLANTED"])
    except ValueError as error:
        raise ConnectionError(f"postgresql://ann:{os.environ['PLANTED']}@db/clinic") from error
omopmap.service.drafts.stale_drafts = crash
"""


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    settings = load_settings(tmp_path_factory.mktemp("failures"))
    with airflow_home(settings, "dag", {}):
        return settings


def run(settings, dag, planted):
    variables = environment(settings, settings.home / "airflow" / "dag")
    variables |= {"AIRFLOW__CORE__MAX_TASK_RETRY_DELAY": "1", "PLANTED": SECRET}
    command = [sys.executable, "-c", planted + RUN, "dags", "test", dag]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    logs = "".join(path.read_text() for path in settings.home.rglob("*.log"))
    return done.returncode, done.stdout + done.stderr + logs


def test_a_password_in_an_unexpected_error_stays_out_of_the_log(settings):
    code, log = run(settings, "omop_publish", CRASH)
    assert code and "omopmap failed with ConnectionError" in log and "in crash" in log
    assert SECRET not in log
