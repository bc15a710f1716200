"""Transactions that behave alike on SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, create_engine, event, inspect, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from omopmap.errors import StoreError
from omopmap.store.tables import REVISION, VERSION_TABLE

_WAIT_SECONDS = 60
_UNUSABLE = (
    "OMOPMAP_DATABASE_URL cannot be used. Give sqlite:///PATH, or install omopmap[cluster] and "
    "give postgresql+psycopg://USER@HOST/DATABASE."
)


class Database:
    def __init__(self, url: str) -> None:
        try:
            self.engine = create_engine(url, pool_pre_ping=True, hide_parameters=True)
        except (ArgumentError, ImportError, ValueError) as error:
            raise StoreError(_UNUSABLE) from error
        sqlite = self.engine.dialect.name == "sqlite"
        if self.engine.dialect.name != "postgresql" and not (sqlite and self.engine.url.database):
            raise StoreError(_UNUSABLE)
        self.file = Path(self.engine.url.database or "") if sqlite else None
        # SQLite polls for its lock, which can starve a writer, so threads queue here first.
        self._turn = threading.Lock() if sqlite else nullcontext()
        if sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection whose failures are StoreErrors."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            raise StoreError(
                f"The workspace's database failed: {str(error.orig).strip()}. Nothing that was "
                "saved before is lost. Check that its disk has space and that it can be reached "
                "and written, then try again."
            ) from error

    @contextmanager
    def write(self, lock: str) -> Iterator[Connection]:
        """Open a transaction that excludes all others with the same `lock`."""
        with self._turn, self.read() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                wait = text("SELECT pg_advisory_xact_lock(hashtext(:lock))")
                connection.execute(wait, {"lock": f"omopmap {lock}"})
            yield connection
            connection.commit()

    def upgrade(self) -> None:
        """Create the tables, or bring them up to this version."""
        if self.file:
            self.file.parent.mkdir(parents=True, exist_ok=True)
        if self._revision() == REVISION:
            return
        from filelock import FileLock

        from omopmap.store.migrations import migrate

        if self.file:
            # In WAL mode readers never wait. Switching to it fails if two processes try at once.
            with FileLock(f"{self.file}.lock"), self.read() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        with self.write("migration") as connection:
            migrate(connection)

    def _revision(self) -> str | None:
        with self.read() as connection:
            if not inspect(connection).has_table(VERSION_TABLE):
                return None
            found = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
        return str(found)


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # `Database.write` begins transactions, for DDL too.
    connection.execute(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")
