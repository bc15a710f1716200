"""The steps that bring a stored record from each format to the next. They work on its JSON."""

from collections.abc import Callable
from typing import Any

from omopmap.schema.decision import Decision
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.format1 import typed_logic
from omopmap.schema.release import Draft, Release


def _to_format_2(kind: object, record: Any) -> Any:
    """Move constants, the domain rule and derived values out of `logic`, into their own fields."""
    if kind is Dictionary:
        return {"tables": record}
    if kind is Decision:
        for target in record["targets"]:
            target |= typed_logic(target["logic"], target["kind"], record["name"], target["table"])
            record["by_domain"] |= target.pop("by_domain")
    elif kind in (Draft, Release):
        for pair in record["pairs"]:
            about = pair["kind"], pair["source_column"], pair["target_table"]
            pair |= typed_logic(pair["logic"], *about)
    return record


STEPS: list[Callable[[object, Any], Any]] = [_to_format_2]
"""The upgrade from each format to the next, from format 1. Each takes a record's class and JSON."""
