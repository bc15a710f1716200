"""Records as JSON, and back. Each is stored with its format, and is upgraded as it is read.

To change what a stored record means, raise `FORMAT` and add a step to `upgrades.STEPS`. A new
attribute with a default needs neither.
"""

import json
from functools import cache
from typing import Any, TypeVar, cast

from omopmap.errors import OmopmapError
from omopmap.schema.release import FORMAT
from omopmap.store.upgrades import STEPS

T = TypeVar("T")

_CURRENT = f'{{"format":{FORMAT},"record":'


def dump(record: object, kind: Any = None) -> str:
    """The record as it is stored. Give `kind` for a container, such as a dict of records."""
    return f"{_CURRENT}{to_json(record, kind)}}}"


def load(kind: type[T], text: str) -> T:
    """A stored record, upgraded to today's format.

    >>> from omopmap.schema.dictionary import Column
    >>> load(Column, dump(Column("patient", "dob"))).name
    'dob'
    """
    if text.startswith(_CURRENT):
        return from_json(kind, text[len(_CURRENT) : -1])
    format, content = _opened(text)
    for step in STEPS[format - 1 :]:
        content = step(kind, content)
    return _validated(kind, content)


def load_as_stored(kind: type[T], text: str) -> T:
    """The record without any upgrade, for checking the hash that it was stored with."""
    return _validated(kind, _opened(text)[1])


def to_json(record: object, kind: Any = None, *, indent: int | None = None) -> str:
    """Serialise a record without its format number, for a file that people read."""
    return str(_adapter(cast(Any, kind or type(record))).dump_json(record, indent=indent).decode())


def from_json(kind: type[T], text: str) -> T:
    """The reverse of `to_json`."""
    record: T = _adapter(cast(Any, kind)).validate_json(text)
    return record


def _opened(text: str) -> tuple[int, Any]:
    """Return a stored record's format number and content. Format 1 stored only the content."""
    stored = json.loads(text)
    if not isinstance(stored, dict) or stored.keys() != {"format", "record"}:
        return 1, stored
    if stored["format"] > FORMAT:
        raise OmopmapError("A later omopmap wrote to this workspace. Upgrade omopmap to open it.")
    return stored["format"], stored["record"]


def _validated(kind: type[T], content: Any) -> T:
    record: T = _adapter(cast(Any, kind)).validate_python(content)
    return record


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
