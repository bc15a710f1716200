"""Records as JSON, and back."""

from functools import cache
from typing import Any, TypeVar, cast

T = TypeVar("T")


def dump(record: object, kind: Any = None, *, indent: int | None = None) -> str:
    """`kind` is for a container, whose class does not say what it holds."""
    return str(_adapter(cast(Any, kind or type(record))).dump_json(record, indent=indent).decode())


def load(kind: type[T], text: str) -> T:
    record: T = _adapter(cast(Any, kind)).validate_json(text)
    return record


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
