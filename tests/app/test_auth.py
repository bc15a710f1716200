from types import SimpleNamespace

import pytest
from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager
from airflow.api_fastapi.auth.managers.simple.user import SimpleAuthManagerUser

from omopmap_review.auth import role_of


@pytest.mark.parametrize(
    ("name", "airflow_role", "role"),
    [
        ("viewer", "VIEWER", "viewer"),
        ("steward", "VIEWER", "viewer"),
        ("steward1", "VIEWER", "steward"),
        ("steward2", "VIEWER", "steward"),
        ("steward1", "USER", "lead"),
        ("operator", "OP", "lead"),
        ("admin", "ADMIN", "lead"),
        ("stranger", None, None),
        ("", None, None),
    ],
)
def test_airflows_roles_map_onto_the_apps(monkeypatch, name, airflow_role, role):
    monkeypatch.setenv("OMOPMAP_STEWARDS", "steward1, steward2,")
    user = SimpleAuthManagerUser(username=name, role=airflow_role)
    assert role_of(user, SimpleAuthManager()) == role


def test_a_user_with_a_role_named_steward_is_one():
    user = SimpleAuthManagerUser(username="steward3", role="VIEWER")
    user.roles = [SimpleNamespace(name="Viewer"), SimpleNamespace(name="Steward")]
    assert role_of(user, SimpleAuthManager()) == "steward"
