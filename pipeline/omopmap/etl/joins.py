"""Reading the `join` that a steward states: a line of equalities for each joined table."""

import re
from collections.abc import Iterable, Iterator

from omopmap.etl.relations import Join, Relations, RuleError, quoted
from omopmap.schema.dictionary import Column

OWN_ROWS = "none"
"""The `join` by which a steward confirms that a table makes its own rows, and is not joined."""

_NAME = r'"(?:[^"]|"")++"|[^\W\d][\w$#]*+'
_VALUE = r"'(?:[^']|'')*+'|-?[0-9]++(?:\.[0-9]++)?|true\b|false\b"
_SIDE = rf"{_VALUE}|(?:{_NAME})(?:\.(?:{_NAME}))*+"
_EQUALITY = re.compile(rf"\s*({_SIDE})\s*=\s*({_SIDE})\s*(?:\band\b(?=.)|$)", re.IGNORECASE)
_FORM = "Write a line for each table, such as drug_order.order_id = orders.order_id."

_Equality = tuple[Column, Column | str]


def join_lines(text: str) -> list[str]:
    """The lines of a `join`, with `none` in lower case."""
    lines = filter(None, map(str.strip, text.splitlines()))
    return [OWN_ROWS if line.lower() == OWN_ROWS else line for line in lines]


def parse_joins(lines: Iterable[str], relations: Relations, table: str) -> list[Join]:
    """The joins to `table`, each after those that it depends on. Raises RuleError."""
    distinct = dict.fromkeys(line for line in lines if line != OWN_ROWS)
    waiting = [list(_equalities(line, relations, table)) for line in distinct]
    joins: dict[str, Join] = {}
    while waiting:
        known = {table, *joins}
        line = min(waiting, key=lambda line: len(_tables(line) - known))
        waiting.remove(line)
        if len(_tables(line) - known) > 1 or len(_tables(line)) < 2:
            raise RuleError(f"Each line must tie one more table to {table}. {_FORM}")
        # A further line about a table that is already joined adds to its condition.
        name = (
            next(iter(_tables(line) - known), None) or [n for n in joins if n in _tables(line)][-1]
        )
        joins[name] = _extended(joins.get(name, Join(name, ())), line)
    return list(joins.values())


def _extended(join: Join, line: list[_Equality]) -> Join:
    on, conditions = list(join.on), list(join.conditions)
    for left, right in line:
        if isinstance(right, str) and left.table == join.table:
            conditions.append(f"{quoted(left.name)} = {right}")
        elif isinstance(right, Column) and (left.table == join.table) != (
            right.table == join.table
        ):
            on.append((left, right) if left.table == join.table else (right, left))
        else:
            raise RuleError(
                f"Each equality must compare a column of {join.table} with a value, or with a "
                "column of another table. Put other conditions in the filter."
            )
    return Join(join.table, tuple(dict.fromkeys(on)), tuple(conditions))


def _tables(line: list[_Equality]) -> set[str]:
    return {side.table for sides in line for side in sides if isinstance(side, Column)}


def _equalities(line: str, relations: Relations, table: str) -> Iterator[_Equality]:
    position = 0
    while position < len(line):
        if not (found := _EQUALITY.match(line, position)):
            raise RuleError(f"A join holds only equalities, with AND between them. {_FORM}")
        position = found.end()
        left, right = (_side(text, relations, table) for text in found.groups())
        if isinstance(left, Column):
            yield left, right
        elif isinstance(right, Column):
            yield right, left
        else:
            raise RuleError(f"An equality names no column. {_FORM}")


def _side(text: str, relations: Relations, table: str) -> Column | str:
    if re.fullmatch(_VALUE, text, re.IGNORECASE):
        return text
    *path, name = (
        part[1:-1].replace('""', '"') if part.startswith('"') else part
        for part in re.findall(_NAME, text)
    )
    return relations.resolve("", name, [relations.table(".".join(path) or table).name])
