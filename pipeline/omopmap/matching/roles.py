"""The role of a CDM field, such as "person key" or "start time", whichever table it is in."""

import re
from functools import cache

from omopmap.schema.cdm import Field

# The first pattern found in `table.field` gives the role.
_PATTERNS = {
    "person key": r"\.person_(id|source_value)$",
    "visit key": r"\.visit_(occurrence|detail)_id$",
    "provider key": r"\.provider_(id|source_value)$",
    "care site key": r"\.care_site_(id|source_value)$",
    "birth date": r"birth",
    "demographic": r"\.(gender|race|ethnicity)_",
    "address": r"^location\.|\.location_id$",
    "end time": r"end_date",
    "start time": r"_date(time)?$|_time$",
    "record type": r"type_concept_id$|status",
    "unit": r"unit_",
    "reference range": r"\.range_",
    "result": r"\.value_|\.operator_",
    "quantity": r"quantity|days_supply|refills",
    "amount of money": r"^cost\.(total|paid|amount|cost$)",
    "admission or discharge": r"admit|discharge",
    "qualifier": r"route|modifier|qualifier|anatomic|specialty|place_of_service|stop_reason",
    "code": r"concept_id|source_value$|_code$",
    "row key": r"_id$",
    "text": r"_name$|text|title|sig$|description",
    "other detail": r"",
}
ROLES = tuple(_PATTERNS)


@cache
def role_of(field: Field) -> int:
    """The position of the field's role in `ROLES`."""
    name = f"{field.table}.{field.name}"
    return next(r for r, pattern in enumerate(_PATTERNS.values()) if re.search(pattern, name))
