"""Cheap augmentation: the same table, as another team might have named and documented it."""

import re
from dataclasses import dataclass, replace
from functools import cache
from random import Random
from string import ascii_lowercase

from omopmap.matching.lexicon import Lexicon
from omopmap.schema.dictionary import Column, Table

_TABLE_PREFIXES = ("tbl", "t", "dim", "fact", "stg", "src", "v", "raw", "dw", "x")


@cache
def _abbreviations(lexicon: Lexicon) -> dict[str, list[str]]:
    short: dict[str, list[str]] = {}
    for abbreviation, term in lexicon.meanings.items():
        short.setdefault(term, []).append(abbreviation)
    return short


@dataclass(frozen=True)
class _NamingStyle:
    """One team's way of naming: the chance of each change to a word, and what joins the words."""

    lexicon: Lexicon
    random: Random
    synonym: float
    clip: float
    joint: str

    def word(self, word: str) -> str:
        if word in self.lexicon.synonyms and self.random.random() < self.synonym:
            word = self.random.choice(self.lexicon.synonyms[word])
        if self.random.random() >= self.clip:
            return word
        without_vowels = word[0] + re.sub("[aeiou]", "", word[1:])
        clipped = word[: self.random.randint(3, 5)]
        known = _abbreviations(self.lexicon).get(word, [])
        return self.random.choice([without_vowels[:5], clipped, *known[:2]])

    def name(self, name: str) -> str:
        return self.joint.join(map(self.word, self.lexicon.spell_out(name).split()))


def augment_table(table: Table, lexicon: Lexicon, random: Random) -> Table:
    """`table` with synonyms, clipped and run-together words, prefixes, and text left out."""

    def chance(p: float) -> bool:
        return random.random() < p

    style = _NamingStyle(
        lexicon,
        random,
        synonym=0.4 * chance(0.4),
        clip=0.6 * chance(0.3),
        joint="" if chance(0.2) else "_",
    )
    letters = "".join(random.choices(ascii_lowercase, k=random.randint(2, 3)))
    prefix = random.choice([letters, table.name[:2]]) + style.joint if chance(0.12) else ""
    described = random.choice([0, 0.6, 1, 1])
    typed = chance(0.6)
    cryptic = 0.6 if chance(0.25) else 0.03

    name = style.name(table.name)
    description = table.description if chance(0.7 if described else 0.2) else ""
    if chance(0.15 if description else 0.05):
        name = letters
    elif chance(0.1):
        name = f"{random.choice(_TABLE_PREFIXES)}_{name}"

    def augment_column(column: Column) -> Column:
        text = column.description if chance(described) else ""
        words = prefix + style.name(column.name)
        if text and chance(cryptic):
            # Only the description tells what this column is.
            words = prefix + "".join(word[:2] for word in lexicon.spell_out(column.name).split())
        elif not column.description and described and chance(cryptic / 2):
            text = lexicon.spell_out(column.name)
        return Column(name, words, column.type if typed else "", text)

    columns = tuple(map(augment_column, table.columns))
    return replace(table, name=name, description=description, columns=columns)
