"""A throw-away PostgreSQL server on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine, make_url


@contextmanager
def postgres_server():
    """The URL of its `postgres` database. PostgreSQL refuses root, so root runs it as nobody."""
    folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    initdb = shutil.which("initdb", path=os.pathsep.join(folders))
    if not initdb:
        pytest.skip("needs PostgreSQL's initdb on PATH or in /usr/lib/postgresql")
    programs, user = Path(initdb).resolve().parent, "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="omopmap-postgres-") as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        setup = ["-D", "data", "-U", "omopmap", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
        subprocess.run([initdb, *setup], check=True, **options)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = str(probe.getsockname()[1])
        address = ["-h", "127.0.0.1", "-p", port]
        command = [programs / "postgres", "-D", "data", *address, "-k", "", "-F", "-N", "200"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as server:
            try:
                while subprocess.run([programs / "pg_isready", "-q", *address]).returncode:
                    assert server.poll() is None, "PostgreSQL did not start"
                    time.sleep(0.05)
                yield f"postgresql+psycopg://omopmap@127.0.0.1:{port}/postgres"
            finally:
                server.send_signal(signal.SIGINT)


def new_database(server_url):
    """The URL of a new, empty database on the server."""
    return make_url(server_url).set(database=_create(server_url, "DATABASE")).render_as_string()


def new_schema(server_url):
    """A URL that sees only a new, empty schema: as good as a database, and far quicker to make."""
    return f"{server_url}?options=-csearch_path={_create(server_url, 'SCHEMA')}"


def _create(server_url, kind):
    name = f"test_{uuid.uuid4().hex}"
    engine = create_engine(server_url, isolation_level="AUTOCOMMIT", poolclass=NullPool)
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE {kind} {name}")
    return name
