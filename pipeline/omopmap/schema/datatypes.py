"""What a column or field holds, however its database spells the type."""

import re
from enum import StrEnum
from functools import cache


class Datatype(StrEnum):
    DATE = "date"
    """A date, a time or both."""
    FLAG = "flag"
    INTEGER = "integer"
    NUMBER = "number"
    TEXT = "text"
    UNKNOWN = ""

    @property
    def numeric(self) -> bool:
        return self in (Datatype.INTEGER, Datatype.NUMBER)


# The first pattern that is found decides.
_PATTERNS = {
    Datatype.DATE: r"date|time",
    Datatype.FLAG: r"bool|^bit|yesno",
    Datatype.INTEGER: r"(?<!po)int(?!erval)|serial|^long$",
    Datatype.NUMBER: r"num(?<!enum)|dec|float|double|real|money",
    Datatype.TEXT: r"char|text|str|clob|enum|uuid|uniqueidentifier",
}


@cache
def classify(name: str) -> Datatype:
    """The datatype of a type's name.

    >>> [classify(name).name for name in ("bigserial", "money", "VARCHAR2(20)", "point")]
    ['INTEGER', 'NUMBER', 'TEXT', 'UNKNOWN']
    """
    found = (datatype for datatype, p in _PATTERNS.items() if re.search(p, name.lower()))
    return next(found, Datatype.UNKNOWN)
