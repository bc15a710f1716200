"""The meanings and forms of the CDM's fields, as arrays for the matcher's features."""

import re

import numpy as np

from omopmap.matching.arrays import Ints, numbered
from omopmap.schema.cdm import Cdm
from omopmap.schema.events import slot_of
from omopmap.schema.meanings import SUFFIXES, meaning_of, without_form

FORMS = (*SUFFIXES, "date", "other")


def meanings(cdm: Cdm) -> Ints:
    """(fields,): a number that companions share."""
    return numbered([meaning_of(field) for field in cdm.fields])


def purposes(cdm: Cdm) -> Ints:
    """(fields,): a number that companions share with their counterparts in other tables."""
    return numbered([without_form(slot_of(field), field.table) for field in cdm.fields])


def forms(cdm: Cdm) -> Ints:
    """(fields,): the position in `FORMS` of each field's form."""
    patterns = [*SUFFIXES.values(), "_date$", ""]
    return np.array(
        [next(n for n, p in enumerate(patterns) if re.search(p, f.name)) for f in cdm.fields]
    )
