"""Meanings: what a column can be to the CDM, such as "the event's code", and the fields of each.

The fields of one meaning are companions: they hold one fact in different forms.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, lru_cache
from typing import Generic, TypeVar

from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.decision import Target
from omopmap.schema.events import DOMAINS, slot_of
from omopmap.schema.mapping import Pair

Arrow = TypeVar("Arrow", Pair, Target)

SUFFIXES = {
    "source concept": "_source_concept_id$",
    "concept": "(_as)?_concept_id$",
    "source value": "_source_value$",
    "datetime": "(?<=date)time$",
}
"""The endings that tell companions apart."""
_ENTITIES = "person", "provider", "care_site", "location"
"""The tables whose `_source_value` is the source's own key."""
_LINKS = {
    "person": "the person",
    "visit_occurrence": "the visit",
    "visit_detail": "the visit detail",
    "provider": "the provider",
    "care_site": "the care site",
    "location": "the location",
}
"""The tables that many others refer to. The key of each is one meaning, wherever it stands."""
_NOUNS = {table: domain.lower() for table, domain in DOMAINS.items()} | {
    "": "event",
    "visit_occurrence": "visit",
    "payer_plan_period": "insurance",
    "note_nlp": "NLP term",
}
_WORDS = {
    "": "code",
    "birth": "date of birth",
    "end_date": "end",
    "id": "own id",
    "type": "type of record",
    "value": "coded result",
    "value_as_number": "numeric result",
    "value_as_string": "text result",
    "range_low": "lower limit",
    "range_high": "upper limit",
    "sig": "directions",
    "admitted_from": "place of origin",
    "admitting": "place of origin",
    "discharged_to": "destination",
    "discharge_to": "destination",
}
_KEEP_PREFIX = {
    ("dose_era", "dose_value"),
    ("note_nlp", "note_id"),
    ("payer_plan_period", "payer_concept_id"),
    ("source_to_concept_map", "source_code"),
    ("source_to_concept_map", "source_concept_id"),
}
"""The fields that start like their table's name by chance."""


class FieldForm(StrEnum):
    """The form in which a field holds its meaning, in the order that companions are listed."""

    ID = "id"
    CONCEPT = "concept"
    SOURCE_VALUE = "source value"
    SOURCE_CONCEPT = "source concept"
    YEAR = "year"
    MONTH = "month"
    DAY = "day"
    DATE = "date"
    DATETIME = "datetime"
    TIME = "time"
    PLAIN = "value"


@dataclass(frozen=True, slots=True, eq=False)
class Meaning:
    """One thing that a column can be to the CDM."""

    position: int
    """Its place in `Meanings.all`."""
    table: str
    """Its CDM table. Empty for a link, and for the event whose table goes by the code's domain."""
    purpose: str
    """What it shares with its counterparts in other tables, such as "date"."""
    label: str
    """Its name for people, such as "the event's code"."""
    fields: tuple[int, ...]
    """The positions of all its fields, table by table and in the order of their forms."""
    link: bool = False
    """Whether it is the key of a person, visit, provider or place, in any table that has it."""


@dataclass(frozen=True, slots=True)
class Folded(Generic[Arrow]):
    """A column's pairs or targets that have one meaning and one group."""

    meaning: Meaning | None
    """None for "maps to nothing", or a field that the CDM lacks."""
    arrows: tuple[Arrow, ...]

    @property
    def group(self) -> str:
        return self.arrows[0].group


@dataclass(frozen=True, eq=False)
class Meanings:
    """The meanings of a CDM."""

    cdm: Cdm
    all: tuple[Meaning, ...]
    _plain: dict[int, Meaning]
    _by_domain: dict[int, Meaning]

    def of(self, field: int, by_domain: bool = False) -> Meaning:
        """A field's meaning. By domain, it spans every event table that has a counterpart."""
        return (self._by_domain if by_domain else self._plain)[field]

    def listed(self, by_domain: bool = False) -> list[Meaning]:
        """The meanings that an answer can have, in the CDM's order. Each field is in one."""
        return list(dict.fromkeys(self.of(j, by_domain) for j in range(len(self.cdm.fields))))

    def fold(self, arrows: Iterable[Arrow], by_domain: bool = False) -> list[Folded[Arrow]]:
        """Gather one column's pairs or targets into meanings, in the order that they first occur.

        They go by domain if `by_domain` is set, or if a pair says so.
        """
        found: dict[tuple[Meaning | None, object], list[tuple[int, Arrow]]] = defaultdict(list)
        for arrow in arrows:
            name = arrow.target if isinstance(arrow, Pair) else arrow.key
            if (j := self.cdm.index.get(name)) is None:
                found[None, name].append((0, arrow))
            else:
                meaning = self.of(j, by_domain or (isinstance(arrow, Pair) and arrow.by_domain))
                found[meaning, arrow.group].append((meaning.fields.index(j), arrow))
        return [
            Folded(meaning, tuple(arrow for _, arrow in sorted(own, key=lambda each: each[0])))
            for (meaning, _), own in found.items()
        ]


@lru_cache(maxsize=8)
def meanings_of(cdm: Cdm) -> Meanings:
    """The meanings of a CDM.

    >>> from omopmap.schema.catalogue import load_cdm
    >>> cdm = load_cdm()
    >>> field = cdm.index["drug_exposure", "drug_source_value"]
    >>> for by_domain in (False, True):
    ...     meaning = meanings_of(cdm).of(field, by_domain)
    ...     print(meaning.label, len(meaning.fields))
    the drug's code 3
    the event's code 18
    """
    forms, companions, events = list(FieldForm), defaultdict(list), defaultdict(list)
    order = [(cdm.table_of[j], forms.index(form_of(f)), j) for j, f in enumerate(cdm.fields)]
    for *_, j in sorted(order):
        field = cdm.fields[j]
        companions[_linked(field) or meaning_of(field)].append(j)
        if field.table in DOMAINS and not _linked(field):
            events[_purpose(field)].append(j)
    shared = [own for own in events.values() if len({cdm.table_of[j] for j in own}) > 1]
    found = [_meaning(cdm, n, own) for n, own in enumerate([*companions.values(), *shared])]
    plain = {j: meaning for meaning in found[: len(companions)] for j in meaning.fields}
    by_domain = {j: meaning for meaning in found for j in meaning.fields}
    return Meanings(cdm, tuple(found), plain, by_domain)


@cache
def form_of(field: Field) -> FieldForm:
    """The form in which a field holds its meaning.

    >>> form_of(Field("person", "gender_source_value", "")).name
    'SOURCE_VALUE'
    """
    patterns = SUFFIXES | {part: f"_{part}_of_birth$" for part in ("year", "month", "day")}
    patterns |= {"date": "_date$", "time": "_time$", "id": "_id$", "value": ""}
    return FieldForm(next(form for form, p in patterns.items() if re.search(p, f"_{field.name}")))


def without_form(name: str, table: str) -> str:
    """A field's name without the part that tells it from its companions."""
    if re.fullmatch("(year|month|day)_of_birth|birth_datetime", name):
        return "birth"
    if table in _ENTITIES and name in (
        "id",
        f"{table}_id",
        f"{table}_source_value",
        "source_value",
    ):
        return table
    return re.sub("|".join(SUFFIXES.values()), "", re.sub("_time$", "_date", f"_{name}"))


def meaning_of(field: Field) -> str:
    """A name that a field shares only with its companions in its own table.

    >>> meaning_of(Field("death", "cause_concept_id", ""))
    'death_cause'
    >>> meaning_of(Field("death", "cause_source_value", ""))
    'death_cause'
    """
    return f"{field.table}{without_form(field.name, field.table)}"


def _linked(field: Field) -> str:
    """The table of `_LINKS` whose key the field holds; or ""."""
    stem = without_form(field.name, field.table).removeprefix("_").removesuffix("_id")
    return stem if stem in _LINKS and (stem in _ENTITIES or field.name == f"{stem}_id") else ""


def _purpose(field: Field) -> str:
    name = field.name if field.key in _KEEP_PREFIX else slot_of(field)
    purpose = _linked(field) or without_form(name, field.table).removeprefix("_")
    return purpose or ("kind" if field.table.startswith("visit") else "")


def _meaning(cdm: Cdm, position: int, fields: list[int]) -> Meaning:
    first = cdm.fields[fields[0]]
    purpose = _purpose(first)
    if _linked(first):
        return Meaning(position, "", purpose, _LINKS[purpose], tuple(fields), link=True)
    table = first.table if first.table == cdm.fields[fields[-1]].table else ""
    words = _WORDS.get(purpose, purpose.replace("_", " "))
    if purpose == "date" and "start" in first.name:
        words = "start"
    label = f"the {_NOUNS.get(table, table.replace('_', ' '))}'s {words}"
    return Meaning(position, table, purpose, label, tuple(fields))
