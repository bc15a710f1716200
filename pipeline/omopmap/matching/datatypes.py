"""The broad kind of a database's own type name."""

import re
from functools import cache

# The first pattern found gives the kind.
_PATTERNS = {
    "date": r"date|time",
    "flag": r"bool|^bit|yesno",
    "integer": r"int(?!erval)|serial|^long$",
    "number": r"num|dec|float|double|real|money",
    "text": r"char|text|str|clob",
}
KINDS = ("", *_PATTERNS)


@cache
def kind_of(datatype: str) -> str:
    """One of `KINDS`; empty where the type is missing or unfamiliar."""
    return next((k for k, pattern in _PATTERNS.items() if re.search(pattern, datatype.lower())), "")
