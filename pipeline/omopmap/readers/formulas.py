"""Text in a CSV file that a spreadsheet would run as a formula. `unguard` undoes `guard`."""

_STARTS = ("=", "+", "-", "@", "\t", "\r")


def guard(text: str) -> str:
    """Put an apostrophe before text that could be taken for a formula."""
    return f"'{text}" if text.lstrip("'").startswith(_STARTS) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and text.lstrip("'").startswith(_STARTS) else text
