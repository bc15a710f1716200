"""Names, casts and comments as one database spells them. sqlglot knows the spellings."""

import re
from functools import cache
from typing import Literal

DIALECTS = (
    *("postgres", "duckdb", "tsql", "mysql", "oracle"),
    *("snowflake", "bigquery", "redshift", "databricks"),
)

Family = Literal["time", "number", "text", "unknown"]

_FAMILIES: dict[Family, str] = {
    "text": r"char|text|string|clob|uuid|uniqueidentifier|interval",
    "time": r"date|timestamp",
    "number": r"int|num|dec|float|double|real|money|serial",
}


def family(type: str) -> Family:
    """What a type holds, however a dictionary spells it."""
    found = (name for name, pattern in _FAMILIES.items() if re.search(pattern, type.lower()))
    return next(found, "unknown")


def comment(text: str) -> str:
    """A comment that ends with its line, whatever `text` holds."""
    # Databricks continues a comment after a backslash.
    return "-- " + " ".join(text.replace("\0", " ").split()).rstrip("\\ ")


class Dialect:
    def __init__(self, name: str) -> None:
        import sqlglot

        self.name = name
        self._sqlglot = sqlglot.Dialect.get_or_raise(name)

    def source_name(self, name: str) -> str:
        """Quoted. A name all in one case is taken to be in the database's own case."""
        from sqlglot import exp

        identifier = exp.Identifier(this=name, quoted=False)
        folds = self._sqlglot.normalization_strategy.name in ("LOWERCASE", "UPPERCASE")
        if folds and re.fullmatch(r"[a-z_][a-z0-9_]*|[A-Z_][A-Z0-9_]*", name):
            identifier = self._sqlglot.normalize_identifier(identifier)
        return identifier.sql(self._sqlglot, identify=True)

    def cdm_name(self, name: str) -> str:
        """Bare, unless it is a keyword such as `offset`."""
        plain = re.fullmatch(r"[a-z][a-z0-9_]*", name)
        keyword = name.upper() in self._sqlglot.tokenizer_class.KEYWORDS
        return name if plain and not keyword else self.source_name(name)

    def text(self, value: str) -> str:
        from sqlglot import exp

        return exp.Literal.string(value).sql(self._sqlglot)

    def cast(self, sql: str, type: str) -> str:
        """To a CDM type. Text gets no length, since a cast would cut longer values silently."""
        return _cast(self.name, type).replace("?", sql)

    def date_part(self, part: str, date: str) -> str:
        return _spelled(f"EXTRACT({part.upper()} FROM operand)", self.name).replace("?", date)


def _cast(dialect: str, type: str) -> str:
    names = {"integer": "INT", "bigint": "BIGINT", "float": "DOUBLE", "date": "DATE"}
    text, time = ("VARCHAR(4000)", "TIMESTAMP") if dialect == "oracle" else ("TEXT", "DATETIME")
    name = names.get(type) or {"time": time, "number": "DOUBLE"}.get(family(type), text)
    return _spelled(f"CAST(operand AS {name})", dialect)


@cache
def _spelled(sql: str, dialect: str) -> str:
    """`sql` in `dialect`, with `?` for its operand."""
    import sqlglot

    return sqlglot.transpile(sql, write=dialect)[0].replace("operand", "?")
