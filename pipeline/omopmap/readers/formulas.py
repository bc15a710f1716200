"""Text in a CSV file that a spreadsheet would run as a formula. `unguard` undoes `guard`."""

import re

_STARTS = ("=", "+", "-", "@", "\t", "\r")
_QUOTED = re.compile(r"'(?!')(?:[^']|'')*+'")
"""Text in SQL's quotes, such as the constant `'+ve'`. Its first apostrophe is its own."""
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
    return text[1:] if text.startswith("'") and _needs_guard(text) else text


def _needs_guard(text: str) -> bool:
    return text.lstrip("'").startswith(_STARTS) and not _QUOTED.fullmatch(text)
