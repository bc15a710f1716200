"""Companion fields, which hold one fact in different forms, and so have one meaning."""

import re

import numpy as np

from omopmap.matching.arrays import Ints, numbered
from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.events import slot_of

_ENTITIES = "person", "provider", "care_site", "location"
"""The tables whose `_source_value` is the source's own key."""
_FORMS = {
    "source concept": "_source_concept_id$",
    "concept": "(_as)?_concept_id$",
    "source value": "_source_value$",
    "datetime": "(?<=date)time$",
}


def _without_form(name: str, table: str) -> str:
    if re.fullmatch("(year|month|day)_of_birth|birth_datetime", name):
        return "birth"
    if table in _ENTITIES and name in (
        "id",
        f"{table}_id",
        f"{table}_source_value",
        "source_value",
    ):
        return table
    return re.sub("|".join(_FORMS.values()), "", re.sub("_time$", "_date", f"_{name}"))


def meaning_of(field: Field) -> str:
    """A name that a field shares only with its companions.

    >>> meaning_of(Field("death", "cause_concept_id", ""))
    'death_cause'
    >>> meaning_of(Field("death", "cause_source_value", ""))
    'death_cause'
    """
    return f"{field.table}{_without_form(field.name, field.table)}"


def meanings(cdm: Cdm) -> Ints:
    """(fields,): a number that companions share."""
    return numbered([meaning_of(field) for field in cdm.fields])


def purposes(cdm: Cdm) -> Ints:
    """(fields,): a number that companions share with their counterparts in other tables."""
    return numbered([_without_form(slot_of(field), field.table) for field in cdm.fields])


def forms(cdm: Cdm) -> Ints:
    """(fields,): the position in `FORMS` of each field's form."""
    patterns = [*_FORMS.values(), "_date$", ""]
    return np.array(
        [next(n for n, p in enumerate(patterns) if re.search(p, f.name)) for f in cdm.fields]
    )


FORMS = (*_FORMS, "date", "other")
