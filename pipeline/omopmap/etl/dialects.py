"""Rendering SQL trees in a dialect. sqlglot handles all but our `ETL_` functions."""

import re
from collections.abc import Callable, Iterable
from functools import cache

import sqlglot
from sqlglot import exp

from omopmap.etl.trees import Tree, caster, name
from omopmap.schema.cdm import Field

Locate = Callable[[str, str], str]
"""A function from a compiler schema and a table's name to the SQL that names the table."""

_NUMBER = "^[-+]?([0-9]{1,30}([.][0-9]{0,30})?|[.][0-9]{1,30})([eE][-+]?[0-2]?[0-9])?$"
_MOMENT = (
    "^[1-9][0-9]{3}[-/][0-9]{1,2}[-/][0-9]{1,2}([ T]([01]?[0-9]|2[0-3]):[0-5][0-9]"
    "(:[0-5][0-9]([.][0-9]+)?)? ?(Z|UTC|[-+][0-9]{2}(:?[0-9]{2})?)?)?$"
)
_UP_TO_SECONDS = "^[0-9]+[-/][0-9]+[-/][0-9]+[ T]?[0-9:]*"
_CALENDAR = (
    "^([0-9]{4}-((0?[13578]|1[02])-31|(0?[13-9]|1[0-2])-(29|30)|(0?[1-9]|1[0-2])-"
    "(0?[1-9]|1[0-9]|2[0-8]))|([0-9]{2}(0[48]|[2468][048]|[13579][26])|"
    "([02468][048]|[13579][26])00)-0?2-29)( |$)"
)
_ISO = (
    f"CASE WHEN MATCHES(@1, '{_MOMENT}') "
    f"THEN REPLACE(REPLACE(REGEX_PART(@1, '{_UP_TO_SECONDS}'), '/', '-'), 'T', ' ') "
    "WHEN MATCHES(@1, '^[1-9][0-9]{7}$') THEN DASHED(@1) END"
)
_TYPES = {
    "ETL_INTEGER": {"": "INTEGER", "bigquery": "INT64"},
    "ETL_BIGINT": {"": "BIGINT", "bigquery": "INT64", "oracle": "NUMBER(19)"},
    "ETL_FLOAT": {
        "": "DOUBLE PRECISION",
        "bigquery": "FLOAT64",
        "databricks duckdb mysql": "DOUBLE",
        "tsql": "FLOAT",
    },
    "ETL_DATE": {"": "DATE"},
    "ETL_TIMESTAMP": {
        "": "TIMESTAMP",
        "bigquery mysql": "DATETIME",
        "snowflake": "TIMESTAMP_NTZ",
        "tsql": "DATETIME2",
    },
    "ETL_TEXT": {
        "": "TEXT",
        "bigquery databricks": "STRING",
        "oracle": "VARCHAR2(4000)",
        "redshift": "VARCHAR(MAX)",
        "tsql": "NVARCHAR(MAX)",
    },
}
# Each function's SQL by dialect; "" is the default. `@1` is the first operand.
_FUNCTIONS = {
    "ETL_INTEGER": {"mysql": "CAST(@1 AS SIGNED)"},
    "ETL_BIGINT": {"mysql": "CAST(@1 AS SIGNED)"},
    "ETL_TEXT": {"mysql": "CAST(@1 AS CHAR)"},
    "ETL_DATE": {"oracle": "TRUNC(CAST(@1 AS DATE))"},
    "ETL_DATE_TEXT": {
        "": "ETL_TEXT(@1)",
        "oracle": "TO_CHAR(@1, 'YYYY-MM-DD HH24:MI:SS')",
        "snowflake": "REPLACE(CAST(@1 AS TEXT), ':00.000', ':00')",
        "tsql": "CONVERT(NVARCHAR(40), @1, 120)",
    },
    # pandas keeps whole numbers as floats where some are missing, and 7.0 is no key or code.
    "ETL_SOURCE_TEXT": {
        "": "ETL_TEXT(@1)",
        "duckdb": "CASE WHEN TYPEOF(@1) IN ('DOUBLE', 'FLOAT') "
        "THEN NULLIF(REGEXP_REPLACE(ETL_TEXT(@1), '[.]0$', ''), 'nan') ELSE ETL_TEXT(@1) END",
    },
    "ETL_NUMBER_TEXT": {
        "": "CASE WHEN @1 = FLOOR(@1) AND ABS(@1) < 1e15 THEN ETL_TEXT(ETL_BIGINT(@1)) "
        "ELSE DECIMAL_TEXT(@1) END"
    },
    "DECIMAL_TEXT": {"": "ETL_TEXT(@1)", "tsql": "FORMAT(@1, 'G15', 'en-US')"},
    "ETL_READ_NUMBER": {
        "": f"CASE WHEN MATCHES(@1, '{_NUMBER}') THEN ETL_FLOAT(@1) END",
        "postgres": f"CAST(CASE WHEN MATCHES(@1, '{_NUMBER}') THEN @1 END AS DOUBLE PRECISION)",
        "tsql": "TRY_CAST(NULLIF(@1, '') AS FLOAT)",
    },
    "ETL_READ_TIMESTAMP": {
        "": f"TRY_TIMESTAMP({_ISO})",
        # The first branch only saves time: it takes the two commonest forms.
        "duckdb": "CASE WHEN @1 LIKE '____-__-__' AND @1 >= '1' THEN TRY_CAST(@1 AS TIMESTAMP) "
        "WHEN (@1 LIKE '____-__-__ __:__:__' OR @1 LIKE '____-__-__T__:__:__Z') AND @1 >= '1' "
        f"THEN TRY_CAST(@1 AS TIMESTAMP) ELSE TRY_TIMESTAMP({_ISO}) END",
        "tsql": "CASE WHEN @1 LIKE '[1-9][0-9][0-9][0-9][-/]%' OR LEN(@1) = 8 AND @1 NOT LIKE "
        "'%[^0-9]%' THEN TRY_CAST(REPLACE(LEFT(@1, 19), 'T', ' ') AS DATETIME2) END",
    },
    "TRY_TIMESTAMP": {
        "": "TRY_CAST(@1 AS TIMESTAMP)",
        "bigquery": "COALESCE(SAFE_CAST(@1 AS DATETIME), SAFE_CAST(@1 || ':00' AS DATETIME))",
        "mysql postgres redshift": "ETL_TIMESTAMP("
        f"CASE WHEN MATCHES(@1, '{_CALENDAR}') THEN @1 END)",
        "oracle": "CAST(@1 AS TIMESTAMP DEFAULT NULL ON CONVERSION ERROR, 'YYYY-MM-DD HH24:MI:SS')",
        "snowflake": "TRY_TO_TIMESTAMP_NTZ(@1)",
    },
    "DASHED": {
        "": "CONCAT(SUBSTRING(@1, 1, 4), '-', SUBSTRING(@1, 5, 2), '-', SUBSTRING(@1, 7, 2))",
        "oracle redshift": "LEFT_4(@1) || '-' || MIDDLE_2(@1, 5) || '-' || MIDDLE_2(@1, 7)",
    },
    "LEFT_4": {"": "SUBSTRING(@1, 1, 4)", "oracle": "SUBSTR(@1, 1, 4)"},
    "MIDDLE_2": {"": "SUBSTRING(@1, @2, 2)", "oracle": "SUBSTR(@1, @2, 2)"},
    "MATCHES": {
        "": "REGEXP_LIKE(@1, @2)",
        "bigquery": "REGEXP_CONTAINS(@1, @2)",
        "duckdb": "REGEXP_MATCHES(@1, @2)",
        "postgres redshift": "@1 ~ @2",
    },
    "REGEX_PART": {
        "": "REGEXP_SUBSTR(@1, @2)",
        "databricks duckdb": "REGEXP_EXTRACT(@1, @2, 0)",
        "postgres": "SUBSTRING(@1 FROM @2)",
    },
    "ETL_REWRITE": {
        "": "CASE WHEN MATCHES(@1, @2) THEN REGEXP_REPLACE(@1, @2, @3) END",
        "databricks mysql": "CASE WHEN MATCHES(@1, @2) "
        r"THEN REGEXP_REPLACE(@1, @2, REPLACE(@3, '\\', '$')) END",
    },
    "ETL_SPLIT": {
        "": "SPLIT_PART(@1, @2, @3)",
        "bigquery": "SPLIT(@1, @2)[SAFE_ORDINAL(@3)]",
        "mysql": "SUBSTRING_INDEX(SUBSTRING_INDEX(CONCAT(@1, REPEAT(@2, @3)), @2, @3), @2, -1)",
        "oracle": "REGEXP_SUBSTR(REPLACE(@1, @2, CHR(1)) || CHR(1), "
        "'(.*?)' || CHR(1), 1, @3, 'n', 1)",
        "tsql": "(SELECT value FROM STRING_SPLIT(@1, @2, 1) WHERE ordinal = @3)",
    },
    "ETL_RIGHT": {"": "RIGHT(@1, @2)", "oracle": "SUBSTR(@1, -LEAST(@2, LENGTH(@1)))"},
    "ETL_WHOLE": {
        "": "TRUNC(@1)",
        "databricks": "(SIGN(@1) * FLOOR(ABS(@1)))",
        "mysql": "TRUNCATE(@1, 0)",
        "tsql": "ROUND(@1, 0, 1)",
    },
    "ETL_DAYS": {
        "": "DATEDIFF(DAY, ETL_DATE(@1), ETL_DATE(@2))",
        "bigquery": "DATE_DIFF(ETL_DATE(@2), ETL_DATE(@1), DAY)",
        "databricks mysql": "DATEDIFF(@2, @1)",
        "duckdb oracle postgres": "(ETL_DATE(@2) - ETL_DATE(@1))",
    },
    "ETL_ADD_DAYS": {
        "": "ETL_DATE(DATEADD(DAY, @2, @1))",
        "bigquery mysql": "DATE_ADD(@1, INTERVAL @2 DAY)",
        "databricks": "DATE_ADD(@1, @2)",
        "duckdb oracle postgres": "(@1 + @2)",
    },
    "ETL_ADD_SECONDS": {
        "": "DATEADD(SECOND, ETL_BIGINT(@2), @1)",
        "bigquery": "DATETIME_ADD(@1, INTERVAL ETL_BIGINT(@2) SECOND)",
        "duckdb postgres": "(@1 + ETL_BIGINT(@2) * INTERVAL '1 second')",
        "mysql": "TIMESTAMPADD(SECOND, @2, @1)",
        "oracle": "(@1 + NUMTODSINTERVAL(@2, 'SECOND'))",
        "tsql": "DATEADD(SECOND, ETL_BIGINT(@2) % 86400, DATEADD(DAY, ETL_BIGINT(@2) / 86400, @1))",
    },
    "ETL_ADD_MONTHS": {
        "": "DATEADD(MONTH, ETL_INTEGER(@2), @1)",
        "bigquery": "DATETIME_ADD(@1, INTERVAL ETL_INTEGER(@2) MONTH)",
        "duckdb postgres": "(@1 + ETL_INTEGER(@2) * INTERVAL '1 month')",
        "mysql": "TIMESTAMPADD(MONTH, @2, @1)",
        "oracle": "ADD_MONTHS(@1, @2)",
    },
    "ETL_LONG_AGO": {
        "": "ETL_TIMESTAMP('1000-01-01')",
        "oracle": "TIMESTAMP '1000-01-01 00:00:00'",
    },
    # Ids follow the order of text, which must not depend on a server's language.
    "ETL_BYTE_ORDER": {"": "@1", "postgres": '@1 COLLATE "C"'},
}
_OPERAND = re.compile(r"@([0-9])")
_CALL = re.compile(rf"\b({'|'.join({*_FUNCTIONS, *_TYPES})})\(")


def render(tree: Tree, dialect: str, locate: Locate, *, pretty: bool = False) -> str:
    """The SQL of `tree`.

    >>> from omopmap.etl.trees import sql
    >>> render(sql("SELECT ETL_FLOAT(a) FROM work.t"), "tsql", lambda schema, table: table)
    'SELECT CAST(a AS FLOAT) FROM t'
    """
    root = exp.Paren(this=tree.copy())
    generator = sqlglot.Dialect.get_or_raise(dialect).generator(comments=False)

    def written(text: str) -> Tree:
        # Hide line breaks inside names and strings, so that pretty-printing does not indent them.
        return exp.Var(this=text.replace("\n", generator.SENTINEL_LINE_BREAK) if pretty else text)

    for node in reversed(list(root.bfs())):
        if isinstance(node, exp.Anonymous):
            operands = [
                generator.generate(_bracketed(each), copy=False) for each in node.expressions
            ]
            node.replace(written(_filled(_template(node.name.upper(), dialect), operands)))
        elif isinstance(node, exp.Table) and node.db:
            node.set("this", written(locate(node.db, node.name)))
            node.set("db", None)
        elif isinstance(node, exp.Values) and dialect == "oracle":
            # sqlglot would put AS before its alias, which Oracle does not do for tables.
            alias = node.args["alias"].pop()
            node.replace(exp.Subquery(this=node.copy(), alias=alias))
        elif isinstance(node, exp.Ordered):
            node.set("nulls_first", True)  # The one order that every database can give.
        elif isinstance(node, exp.Identifier) or node.is_string:
            # No database takes a NUL in a statement.
            node.set("this", node.name.replace("\0", ""))
            if dialect == "tsql" and node.is_string and not node.name.isascii():
                node.replace(exp.National(this=node.name))
    return str(root.this.pop().sql(dialect, copy=False, pretty=pretty))


def spelled(text: str, dialect: str) -> str:
    """Write a CDM or internal name for `dialect`, quoted if need be."""
    return name(text).sql(dialect)


def column_type(datatype: str, dialect: str) -> str:
    """A CDM type in a table's definition.

    >>> column_type("varchar(max)", "postgres"), column_type("varchar(50)", "postgres")
    ('TEXT', 'VARCHAR(50)')
    """
    if (length := text_length(datatype)) and dialect not in ("bigquery", "databricks"):
        return {"oracle": f"VARCHAR2({length} CHAR)", "tsql": f"NVARCHAR({length})"}.get(
            dialect, f"VARCHAR({length})"
        )
    return _for(dialect, _TYPES[caster(datatype)])


def text_length(datatype: str) -> int | None:
    """The most characters that a CDM type holds."""
    found = re.fullmatch(r"n?(?:var)?char\(([0-9]+)\)", datatype)
    return int(found[1]) if found else None


def column_list(fields: Iterable[Field], dialect: str) -> str:
    """The bracketed part of CREATE TABLE."""
    lines = (
        f"  {spelled(f.name, dialect)} {column_type(f.type, dialect)}{' NOT NULL' * f.required}"
        for f in fields
    )
    return "(\n" + ",\n".join(lines) + "\n)"


def _bracketed(operand: Tree) -> Tree:
    """Bracket an operator expression, so that a template's own operators cannot split it."""
    return exp.Paren(this=operand) if isinstance(operand, exp.Binary | exp.Unary) else operand


def _for(dialect: str, spellings: dict[str, str]) -> str:
    own = (text for names, text in spellings.items() if dialect in names.split())
    return next(own, spellings.get("", ""))


def _filled(template: str, operands: list[str]) -> str:
    return _OPERAND.sub(lambda found: operands[int(found[1]) - 1], template)


@cache
def _template(function: str, dialect: str) -> str:
    own = _for(dialect, _FUNCTIONS.get(function, {}))
    return _expanded(own or f"CAST(@1 AS {_for(dialect, _TYPES[function])})", dialect)


def _expanded(template: str, dialect: str) -> str:
    """Expand the calls that a template makes to other functions defined here."""
    if not (call := _CALL.search(template)):
        return template
    operands, start, depth = [], call.end(), 0
    for mark in re.compile(r"'[^']*'|[(),]").finditer(template, start):
        if not depth and mark[0] in ",)":
            operands.append(_expanded(template[start : mark.start()].strip(), dialect))
            start = mark.end()
            if mark[0] == ")":
                break
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
    written = _filled(_template(call[1], dialect), operands)
    return template[: call.start()] + written + _expanded(template[start:], dialect)
