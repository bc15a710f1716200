"""A live database as the source's rows. It is only read."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import pyarrow as pa
import sqlalchemy

from omopmap.building.data import Reader, RowSource, SourceData
from omopmap.errors import OmopmapError
from omopmap.readers.formats.database import catalogue_schemas, connection_url

_BATCH = 20_000


class DatabaseTable(RowSource):
    """A table of a live database, whose rows are streamed in batches."""

    def __init__(self, connection: sqlalchemy.Connection, schema: str | None, name: str) -> None:
        self.name, self._connection = f"the table {name}", connection
        self._table = sqlalchemy.table(name, schema=schema)
        self.columns = [c["name"] for c in sqlalchemy.inspect(connection).get_columns(name, schema)]
        self._failure: Exception | None = None

    def texts(self, reader: Reader, columns: Sequence[str]) -> tuple[list[str], str]:
        names = [f"c{n}" for n in range(len(columns) or 1)]
        schema = pa.schema([(name, pa.string()) for name in names])
        batches = self._batches(columns or self.columns[:1], schema)
        reader.register("incoming", pa.RecordBatchReader.from_batches(schema, batches))
        return names[: len(columns)], "incoming"

    def unreadable(self, reader: Reader) -> dict[str, int]:
        if self._failure:
            raise self._failure
        return {}

    def _batches(self, columns: Sequence[str], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        wanted: list[Any] = [sqlalchemy.column(name) for name in columns]
        query = sqlalchemy.select(*wanted).select_from(self._table)
        try:
            result = self._connection.execute(query, execution_options={"yield_per": _BATCH})
            for rows in result.partitions():
                texts = [list(map(_text, values)) for values in zip(*rows, strict=True)]
                yield pa.record_batch(texts, schema=schema)
        except sqlalchemy.exc.SQLAlchemyError as error:
            # Raised later, since DuckDB would wrap it in an error of its own.
            self._failure = error


class SourceDatabase(SourceData):
    """The tables and views of the schemas that the dictionary could have been read from."""

    name = "the source database"

    def __init__(self, connection: sqlalchemy.Connection, wanted: str) -> None:
        self._connection, inspector = connection, sqlalchemy.inspect(connection)
        self._tables: dict[str, tuple[str | None, str]] = {}
        named: dict[str, list[str | None]] = {}
        for schema in catalogue_schemas(inspector, wanted):
            for name in (*inspector.get_table_names(schema), *inspector.get_view_names(schema)):
                self._tables[f"{schema}.{name}" if schema else name] = schema, name
                named.setdefault(name, []).append(schema)
        for name, schemas in named.items():
            # A bare name means the default schema's table, and never one of a built CDM.
            own = [s for s in schemas if s == inspector.default_schema_name]
            own = own or [s for s in schemas if s not in ("cdm", "cdm_keys")]
            self._tables |= {name: (own[0], name)} if len(own) == 1 else {}
        self.tables = self._tables.keys()

    def open(self, table: str) -> RowSource:
        return DatabaseTable(self._connection, *self._tables[table])


@contextmanager
def source_database(text: str) -> Iterator[SourceDatabase]:
    """The database at a SQLAlchemy URL. Neither that nor a driver's message is ever shown."""
    try:
        url = sqlalchemy.make_url(re.sub(r"^postgres:", "postgresql:", text.strip()))
        engine = sqlalchemy.create_engine(
            connection_url(url), poolclass=sqlalchemy.NullPool, **_options(url)
        )
    except (ImportError, ValueError, sqlalchemy.exc.ArgumentError):
        remedy = "Write it as dialect://user@host/database, and install its SQLAlchemy driver."
        raise OmopmapError(f"The URL of --data cannot be used. {remedy}") from None
    try:
        with engine.connect() as connection:
            yield SourceDatabase(connection, ",".join(url.normalized_query.get("schema", ())))
    except sqlalchemy.exc.SQLAlchemyError as error:
        raise OmopmapError(
            f"The source database could not be read ({type(error).__name__}). Check its host, "
            "name, user and password, and that the user may read the tables."
        ) from None


def _options(url: sqlalchemy.URL) -> dict[str, object]:
    """Return engine options: SQLite allows DuckDB's thread, and PostgreSQL reads one snapshot."""
    return {
        "sqlite": {"connect_args": {"check_same_thread": False}},
        "postgresql": {"isolation_level": "REPEATABLE READ"},
    }.get(url.get_backend_name(), {})  # type: ignore[return-value]


def _text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes | memoryview):
        # MySQL gives BIT(1) as one byte.
        return str(value[0]) if len(value) == 1 else value.hex()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return str(value.replace(tzinfo=None))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
