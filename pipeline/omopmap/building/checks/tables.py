"""A built CDM, as the checks query it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlglot
from sqlglot import exp

from omopmap.schema.cdm import Field

Fetch = Callable[[exp.Query], Sequence[Sequence[Any]]]
"""Runs a query, and returns all its rows."""


def quoted(name: str) -> str:
    """A name as it stands in the checks' SQL.

    >>> print(quoted("order"))
    "order"
    """
    return exp.to_identifier(name, quoted=True).sql("postgres")


@dataclass(frozen=True)
class BuiltTables:
    """The tables of one schema, with those of their fields that exist and have the right type."""

    fetch: Fetch
    schema: str
    catalog: str | None
    fields: Mapping[str, Mapping[str, Field]]

    def has(self, table: str, *fields: str) -> bool:
        """Whether a query may use `table` and its `fields`."""
        return table in self.fields and all(field in self.fields[table] for field in fields)

    def name(self, table: str) -> str:
        """The table's full name, for a query."""
        return ".".join(map(quoted, filter(None, (self.catalog, self.schema, table))))

    def rows(self, sql: str) -> Sequence[Sequence[Any]]:
        """The result of a query that is written in PostgreSQL's dialect."""
        return self.fetch(sqlglot.parse_one(sql, read="postgres", into=exp.Select))
