"""A source's keys: those that it declares, and those that its names imply."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from omopmap.matching.lexicon import Lexicon, split_name
from omopmap.schema.dictionary import Dictionary, Table

_KEY_WORDS = re.compile(r"^(fk|pk|id) | (id|identifier|key|number|code|fk|pk|ref|uuid|guid)$")
_TABLE_WORDS = re.compile(
    r"^((table|dim|fact|stg|ref|lookup|[a-z]{1,2}) )+| (table|dim|master|lookup)$"
)
_BARE_KEYS = "id", "identifier", "key", "pk"


def bare_names(table: Table) -> list[str]:
    """The columns' names without case, punctuation, or a prefix that nearly all of them have.

    >>> from omopmap.schema.dictionary import Column
    >>> bare_names(Table("t", tuple(Column("t", f"SA1_{n}") for n in ("Psid", "year", "icd_code"))))
    ['psid', 'year', 'icdcode']
    """
    names = [split_name(column.name) or [column.name] for column in table.columns]
    while True:
        starts = Counter(words[0] for words in names if len(words) > 1)
        prefix, count = next(iter(starts.most_common(1)), ("", 0))
        if count < max(3, 0.8 * len(names)):
            return ["".join(words) for words in names]
        names = [words[1:] if words[0] == prefix and words[1:] else words for words in names]


def _subject(words: str) -> str:
    """What a key or a table is about, in a form that is the same for singular and plural."""
    return re.sub("(ies|y|e?s|e)$", "", words.replace(" ", ""))


@dataclass(frozen=True)
class SourceKeys:
    """Which columns share a name, and which table each key identifies rows of."""

    dictionary: Dictionary
    lexicon: Lexicon

    @cached_property
    def names(self) -> list[str]:
        return [name for table in self.dictionary.tables for name in bare_names(table)]

    @cached_property
    def homes(self) -> list[int | None]:
        """For each key, the position of the table whose rows it identifies; None for the rest."""
        dictionary, spell = self.dictionary, self.lexicon.spell_out
        named = {table.name.casefold(): t for t, table in enumerate(dictionary.tables)}
        about = _unambiguous(
            [
                (_subject(_TABLE_WORDS.sub("", spell(table.name.rpartition(".")[2]))), t)
                for t, table in enumerate(dictionary.tables)
            ]
        )
        places = list(zip(dictionary.columns, self.names, dictionary.table_of, strict=True))
        parts = Counter(t for column, _, t in places if column.primary_key)
        sole = {
            (name, t)
            for column, name, t in places
            if column.primary_key and parts[t] == 1 and not column.references
        }
        declared = _unambiguous(list(sole))

        homes = []
        for column, name, t in places:
            if target := column.references.casefold():
                homes.append(named.get(target, named.get(target.rpartition(".")[0])))
            elif (name, t) in sole or name in _BARE_KEYS:
                homes.append(t)
            else:
                subject = _subject(_KEY_WORDS.sub("", spell(column.name)))
                homes.append(declared.get(name, about.get(subject)))
        return homes


def _unambiguous(pairs: list[tuple[str, int]]) -> dict[str, int]:
    counts = Counter(name for name, _ in pairs)
    return {name: table for name, table in pairs if name and counts[name] == 1}
