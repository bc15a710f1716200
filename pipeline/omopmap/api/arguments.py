"""Checking the API's arguments. A message names a wrong one's type: its content may be private."""

import os
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import TypeVar

from omopmap.errors import OmopmapError
from omopmap.schema.hints import NO_HINTS, Hints

T = TypeVar("T")

MAPPING_FILE = (
    "Give the path of a mapping file. `omopmap.export` or a DataFrame's `to_csv` writes one."
)


def expect(given: object, kind: type[T], name: str, remedy: str) -> T:
    """Return the argument `name`, or raise OmopmapError with `remedy` if it is not a `kind`."""
    if not isinstance(given, kind):
        raise OmopmapError(f"`{name}` cannot be of type {type(given).__name__}. {remedy}")
    return given


def as_text(given: object, name: str) -> str:
    """An argument that must be a string."""
    return expect(given, str, name, "Give a string.")


def as_count(given: object, name: str) -> int:
    """An argument that must be a whole number from 1."""
    if not isinstance(given, Integral) or int(given) < 1:
        raise OmopmapError(f"`{name}` must be a whole number from 1.")
    return int(given)


def as_location(given: object, name: str, remedy: str = "Give a path or a URL.") -> str:
    """A path with `~` expanded, or a URL as it is."""
    text = expect(os.fspath(given) if isinstance(given, os.PathLike) else given, str, name, remedy)
    if "\n" in text:
        raise OmopmapError(f"`{name}` is text of several lines. {remedy}")
    return os.path.expanduser(text)  # noqa: PTH111  `Path` would drop a slash of a URL.


def as_path(given: object, name: str, remedy: str = "Give a path.") -> Path:
    """A path with `~` expanded."""
    return Path(as_location(given, name, remedy))


def optional_path(given: object, name: str, remedy: str = "Give a path.") -> Path | None:
    """As `as_path`, for an argument that may be None."""
    return None if given is None else as_path(given, name, remedy)


def as_cdm(given: object) -> str | None:
    """A CDM's version, which may be typed as a number, or the path of its definition."""
    if given is None:
        return None
    named = str(given) if isinstance(given, float) else given
    return as_location(named, "cdm", "Give 5.4, 5.3, or the path of OHDSI's CSV files.")


def as_hints(given: object, name: str) -> Hints:
    """Hints as users type them: `sheets` may be one name, and `columns` a dict.

    >>> as_hints(Hints(sheets="Fields", columns={"C": "type"}), "hints").columns
    (('C', 'type'),)
    """
    if given is None:
        return NO_HINTS
    hints = expect(given, Hints, name, "Give an `omopmap.Hints`.")
    sheets: object = hints.sheets
    try:
        columns: Mapping[object, object] = dict(hints.columns)
    except (TypeError, ValueError):
        raise OmopmapError(f"`{name}.columns` must be a dict of headers and roles.") from None
    if not isinstance(hints.header_row, Integral | None):
        raise OmopmapError(f"`{name}.header_row` must be a whole number.")
    several = sheets if isinstance(sheets, Iterable) and not isinstance(sheets, str) else [sheets]
    return Hints(
        tuple(as_text(sheet, f"{name}.sheets") for sheet in several),
        None if hints.header_row is None else int(hints.header_row),
        tuple(
            (as_text(k, f"{name}.columns"), as_text(v, f"{name}.columns"))
            for k, v in columns.items()
        ),
        bool(hints.extract),
    )
