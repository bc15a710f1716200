"""Building into PostgreSQL, in one transaction that ends by swapping in the new tables."""

import io
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

from omopmap.building.engine import CONTENTS, BuildEngine, open_duckdb
from omopmap.errors import OmopmapError
from omopmap.etl.relations import quoted
from omopmap.etl.steps import CDM, KEYS, WORK

if TYPE_CHECKING:
    import psycopg

_NEW, _STEPS = "omopmap_new_cdm", "omopmap_steps"
_LOCK = 0x6F6D6F70
_BATCH = 50_000


class PostgresqlSchema(BuildEngine):
    """A build into PostgreSQL, in schemas that no other session sees before the commit."""

    dialect, schema, catalog = "postgres", _NEW, None

    def __init__(self, connection: "psycopg.Connection[Any]", force: bool) -> None:
        self._connection, self._force = connection, force
        self.reader = open_duckdb(None)
        if self.execute(f"SELECT pg_try_advisory_xact_lock({_LOCK})") != [(True,)]:
            raise OmopmapError("Another build is writing to this database. Wait for it to end.")
        self.execute(
            "SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL standard_conforming_strings = on; "
            "SET LOCAL extra_float_digits = 1; SET LOCAL jit = off; SET LOCAL work_mem = '64MB'"
        )
        tables = self._tables(CDM, KEYS)
        if not force:
            self._refuse_unknown_tables(f"the schema {CDM}", [(s, name) for s, name, _ in tables])
        self.earlier_keys = {name for schema, name, _ in tables if schema == KEYS}
        if CONTENTS in self.earlier_keys:
            self.earlier_keys.remove(CONTENTS)
            self.execute(f"DROP TABLE {KEYS}.{CONTENTS}")
        for schema in (CDM, KEYS):
            self.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        self.execute(f"CREATE SCHEMA {_NEW}; CREATE SCHEMA {_STEPS}")

    def _tables(self, *schemas: str) -> list[tuple[Any, ...]]:
        """List the tables and views of `schemas`, each with its kind as DROP spells it.

        This reads `pg_class`, because `information_schema` hides other users' tables.
        """
        return self.execute(
            "SELECT n.nspname, c.relname, CASE c.relkind WHEN 'v' THEN 'VIEW' WHEN 'm' THEN "
            "'MATERIALIZED VIEW' WHEN 'f' THEN 'FOREIGN TABLE' ELSE 'TABLE' END FROM pg_class c "
            "JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p', 'v', "
            f"""'m', 'f') AND n.nspname IN ('{"', '".join(schemas)}')"""
        )

    def locate(self, schema: str, table: str) -> str:
        return f"{ {CDM: _NEW, WORK: _STEPS}.get(schema, schema) }.{quoted(table)}"

    def execute(self, statement: str) -> list[tuple[Any, ...]]:
        cursor = self._connection.execute(statement.encode())
        return cursor.fetchall() if cursor.description else []

    def load(self, table: str, query: str) -> None:
        from pyarrow import csv

        options = csv.WriteOptions(include_header=False)
        batches: Any = self.reader.sql(query).to_arrow_reader(_BATCH)
        with self._connection.cursor().copy(
            f"COPY {table} FROM STDIN (FORMAT csv)".encode()
        ) as copy:
            for batch in batches:
                text = io.BytesIO()
                csv.write_csv(batch, text, options)
                copy.write(text.getvalue().replace(b"\0", b""))

    def filled(self, table: str) -> None:
        self.execute(f"ANALYZE {table}")

    def publish(self) -> None:
        import psycopg

        old = self._tables(CDM)
        try:
            for kind in dict.fromkeys(kind for *_, kind in old):
                names = ", ".join(f"{CDM}.{quoted(name)}" for _, name, own in old if own == kind)
                self.execute(f"DROP {kind} IF EXISTS {names}{' CASCADE' * self._force}")
        except psycopg.errors.DependentObjectsStillExist:
            raise OmopmapError(
                f"Views or keys elsewhere depend on the schema {CDM}. Nothing was written. Drop "
                "them, or give --force to have them dropped."
            ) from None
        for _, name, _ in self._tables(_NEW):
            self.execute(f"ALTER TABLE {_NEW}.{quoted(name)} SET SCHEMA {CDM}")
        self.execute(f"DROP SCHEMA {_NEW}; DROP SCHEMA {_STEPS} CASCADE")
        self._connection.commit()


@contextmanager
def postgresql_schema(url: str, *, force: bool) -> Iterator[PostgresqlSchema]:
    """A build into the schema `cdm` of the database at `url`."""
    try:
        import psycopg
    except ImportError:
        raise OmopmapError("PostgreSQL needs a driver: pip install 'psycopg[binary]'.") from None
    plain = re.sub(r"^\s*postgres(ql)?(\+\w+)?:", "postgresql:", url, flags=re.IGNORECASE)
    try:
        connection = psycopg.connect(plain, connect_timeout=15, client_encoding="utf8")
    except psycopg.Error:
        # The driver's message may quote a part of the password.
        raise OmopmapError(
            "The PostgreSQL database of --out refused the login, or could not be reached. Check "
            "its host, name, user and password; in a URL, write @ as %40 and / as %2F."
        ) from None
    with closing(connection):
        try:
            engine = PostgresqlSchema(connection, force)
            with closing(engine.reader):
                yield engine
        except psycopg.Error as error:
            # The driver's message may quote a row.
            raise OmopmapError(
                f"PostgreSQL stopped the build with {type(error).__name__}, and the earlier output "
                "is as it was. The user must be allowed to create schemas. "
                "The server's log says more."
            ) from None
