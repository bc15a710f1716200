"""Text in a CSV file that a spreadsheet would run as a formula. `unguard` undoes `guard`."""

import re

_STARTS = ("=", "+", "-", "@", "\t", "\r")
_QUOTED = re.compile(r"'(?!')(?:[^']|'')*+'")
"""Text in SQL's quotes, such as the constant `'+ve'`. Its first apostrophe is its own."""
_CLOSED = re.compile(r"""(?:--.*|/\*(?s:.*?)\*/|'[^']*'|"[^"]*"|[^'])*+""")
"""SQL in which every quoted text is closed."""
_INVISIBLE = "\u2060"


def guard(text: str) -> str:
    """Put an apostrophe before text that could be taken for a formula.

    Where that would look like quoted text, the mark is an invisible one, which reading drops.
    """
    if not _needs_guard(text):
        return text
    if not _QUOTED.fullmatch(f"'{text}"):
        return f"'{text}"
    return _INVISIBLE + text


def unguard(text: str) -> str:
    """Take off the apostrophe that `guard` added.

    >>> unguard(guard("=1+1"))
    '=1+1'
    """
    return text[1:] if text.startswith("'") and _needs_guard(text) else text


def requote(sql: str) -> str:
    """Restore the opening quote that `unguard` took from hand-written SQL, if it took one.

    >>> print(requote(unguard("'-' || code")))
    '-' || code
    """
    lost = sql.startswith(_STARTS) and not _CLOSED.fullmatch(sql) and _CLOSED.fullmatch(f"'{sql}")
    return f"'{sql}" if lost else sql


def _needs_guard(text: str) -> bool:
    return text.lstrip("'").startswith(_STARTS) and not _QUOTED.fullmatch(text)
