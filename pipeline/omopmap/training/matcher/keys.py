"""Altering a labelled source's keys: declaring them, and hiding their names."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from random import Random
from string import ascii_lowercase

from omopmap.matching.keys import SourceKeys
from omopmap.matching.lexicon import Lexicon
from omopmap.training.matcher.examples import LabelledColumn, LabelledTable, dictionary_of

_ENTITIES = "person", "visit_occurrence", "provider", "care_site"
_LIKE_A_KEY = re.compile(r"\b(id|identifier|key|number|code)\b")


def entity_of(column: LabelledColumn) -> str:
    """The CDM table whose key the column's answer says it is, such as `person`; else empty."""
    names = {name for _, name in column.fields or ()}
    return next((e for e in _ENTITIES if names & {f"{e}_id", f"{e}_source_value"}), "")


def _columns(tables: Sequence[LabelledTable]) -> Iterator[LabelledColumn]:
    return (column for table in tables for column in table.columns)


def _refilled(
    tables: Sequence[LabelledTable], columns: Sequence[LabelledColumn]
) -> list[LabelledTable]:
    rest = iter(columns)
    return [replace(table, columns=list(islice(rest, len(table.columns)))) for table in tables]


def with_declared_keys(tables: Sequence[LabelledTable], lexicon: Lexicon) -> list[LabelledTable]:
    """Declare the keys as a database would.

    It goes by names as well as answers, so that being declared does not show that a key is mapped.
    """
    dictionary = dictionary_of(tables)
    keys, columns = SourceKeys(dictionary, lexicon), list(_columns(tables))
    homes = {
        name: t
        for name, t, column in zip(keys.names, dictionary.table_of, columns, strict=True)
        if (entity := entity_of(column)) and (entity, f"{entity}_id") in (column.fields or ())
    }
    counts = Counter(keys.names)
    for i, (name, t, implied) in enumerate(
        zip(keys.names, dictionary.table_of, keys.homes, strict=True)
    ):
        home = homes.get(name) if implied is None else implied
        first = i == 0 or dictionary.table_of[i - 1] != t
        keyed = bool(_LIKE_A_KEY.search(lexicon.spell_out(columns[i].column.name)))
        if home is not None and home != t and (keyed or name in homes):
            columns[i] = columns[i].having(references=tables[home].name)
        elif (home == t and (keyed or name in homes)) or (first and keyed and counts[name] == 1):
            columns[i] = columns[i].having(primary_key=True)
    return _refilled(tables, columns)


def with_hidden_keys(tables: Sequence[LabelledTable], random: Random) -> list[LabelledTable]:
    """Give the keys of people, visits, providers and sites meaningless names and no description."""
    columns = list(_columns(tables))
    ending = random.choice(["", "", "", "id", "_id", "_no", "nr", "_key"])
    hidden = {
        column.column.name: "".join(random.choices(ascii_lowercase, k=random.randint(2, 6)))
        + ending
        for column in columns
        if entity_of(column)
    }
    return _refilled(
        tables,
        [
            c.having(name=hidden[c.column.name], description="") if c.column.name in hidden else c
            for c in columns
        ],
    )
