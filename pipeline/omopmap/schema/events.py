"""The six event tables that a code's domain chooses between, and their equivalent fields."""

import re
from collections.abc import Iterable
from functools import cache

from omopmap.schema.cdm import Cdm, Field

DOMAINS = {
    "condition_occurrence": "Condition",
    "drug_exposure": "Drug",
    "procedure_occurrence": "Procedure",
    "device_exposure": "Device",
    "measurement": "Measurement",
    "observation": "Observation",
}
"""Each event table's domain."""
_SHARED_KEY = re.compile(
    r"(person|provider|care_site)_(id|source_value)|visit_(occurrence|detail)_id"
)


def event_tables(cdm: Cdm) -> list[int]:
    """The positions of the event tables in `cdm.tables`."""
    return [t for t, table in enumerate(cdm.tables) if table.name in DOMAINS]


@cache
def slot_of(field: Field) -> str:
    """Return a field's slot: its name without its table's prefix.

    Fields with the same slot, called counterparts, have the same purpose in different tables. A key
    that many tables carry, such as `person_id`, keeps its name.

    >>> slot_of(Field("drug_exposure", "drug_exposure_start_date", "date"))
    'date'
    >>> slot_of(Field("procedure_occurrence", "procedure_date", "date"))
    'date'
    """
    if _SHARED_KEY.fullmatch(field.name):
        return field.name
    prefixes = map(re.escape, (field.table, field.table.partition("_")[0]))
    return re.sub(f"^({'|'.join(prefixes)})_(start_)?", "", field.name)


def part(field: Field) -> str:
    """The slot of an event table's field; empty for a field of any other table."""
    return slot_of(field) if field.table in DOMAINS else ""


def counterparts(fields: Iterable[int], cdm: Cdm) -> list[int]:
    """The fields, in all the event tables, that are counterparts of any of `fields`."""
    parts = {part(cdm.fields[j]) for j in fields} - {""}
    return [j for j, field in enumerate(cdm.fields) if part(field) in parts] if parts else []
