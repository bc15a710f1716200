"""What a build needs of the database that it runs in."""

import resource
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import duckdb
import psutil
from sqlglot import exp

from omopmap.errors import OmopmapError
from omopmap.etl.dialects import render
from omopmap.etl.relations import quoted
from omopmap.etl.steps import CDM, KEYS

CONTENTS = "omopmap_contents"
"""The table, in the keys' schema, that lists what a build wrote and marks the output as ours."""
_LEAST_MEMORY = 200_000_000


class BuildEngine(ABC):
    """A new CDM in the making. Nothing replaces the earlier output until `publish`."""

    dialect: str
    reader: duckdb.DuckDBPyConnection
    """The DuckDB connection that reads the input files, whichever database the build runs in."""
    schema: str
    catalog: str | None
    """Where the new CDM's tables are until they are published."""
    earlier_keys: set[str]
    """The key tables that an earlier build left, which are in `KEYS` already."""

    @abstractmethod
    def locate(self, schema: str, table: str) -> str:
        """The SQL that names a table of one of the compiler's schemas."""

    @abstractmethod
    def execute(self, statement: str) -> list[tuple[Any, ...]]:
        """Run SQL, and give its rows if it has any."""

    @abstractmethod
    def load(self, table: str, query: str) -> None:
        """Add to `table` the rows of a query that `reader` runs."""

    @abstractmethod
    def filled(self, table: str) -> None:
        """Update the database's statistics for a table that has just been filled."""

    @abstractmethod
    def publish(self) -> None:
        """Put the new CDM in the earlier one's place, all at once."""

    def sql(self, query: exp.Query) -> str:
        """The text of a query over the compiler's schemas."""
        return render(query, self.dialect, self.locate)

    def fetch(self, query: exp.Query) -> list[tuple[Any, ...]]:
        """The rows of a sqlglot query. A bare table name is one of the new CDM."""
        query = query.copy()
        named = {cte.alias for cte in query.find_all(exp.CTE)}
        for table in query.find_all(exp.Table):
            if not table.db and table.name not in named:
                table.set("db", exp.to_identifier(self.schema, quoted=True))
                table.set("catalog", exp.to_identifier(self.catalog, quoted=True))
        return self.execute(query.sql(self.dialect, copy=False))

    def _refuse_unknown_tables(
        self, place: str, tables: Iterable[tuple[str, str]], home: str = ""
    ) -> None:
        """Raise unless `tables`, as (schema, name), are exactly what an earlier build wrote."""
        remedy = "Nothing was written. Choose another --out, or give --force to replace it."
        found = set(tables)
        if not found:
            return
        if (KEYS, CONTENTS) not in found:
            raise OmopmapError(f"{place} is already there, and omopmap did not build it. {remedy}")
        written = dict(self.execute(f"SELECT name, row_count FROM {home}{KEYS}.{CONTENTS}"))
        for schema, name in sorted(found):
            ours = schema == CDM and name in written
            count = f"SELECT COUNT(*) FROM {home}{CDM}.{quoted(name)}"
            if schema != KEYS and not (ours and self.execute(count) == [(written[name],)]):
                change = "changed" if ours else "added"
                raise OmopmapError(
                    f"In {place}, {schema}.{name} was {change} after the build. {remedy}"
                )

    def record_contents(self, rows: Mapping[str, int]) -> None:
        """List the CDM's tables, so that a later build can tell if people have changed them."""
        table = self.locate(KEYS, CONTENTS)
        self.execute(f"CREATE TABLE {table} (name TEXT, row_count BIGINT)")
        listed = exp.values(list(rows.items())).sql(self.dialect)
        self.execute(f"INSERT INTO {table} {listed}")


def open_duckdb(spill: Path | None) -> duckdb.DuckDBPyConnection:
    """DuckDB in memory, which downloads nothing, and writes what does not fit only to `spill`."""
    settings = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "preserve_insertion_order": False,
        "temp_directory": str(spill or ""),
    }
    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        # Each thread reserves addresses that it hardly uses, and `ulimit -v` counts those.
        settings |= {"threads": 2, "async_threads": 1}
    connection = duckdb.connect(config=settings)  # type: ignore[arg-type]
    connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    connection.execute(f"SET memory_limit = '{_memory_allowed(connection)}B'")
    return connection


def _memory_allowed(connection: duckdb.DuckDBPyConnection) -> int:
    """About half of what the machine or container has, and of what a `ulimit` leaves."""
    # DuckDB's default limit is 80% of the machine's memory, and it overshoots that.
    own = "SELECT parse_formatted_bytes(current_setting('memory_limit'))"
    limits: list[int] = [connection.execute(own).fetchall()[0][0] * 6 // 10]
    used = psutil.Process().memory_info()
    taken = {resource.RLIMIT_AS: used.vms, resource.RLIMIT_DATA: getattr(used, "data", 0)}
    for kind, size in taken.items():
        if (cap := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            limits.append(max((cap - size) * 4 // 10, _LEAST_MEMORY))
    return min(limits)
