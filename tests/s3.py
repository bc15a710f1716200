"""A throw-away S3 server on loopback: SeaweedFS."""

import json
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.services import eventually, free_port

BUCKET = "omopmap"
KEYS = {"AWS_ACCESS_KEY_ID": "omopmap", "AWS_SECRET_ACCESS_KEY": "an-s3-secret-for-tests"}


@contextmanager
def s3_server(folder):
    """Start it with one bucket. Yields the variables that reach it, and sets them meanwhile."""
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's weed on PATH")
    keys = dict(zip(("accessKey", "secretKey"), KEYS.values(), strict=True))
    identity = {"name": "omopmap", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    command = [
        *("weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=200"),
        *("-volume.max=20", "-volume.minFreeSpace=100MiB"),
        *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
        *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    variables = KEYS | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}"}
    with (
        (folder / "weed.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        try:
            for name, value in variables.items():
                patch.setenv(name, value)
            forget_clients()
            eventually(lambda: _made_bucket(server), 120)
            yield variables
        finally:
            server.kill()
            for port in ports.values():  # It makes these whatever it is told.
                for socket in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                    socket.unlink(missing_ok=True)


def forget_clients():
    """Drop the cached clients, which keep the address and keys that they first read."""
    import boto3
    from mlflow.store.artifact import s3_artifact_repo
    from s3fs import S3FileSystem

    s3_artifact_repo._cached_get_s3_client.cache_clear()
    S3FileSystem.clear_instance_cache()
    boto3.DEFAULT_SESSION = None


def _made_bucket(server):
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    assert server.poll() is None, "SeaweedFS did not start"
    client = boto3.Session().client("s3", config=Config(retries={"total_max_attempts": 1}))
    with suppress(BotoCoreError):
        with suppress(ClientError):  # An earlier try may have made it.
            client.create_bucket(Bucket=BUCKET)
        with suppress(ClientError):
            return client.put_object(Bucket=BUCKET, Key="ready", Body=b"-" * 10_000)
    return None
