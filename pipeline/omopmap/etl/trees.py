"""Building sqlglot trees from our own templates. Users' text enters only as a literal or a name.

A function whose name starts with `ETL_` is one that databases spell differently, and is defined
in `dialects.py`.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import sqlglot
from sqlglot import exp

Tree = exp.Expr
_OPERATORS = (exp.Binary, exp.Unary, exp.Predicate)
_TYPES = {
    "integer": "ETL_INTEGER",
    "bigint": "ETL_BIGINT",
    "float": "ETL_FLOAT",
    "date": "ETL_DATE",
}


def sql(template: str, **parts: Tree | str | int | None) -> Any:
    """The tree of `template`, with each `:name` replaced. A string becomes a literal.

    >>> sql(":a * 2", a=sql("1 + :b", b="x")).sql()
    "(1 + 'x') * 2"
    """
    tree = _parsed(template).copy()
    for hole in list(tree.find_all(exp.Placeholder)):
        part = literal(parts[hole.name]).copy()
        nested = isinstance(hole.parent, _OPERATORS) and not isinstance(hole.parent, exp.Paren)
        hole.replace(_bracketed(part) if nested else part)
    return tree


def literal(value: Tree | str | int | None) -> Tree:
    """A Python value as a tree; a tree as it is."""
    if isinstance(value, str):
        return exp.Literal.string(value)
    if isinstance(value, int):
        return exp.Literal.number(value)
    return exp.Null() if value is None else value


def name(text: str) -> exp.Identifier:
    """Make an identifier for a CDM or internal name, quoted only if need be."""
    # OHDSI's own DDL quotes `offset`, in lower case, on every database.
    plain = re.fullmatch(r"[a-z][a-z0-9_]*", text) and text not in _keywords()
    return exp.Identifier(this=text, quoted=not plain)


def column(text: str, table: str = "") -> exp.Column:
    """Make a reference to a CDM or internal column."""
    return exp.Column(this=name(text), table=name(table) if table else None)


def relation(schema: str, text: str, alias: str = "") -> exp.Table:
    """A table of one of the compiler's schemas."""
    own = exp.TableAlias(this=name(alias)) if alias else None
    return exp.Table(this=name(text), db=name(schema), alias=own)


def nested(query: exp.Query, alias: str) -> exp.Subquery:
    """Wrap a query as a subquery with an alias."""
    return exp.Subquery(this=query, alias=exp.TableAlias(this=name(alias)))


def select(
    values: Mapping[str, Tree],
    source: Tree | None = None,
    joins: Iterable[exp.Join] = (),
    where: Tree | None = None,
    *,
    keep: str = "",
) -> exp.Select:
    """A SELECT of named values, after all the columns of the table whose alias is `keep`."""
    kept = [exp.Column(this=exp.Star(), table=name(keep))] if keep else []
    named = [
        value
        if isinstance(value, exp.Column) and value.name == alias
        else exp.Alias(this=value, alias=name(alias))
        for alias, value in values.items()
    ]
    return exp.Select(
        expressions=[*kept, *named],
        from_=source and exp.From(this=source),
        joins=list(joins) or None,
        where=where and exp.Where(this=where),
    )


def left_join(table: Tree, *conditions: Tree) -> exp.Join:
    """A LEFT JOIN on all of `conditions`."""
    return exp.Join(this=table, side="LEFT", on=all_of(conditions))


def all_of(conditions: Iterable[Tree]) -> Tree:
    """Join conditions with AND. With none, the result is true."""
    return _chain(exp.And, list(conditions) or [sql("1 = 1")])


def any_of(conditions: Iterable[Tree]) -> Tree:
    """Join conditions with OR. With none, the result is false."""
    return _chain(exp.Or, list(conditions) or [sql("1 = 0")])


def concatenated(texts: Iterable[Tree]) -> Tree:
    """Concatenate texts. The result is NULL if any of them is."""
    return _chain(exp.DPipe, list(texts) or [literal("")])


def total(numbers: Iterable[Tree]) -> Tree:
    """Add the numbers up. With none, the result is 0."""
    return _chain(exp.Add, list(numbers) or [literal(0)])


def case(
    branches: Iterable[tuple[Tree, Tree | str | int | None]], other: Tree | None = None
) -> Tree:
    """Build a CASE: the value of the first condition that holds, or else `other`."""
    ifs = [exp.If(this=condition, true=literal(value)) for condition, value in branches]
    return exp.Case(ifs=ifs, default=other) if ifs else literal(other)


def first(*values: Tree) -> Tree:
    """Build a COALESCE: the first of `values` that is not NULL."""
    return exp.Coalesce(this=values[0], expressions=list(values[1:])) if values[1:] else values[0]


def among(value: Tree, choices: Iterable[str | int]) -> Tree:
    """Build `value IN (choices)`."""
    return exp.In(this=value, expressions=[literal(choice) for choice in choices])


def union(queries: Sequence[exp.Query]) -> exp.Query:
    """UNION ALL. Long lists are nested, since databases limit how deep a query may be."""
    if len(queries) > 50:
        parts = (union(queries[n : n + 50]) for n in range(0, len(queries), 50))
        return union([select({}, nested(part, "u"), keep="u") for part in parts])
    whole = queries[0]
    for query in queries[1:]:
        whole = exp.Union(this=whole, expression=query, distinct=False)
    return whole


def row_number(partition: Iterable[Tree], order: Iterable[Tree]) -> Tree:
    """Build `ROW_NUMBER() OVER (PARTITION BY partition ORDER BY order)`."""
    ordered = exp.Order(expressions=[exp.Ordered(this=each) for each in order])
    return exp.Window(
        this=exp.RowNumber(), partition_by=list(partition), order=ordered, over="OVER"
    )


def caster(datatype: str) -> str:
    """The name of our function that casts to a CDM type. Text gets no length."""
    if re.search("time", datatype):
        return "ETL_TIMESTAMP"
    return _TYPES.get(datatype, "ETL_FLOAT" if re.search("num|dec|real", datatype) else "ETL_TEXT")


def cast(value: Tree | str | int | None, datatype: str) -> Tree:
    """Cast a value to a CDM type. It must already be known to fit."""
    return exp.Anonymous(this=caster(datatype), expressions=[literal(value)])


def _chain(operator: type[Tree], parts: list[Tree]) -> Tree:
    if len(parts) < 2:
        return parts[0]
    half = (len(parts) + 1) // 2
    sides = (_chain(operator, each) for each in (parts[:half], parts[half:]))
    bare = (operator,) if operator is exp.DPipe else (operator, exp.Predicate)
    left, right = (side if isinstance(side, bare) else _bracketed(side) for side in sides)
    return operator(this=left, expression=right)


def _bracketed(tree: Tree) -> Tree:
    bare = isinstance(tree, exp.Paren) or not isinstance(tree, _OPERATORS)
    return tree if bare else exp.Paren(this=tree)


@cache
def _parsed(template: str) -> Any:
    return sqlglot.parse_one(template, read="redshift")


@cache
def _keywords() -> frozenset[str]:
    return frozenset(word.lower() for word in sqlglot.Tokenizer.KEYWORDS)
