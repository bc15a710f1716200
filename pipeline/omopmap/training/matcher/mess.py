"""Adding the mess of real dictionaries: audit columns, plumbing tables and wide forms."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from omopmap.schema.datatypes import Datatype
from omopmap.schema.dictionary import Column
from omopmap.schema.names import Key
from omopmap.training.matcher.examples import LabelledColumn, LabelledTable

_EVENTS = {
    "measurement": ("measurement", "measurement_date", ["value_as_number"]),
    "condition": ("condition_occurrence", "condition_start_date", []),
    "drug": ("drug_exposure", "drug_exposure_start_date", []),
    "procedure": ("procedure_occurrence", "procedure_date", []),
    "observation": ("observation", "observation_date", ["value_as_concept_id"]),
}
"""For each kind of item on a form: its CDM table, that table's date, and its value's field."""
_QUESTIONS = (
    "{}",
    "{}",
    "{} at this visit",
    "Does the patient have {}?",
    "Most recent {}",
    "Any {}?",
)
_AFFIXES = "{}", "{}", "{}", "{} bl", "{} v1", "{} fu", "hx {}", "{} yn", "adm {}", "q {}"


@cache
def _lists() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("mess.toml").read_text("utf-8"))


def _some(random: Random, text: str, fewest: int, most: int) -> list[str]:
    """Between `fewest` and `most` of a comma-separated list, in its order."""
    names = [name.strip() for name in text.split(",")]
    count = min(random.randint(fewest, most), len(names))
    return [names[i] for i in sorted(random.sample(range(len(names)), count))]


def _unmapped(name: str, datatype: str = "") -> LabelledColumn:
    guessed = "date" if name.endswith(("date", "time")) else "int" if name[-2:] == "id" else "text"
    return LabelledColumn(Column("", name, datatype or guessed))


def with_audit_columns(tables: Sequence[LabelledTable], random: Random) -> list[LabelledTable]:
    """The same few audit columns, added to most tables."""
    lists, form = _lists(), random.choice(["{0} {1}", "{0} {1}", "{1} {0}"])
    details = {kind: _some(random, names, 1, 1)[0] for kind, names in lists["details"].items()}
    audit = [
        _unmapped(form.format(action, detail), datatype)
        for action in _some(random, lists["actions"], 1, 3)
        for datatype, detail in details.items()
        if random.random() < (0.9 if datatype == Datatype.DATE else 0.4)
    ] + [_unmapped(name) for name in _some(random, lists["others"], 0, 2)]
    first, share = random.random() < 0.15, random.uniform(0.5, 1.3)

    def audited(table: LabelledTable) -> LabelledTable:
        columns = [*audit, *table.columns] if first else [*table.columns, *audit]
        return replace(table, columns=columns) if random.random() < share else table

    return list(map(audited, tables))


def plumbing_tables(random: Random) -> list[LabelledTable]:
    """A few tables that map to nothing, such as users, logs and queues."""
    key = random.choice(["id", "{} id"])
    return [
        LabelledTable(name, [*map(_unmapped, [key.format(name), *_some(random, columns, 3, 9)])])
        for name, columns in random.sample(list(_lists()["plumbing"].items()), random.randint(1, 4))
    ]


def _item(kind: str, name: str, affix: str, question: str) -> LabelledColumn:
    table, _, values = _EVENTS[kind]
    fields = frozenset((table, f) for f in (f"{kind}_concept_id", f"{kind}_source_value", *values))
    datatype = "number" if kind == "measurement" else "text" if values else "int"
    return LabelledColumn(Column("", affix.format(name), datatype, question.format(name)), fields)


def wide_form(person_key: Column | None, random: Random) -> LabelledTable:
    """A form with a column for each thing that is measured or asked."""
    lists, affix = _lists(), random.choice(_AFFIXES)
    kinds = random.sample(list(_EVENTS), random.randint(1, 3))
    columns = [
        _item(kind, name, affix, random.choice(_QUESTIONS))
        for kind in kinds
        for name in _some(random, lists["items"][kind], 2, 8)
    ]
    for name in _some(random, lists["plain_items"], 1, 4):
        columns.insert(random.randint(0, len(columns)), _unmapped(name).having(description=name))
    dates: frozenset[Key] = frozenset(_EVENTS[kind][:2] for kind in kinds)
    date = random.choice(["date", "visit date", "assessment date", "date of form", "exam date"])
    if random.random() < 0.8:
        columns.insert(0, LabelledColumn(Column("", date, "date", date), dates))
    if person_key and random.random() < 0.8:
        people = frozenset((table, "person_id") for table, _ in dates)
        columns.insert(0, LabelledColumn(person_key, people))
    return LabelledTable(_some(random, lists["forms"], 1, 1)[0], columns)
