"""A field's constant: from what a person types to the expression that is saved."""

import re
from contextlib import suppress
from datetime import datetime

from omopmap.schema.cdm import Field
from omopmap.schema.datatypes import Datatype, classify
from omopmap.schema.mapping import sql_text

_QUOTED = re.compile(r"'((?:[^']|'')*+)'|\"([^\"]*)\"")
_NUMBER = re.compile(r"[-+]?[0-9]{1,30}(\.[0-9]{1,30})?")
_LENGTH = re.compile(r"\(([0-9]+)\)")


def is_literal(expression: str) -> bool:
    """Whether `expression` is a number or quoted text.

    >>> [is_literal(text) for text in ("1.5", "'O''Hare'", "Maine")]
    [True, True, False]
    """
    return bool(_NUMBER.fullmatch(expression) or _QUOTED.fullmatch(expression))


def constant_value(expression: str) -> str:
    """The text of a constant, without the quotes that it may stand in."""
    if not (quoted := _QUOTED.fullmatch(expression)):
        return expression
    return quoted[2] if quoted[1] is None else quoted[1].replace("''", "'")


def constant_expression(text: str, field: Field) -> str:
    """The SQL for a constant that was typed plainly or in quotes.

    Raises ValueError, saying what the field takes, where it cannot hold that value.

    >>> print(constant_expression("MA", Field("location", "state", "varchar(2)")))
    'MA'
    """
    value, datatype = constant_value(text.strip()), classify(field.type)
    name = f"{field.table}.{field.name}"
    if datatype is Datatype.INTEGER:
        largest = 2**63 - 1 if field.type == "bigint" else 2**31 - 1
        if not _NUMBER.fullmatch(value) or float(value) % 1 or abs(int(float(value))) > largest:
            raise ValueError(f"{name} takes a whole number of at most {largest:,}.")
        return str(int(value.partition(".")[0]))
    if datatype is Datatype.NUMBER:
        if not _NUMBER.fullmatch(value):
            raise ValueError(f"{name} takes a number, such as 2.5.")
        return value.removeprefix("+")
    if datatype is Datatype.DATE:
        with suppress(ValueError):
            moment = datetime.fromisoformat(value)
            return sql_text(f"{moment:%F}" if field.type == "date" else f"{moment:%F %T}")
        raise ValueError(f"{name} takes a date, such as 2030-12-31.")
    if (length := _LENGTH.search(field.type)) and len(value) > int(length[1]):
        raise ValueError(f"{name} takes at most {length[1]} characters.")
    return sql_text(value)
