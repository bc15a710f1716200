"""Telling a constant that was typed plainly, such as `MA`, from SQL."""

import re
from collections.abc import Container
from itertools import pairwise

from omopmap.schema.names import Key

_TEXT = re.compile(r"'[^']*'")
_NAME = re.compile(r'"([^"]+)"|([^\W\d]\w*)')
_COMPUTED = re.compile(
    r"\w\(|\|\||::|^(null|current_(date|timestamp)|case\s.*\send|(date|timestamp)\s*'')$",
    re.IGNORECASE | re.DOTALL,
)


def is_plain_value(
    expression: str, columns: Container[str], qualified: Container[Key] = ()
) -> bool:
    """Whether `expression` neither computes a value nor names a column.

    `columns` may be named alone, and `qualified` after their table. Both are case-folded.

    >>> [is_plain_value(text, {"kg"}) for text in ("mmol/L", "'kg'", "kg * 2", "upper('a')")]
    [True, True, False, False]
    """
    code = _TEXT.sub("''", expression)
    names = [(quoted or bare).casefold() for quoted, bare in _NAME.findall(code)]
    named = any(name in columns for name in names) or (
        "." in code and any(both in qualified for both in pairwise(names))
    )
    return not (named or _COMPUTED.search(code))
