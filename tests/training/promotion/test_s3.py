"""The workspace's files and MLflow's on a real S3 server."""

import sys
import uuid
from dataclasses import replace

import pytest
from s3fs import S3FileSystem

from omopmap.errors import StoreError
from omopmap.registry.kinds import ModelKind
from omopmap.registry.versions import Registry
from omopmap.store.files import Files
from omopmap.training.promotion.challenger import register
from omopmap.training.promotion.runs import running
from tests.s3 import BUCKET, KEYS, forget_clients, s3_server
from tests.services import free_port

pytestmark = pytest.mark.services
KIND = ModelKind.CALIBRATOR


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as variables:
        yield variables


@pytest.fixture
def url(server):
    return f"s3://{BUCKET}/{uuid.uuid4().hex}"


@pytest.fixture
def registry(workspace, url):
    return Registry(replace(workspace, files=Files(url)), KIND)


@pytest.fixture
def set_variables(monkeypatch):
    """Change the environment, and drop the clients that have read it."""

    def change(variables):
        for name, value in (variables | {"AWS_MAX_ATTEMPTS": "1"}).items():
            monkeypatch.setenv(name, value.format(port=free_port()))
        forget_clients()

    yield change
    forget_clients()


def test_what_another_machine_writes_or_removes_is_seen_at_once(url):
    files, other = Files(url + "/"), S3FileSystem(skip_instance_cache=True)
    files.write({"draft/a.csv": b"1", "draft/empty": b""})
    assert files.matching("draft/*.csv") == [f"{url}/draft/a.csv"]
    other.pipe(f"{url}/draft/b.csv", b"2")
    other.rm_file(f"{url}/draft/a.csv")
    assert [files.exists(f"draft/{name}") for name in ("a.csv", "b.csv", "empty")] == [0, 1, 1]
    assert files.matching("draft/*.csv") == [f"{url}/draft/b.csv"]
    assert files.read("draft/b.csv") == b"2"


def test_a_folder_is_removed_whole_and_alone(url):
    files = Files(url)
    files.write(dict.fromkeys(["ward/a", "ward/draft/b", "ward2/c"], b"1"))
    for _ in range(2):
        files.remove_folder("ward")
    assert [files.exists(path) for path in ("ward/a", "ward/draft/b", "ward2/c")] == [0, 0, 1]


def test_a_model_is_kept_on_s3_and_fetched_whole(registry, url):
    version = register(registry, KIND.bundled)
    assert version.location.startswith(f"{url}/mlflow/calibrator/")
    assert KIND.digest(registry.folder(version)) == KIND.digest(KIND.bundled)


def test_a_model_is_fetched_also_with_a_read_only_cache(registry, monkeypatch, tmp_path):
    monkeypatch.setattr("omopmap.registry.versions.can_write", lambda _: False)
    assert KIND.digest(registry.folder(register(registry, KIND.bundled)))
    assert not (tmp_path / "cache" / "models").exists()


@pytest.mark.parametrize(
    "variables",
    [
        dict.fromkeys(KEYS, ""),
        {"AWS_SECRET_ACCESS_KEY": "mistyped-secret"},
        {"AWS_ENDPOINT_URL": "http://127.0.0.1:{port}"},
        {"AWS_ENDPOINT_URL": "127.0.0.1 {port}"},
    ],
    ids=["no credentials", "wrong credentials", "dead endpoint", "malformed endpoint"],
)
def test_a_store_that_cannot_be_reached_is_named_with_the_remedy(
    registry, url, set_variables, variables
):
    with running(registry, "run") as run:
        version = registry.add("job", run.id, f"{url}/model", "digest")
    set_variables(variables)
    files = Files(url)
    for attempt in (
        lambda: files.exists("a"),
        lambda: files.write({"a": b"1"}),
        lambda: run.log_text("a.txt", "text"),
        lambda: registry.folder(version),
    ):
        with pytest.raises(StoreError, match=f"{url}.*AWS_ENDPOINT_URL") as refused:
            attempt()
        assert "mistyped-secret" not in str(refused.value)


def test_a_missing_driver_names_the_extra(registry, monkeypatch):
    with pytest.raises(StoreError, match="driver is installed"):
        Files("nothing://bucket").exists("a")
    with running(registry, "run") as run:
        monkeypatch.setitem(sys.modules, "boto3", None)
        with pytest.raises(StoreError, match=r"boto3.*omopmap\[s3\]"):
            run.log_text("a.txt", "text")
