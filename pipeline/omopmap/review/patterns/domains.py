"""Tables whose rows go to one event table or another, as the code's vocabulary domain says."""

import re
from collections.abc import Iterable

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
    parts = {_part(cdm.fields[j]) for j in fields if cdm.fields[j].table in DOMAINS}
    return [j for j, f in enumerate(cdm.fields) if f.table in DOMAINS and _part(f) in parts]


def domain_rule(table: str) -> str:
    """The logic that an ETL needs for a pair into `table`; empty for any but an event table."""
    domain = DOMAINS.get(table)
    return f"Only rows whose code is in the {domain} domain." if domain else ""


def _part(field: Field) -> str:
    """The field's name in a stem table: `drug_exposure_start_date` and `procedure_date` agree."""
    own = f"{field.table}|{DOMAINS[field.table].lower()}"
    return re.sub(rf"^(?:{own})_(?:start_)?", "*", field.name)
