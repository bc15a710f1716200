"""Keeping passwords out of messages."""

import os
import re
import sys

HIDDEN = "<hidden>"
_SECRET = re.compile(
    r"""
    # password=..., in a DSN, an ODBC string or a URL's query
    (?:pass(?:word|wd|phrase)?|pwd|secret|token|(?:api|access|account|private)_?key|\bsig)
        (?:\s*=|%3D|["']\s*:|:(?=\S))\s*(?:'[^']*'|"[^"]*"|\{.*\})?\S*
    # user:password@, where the password may hold a space or an @ if a scheme comes first
    | (?<=/)[^\s/:]*:(?![\s\\]).{0,500}@ | (?<![^\s'"=])[^\s/:'"=]*:(?![\\/])\S{0,500}@
    # Oracle's user/password@
    | (?<![^\s'"])\w+/[^\s/]+@
    # a URL that lost its @: after the colon comes something other than a port
    | (?:(?<=://)|(?<=:/))[^\s/:\[]*:(?!\d*(?:[/?;,.'")\s]|$))\S+
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CONNECTION = re.compile(
    r"^\W*[\w+]+\s*(:\s*/|//)|jdbc:|\b(host|server|dsn|driver|user|uid|dbname)\s*=|:.*@",
    re.IGNORECASE,
)
_SEPARATORS = r"(?:\\[nrt]|\W)"


def holds_secret(text: str) -> bool:
    """Whether typed text has a password or a token in it, and is not the name of a file."""
    return _SECRET.search(text) is not None and not os.path.lexists(text)


def may_hold_secret(text: str) -> bool:
    """Whether typed text is like a connection string, however malformed, and names no file."""
    return holds_secret(text) or (
        _CONNECTION.search(text) is not None and not os.path.lexists(text)
    )


def redact(message: str) -> str:
    """Hide the command's arguments that may hold a secret, and whatever else looks like one.

    >>> redact("Cannot open postgresql://ann:s3cret@db/clinic")
    'Cannot open postgresql://<hidden>db/clinic'
    """
    return _SECRET.sub(HIDDEN, hide_arguments(message))


def hide_arguments(text: str) -> str:
    """Hide the command's arguments that may hold a secret.

    Case and punctuation are ignored, since `Path` and `repr` change them.
    """
    for argument in sys.argv[1:]:
        value = re.sub(r"^--[\w-]+=", "", argument)
        if may_hold_secret(value) and (words := re.findall(r"\w+", value)):
            pattern = f"{_SEPARATORS}+".join(words) + r"[^\w\s'\".,:]*"
            text = re.sub(pattern, HIDDEN, text, flags=re.IGNORECASE)
    return text
