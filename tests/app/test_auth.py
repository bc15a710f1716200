"""Airflow is imported in a process of its own, since that rewires logging and makes a home."""

import json
import subprocess
import sys

import pytest

from omopmap.launcher.home import environment
from omopmap.settings import load_settings

USERS = [
    ("viewer", "VIEWER", [], "viewer"),
    ("steward", "VIEWER", [], "viewer"),
    ("steward1", "VIEWER", [], "steward"),
    ("steward2", "VIEWER", [], "steward"),
    ("steward3", "VIEWER", ["Viewer", "Steward"], "steward"),
    ("steward1", "USER", [], "lead"),
    ("operator", "OP", [], "lead"),
    ("admin", "ADMIN", [], "lead"),
    ("stranger", None, ["Public"], None),
    ("", None, [], None),
]
ASK = """
import json, sys, types
from airflow import plugins_manager
apps = [app["url_prefix"] for app in plugins_manager.get_fastapi_plugins()[0]]
loaded = [name for name in sys.modules if name.startswith("omopmap")]

from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager
from airflow.api_fastapi.auth.managers.simple.user import SimpleAuthManagerUser
from omopmap_review.auth import role_of
roles = []
for name, role, named, _ in json.loads(sys.argv[1]):
    user = SimpleAuthManagerUser(username=name, role=role)
    if named:
        user.roles = [types.SimpleNamespace(name=own) for own in named]
    roles.append(role_of(user, SimpleAuthManager()))
print(json.dumps({"apps": apps, "loaded": loaded, "roles": roles}))
"""


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    home = tmp_path_factory.mktemp("plugin")
    variables = environment(load_settings(home), home) | {"OMOPMAP_STEWARDS": "steward1, steward2,"}
    printed = subprocess.check_output([sys.executable, "-c", ASK, json.dumps(USERS)], env=variables)
    return json.loads(printed.splitlines()[-1])


def test_airflows_roles_map_onto_the_apps(airflow):
    assert airflow["roles"] == [role for *_, role in USERS]


def test_airflow_finds_the_plugin_and_its_tasks_do_not_pay_for_the_app(airflow):
    assert "/review" in airflow["apps"]
    light = [
        "omopmap_models",
        "omopmap_models.telemetry",
        "omopmap_review",
        "omopmap_review.plugin",
    ]
    assert sorted(airflow["loaded"]) == light
