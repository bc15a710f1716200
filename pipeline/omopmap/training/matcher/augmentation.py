"""Augmentation: the same source, as another team might have built, named and documented it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from random import Random
from string import ascii_lowercase

from omopmap.matching.lexicon import Lexicon, split_name
from omopmap.training.matcher.examples import LabelledColumn, LabelledTable
from omopmap.training.matcher.keys import entity_of, with_declared_keys, with_hidden_keys
from omopmap.training.matcher.mess import plumbing_tables, wide_form, with_audit_columns

_TABLE_PREFIXES = ("tbl", "t", "dim", "fact", "stg", "src", "v", "raw", "dw", "x")
_SCRIPTS = [
    "".join(map(chr, range(start, start + size)))
    for start, size in ((0x430, 32), (0x3B1, 24), (0x4E00, 2000), (0xAC00, 2000), (0x30A1, 80))
]
"""Cyrillic, Greek, Chinese, Korean and Japanese letters."""


@cache
def _abbreviations(lexicon: Lexicon) -> dict[str, list[str]]:
    short: dict[str, list[str]] = {}
    for abbreviation, term in lexicon.meanings.items():
        short.setdefault(term, []).append(abbreviation)
    return short


class _Style:
    """One team's way of naming and documenting. It writes a word the same way everywhere."""

    def __init__(self, lexicon: Lexicon, random: Random) -> None:
        self.lexicon, self.random, chance = lexicon, random, self.chance
        self.synonym, self.clip = 0.4 * chance(0.4), 0.6 * chance(0.35)
        self.unknown = random.uniform(0, 0.6) * chance(0.2)
        """The share of words that are replaced by ones that no model knows."""
        self.script = random.choice(_SCRIPTS) if chance(0.2) else ascii_lowercase
        self.joint = "" if chance(0.2) else "_"
        self.prefixed, self.typed = chance(0.12), chance(0.6)
        self.described = random.choice([0, 0, 0.6, 1, 1, 1])
        self.cryptic = 0.6 if chance(0.2) else 0.03
        self.table_prefix = f"{random.choice(_TABLE_PREFIXES)}_" * chance(0.1)
        self.word = cache(self._word)

    def chance(self, p: float) -> bool:
        return self.random.random() < p

    def letters(self, fewest: int, most: int, script: str = ascii_lowercase) -> str:
        return "".join(self.random.choices(script, k=self.random.randint(fewest, most)))

    def _word(self, word: str) -> str:
        if word.isdigit():
            return word
        if self.chance(self.unknown):
            return self.letters(2, 5, self.script)
        term = self.lexicon.spell_out(word)
        if term in self.lexicon.synonyms and self.chance(self.synonym):
            return self.joint.join(self.random.choice(self.lexicon.synonyms[term]).split())
        return self.joint.join(map(self._clipped, term.split())) if self.chance(self.clip) else word

    def _clipped(self, word: str) -> str:
        without_vowels = word[0] + re.sub("[aeiou]", "", word[1:])
        clipped = word[: self.random.randint(3, 5)]
        known = _abbreviations(self.lexicon).get(word, [])
        return self.random.choice([without_vowels[:5], clipped, *known[:2]])

    def name(self, name: str) -> str:
        return self.joint.join(map(self.word, split_name(name)))

    def text(self, text: str) -> str:
        if self.unknown and self.script != ascii_lowercase:
            return " ".join(self.letters(1, 4, self.script) for _ in text.split()[:8])
        return text

    def column(self, labelled: LabelledColumn, prefix: str) -> LabelledColumn:
        column = labelled.column
        text = self.text(column.description) if self.chance(self.described) else ""
        name = self.name(column.name)
        if text and text == column.description and self.chance(self.cryptic):
            # Only the description tells what this column is.
            name = "".join(word[:2] for word in self.lexicon.spell_out(column.name).split())
        elif not column.description and self.described and self.chance(self.cryptic / 2):
            text = self.lexicon.spell_out(column.name)
        return labelled.having(name=prefix + name, type=column.type * self.typed, description=text)

    def table(self, table: LabelledTable) -> LabelledTable:
        prefix = (self.letters(2, 3) + "_") * self.prefixed
        text = self.text(table.description) * self.chance(0.7 if self.described else 0.2)
        unnamed = self.chance(0.15 if text else 0.07)
        name = self.letters(2, 4) if unnamed else self.table_prefix + self.name(table.name)
        return LabelledTable(name, [self.column(column, prefix) for column in table.columns], text)


def restyled(
    tables: Sequence[LabelledTable], lexicon: Lexicon, random: Random
) -> list[LabelledTable]:
    """The tables with synonyms, clipped, joined and unknown words, prefixes, and text left out."""
    styled = list(map(_Style(lexicon, random).table, tables))
    names = {old.name: new.name for old, new in zip(tables, styled, strict=True)}

    def repointed(labelled: LabelledColumn) -> LabelledColumn:
        target = labelled.column.references
        return labelled.having(references=names[target]) if target in names else labelled

    return [replace(table, columns=list(map(repointed, table.columns))) for table in styled]


def _rearranged(table: LabelledTable, random: Random, *, sort: bool) -> LabelledTable:
    """The table, at times with some columns left out, and in alphabetical order if `sort`."""
    share = random.uniform(0.5, 1) if random.random() < 0.3 else 1
    columns = [c for c in table.columns if entity_of(c) or random.random() < share]
    if sort:
        columns.sort(key=lambda labelled: labelled.column.name)
    return replace(table, columns=columns or table.columns)


def augment(
    tables: Sequence[LabelledTable], lexicon: Lexicon, random: Random
) -> list[LabelledTable]:
    """One source's tables, with mess added, keys declared or hidden, and another naming style."""

    def chance(p: float) -> bool:
        return random.random() < p

    sort = chance(0.15)
    tables = [_rearranged(table, random, sort=sort) for table in tables]
    if chance(0.15):
        people = (c.column for table in tables for c in table.columns if entity_of(c) == "person")
        tables.append(wide_form(next(people, None), random))
    if chance(0.2):
        tables += plumbing_tables(random)
    if chance(0.25):
        tables = with_audit_columns(tables, random)
    if chance(0.25):
        tables = with_declared_keys(tables, lexicon)
    if chance(0.3):
        tables = with_hidden_keys(tables, random)
    return restyled(tables, lexicon, random)
