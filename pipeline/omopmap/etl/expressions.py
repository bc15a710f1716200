"""Checking an expression, a filter or a join as it is entered."""

from collections.abc import Sequence

from omopmap.etl.joins import join_lines, parse_joins
from omopmap.etl.relations import Relations, RuleError
from omopmap.schema.dictionary import Dictionary

__all__ = ["RuleError", "check_expression", "check_join"]


def check_expression(
    text: str,
    dictionary: Dictionary,
    table: str,
    joined: Sequence[str] = (),
    *,
    condition: bool = False,
) -> None:
    """Raise RuleError unless `text` is one scalar expression over the columns of these tables.

    With `condition`, it must also be true or false, as a filter is.

    >>> from omopmap.schema.dictionary import Column, Table
    >>> dictionary = Dictionary((Table("orders", (Column("orders", "voided"),)),))
    >>> check_expression("voided = 0", dictionary, "orders")
    >>> check_expression("void = 0", dictionary, "orders")
    Traceback (most recent call last):
    omopmap.etl.relations.RuleError: orders has no column void. Did you mean voided?
    """
    from omopmap.etl.translation import columns_of

    relations = Relations(dictionary)
    scope = [relations.table(name).name for name in (table, *joined)]
    columns_of(text, relations, scope, condition=condition)


def check_join(text: str, dictionary: Dictionary, table: str) -> list[str]:
    """The tables that `text` joins to `table`; none for the word `none`. Raises RuleError.

    >>> from omopmap.schema.dictionary import Column, Table
    >>> tables = (Table(name, (Column(name, "id"),)) for name in ("orders", "drug_order"))
    >>> check_join("drug_order.id = orders.id", Dictionary(tuple(tables)), "orders")
    ['drug_order']
    """
    relations = Relations(dictionary)
    joins = parse_joins(join_lines(text), relations, relations.table(table).name)
    return [join.table for join in joins]
