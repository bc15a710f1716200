"""The six event tables, between which a code's vocabulary domain chooses."""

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


def event_tables(cdm: Cdm) -> list[int]:
    """Their positions in `cdm.tables`."""
    return [t for t, table in enumerate(cdm.tables) if table.name in DOMAINS]


def part(field: Field) -> str:
    """What an event table's field is to the event; empty for a field of any other table.

    >>> part(Field("drug_exposure", "drug_exposure_start_date", "date"))
    '*date'
    >>> part(Field("procedure_occurrence", "procedure_date", "date"))
    '*date'
    """
    return _part(field.table, field.name) if field.table in DOMAINS else ""


def counterparts(fields: Iterable[int], cdm: Cdm) -> list[int]:
    """The fields, in all the event tables, that play the part of any of `fields`."""
    parts = {part(cdm.fields[j]) for j in fields} - {""}
    return [j for j, field in enumerate(cdm.fields) if part(field) in parts] if parts else []


@cache
def _part(table: str, name: str) -> str:
    return re.sub(rf"^(?:{table}|{DOMAINS[table].lower()})_(?:start_)?", "*", name)
