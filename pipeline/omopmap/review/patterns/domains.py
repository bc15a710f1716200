"""Tables whose rows go to one event table or another, as the code's vocabulary domain says."""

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


def event_tables(cdm: Cdm) -> list[int]:
    return [t for t, table in enumerate(cdm.tables) if table.name in DOMAINS]


def counterparts(fields: Iterable[int], cdm: Cdm) -> list[int]:
    """The fields, in all the event tables, that play the part of any of `fields`."""
    parts = {part(cdm.fields[j]) for j in fields} - {""}
    return [j for j, field in enumerate(cdm.fields) if part(field) in parts] if parts else []


def domain_rule(table: str) -> str:
    """The logic that an ETL needs for a pair into `table`; empty for any but an event table."""
    domain = DOMAINS.get(table)
    return f"Only rows whose code is in the {domain} domain." if domain else ""


def part(field: Field) -> str:
    """What an event table's field is to the event; empty for a field of any other table.

    `drug_exposure_start_date` and `procedure_date` both give `*date`.
    """
    return _part(field.table, field.name) if field.table in DOMAINS else ""


@cache
def _part(table: str, name: str) -> str:
    return re.sub(rf"^(?:{table}|{DOMAINS[table].lower()})_(?:start_)?", "*", name)
