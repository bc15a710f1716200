"""Healthcare abbreviations and synonyms: ours, and the file that `OMOPMAP_LEXICON` names."""

import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_BUILT_IN = Path(__file__).with_name("lexicon.txt")
_WORDS = Path(__file__).with_name("words.txt")
"""Plain words: those that compounds are made of, and those that only look like compounds."""
_BOUNDARY = re.compile(
    r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\D)(?=\d)|(?<=\d)(?=\D)"
)
_LONGEST_COMPOUND = 40


def split_name(name: str) -> list[str]:
    """A name's words and numbers, in lower case: `PatientID_2` gives patient, id, 2."""
    return [word.lower() for word in _BOUNDARY.split(name) if word]


@dataclass(frozen=True, eq=False)
class Lexicon:
    meanings: dict[str, str]
    """What each abbreviation stands for; a term stands for itself."""
    synonyms: dict[str, tuple[str, ...]]

    def spell_out(self, name: str) -> str:
        """A name in plain words: `admdt` gives "admission date"."""
        return " ".join(_spell_out(self, word) for word in split_name(name))


@cache
def _spell_out(lexicon: Lexicon, word: str) -> str:
    """Split `word` into the fewest known terms and abbreviations, or leave it as it is."""
    if len(word) > _LONGEST_COMPOUND:
        return word
    splits: dict[int, list[str]] = {0: []}
    for end in range(2, len(word) + 1):
        ways = [
            [*terms, lexicon.meanings[word[start:end]]]
            for start, terms in splits.items()
            if word[start:end] in lexicon.meanings
        ]
        if ways:
            splits[end] = min(ways, key=len)
    return " ".join(splits.get(len(word), [word]))


def load_lexicon() -> Lexicon:
    """The built-in lexicon; the user's lines add to it and win over it."""
    extra = os.environ.get("OMOPMAP_LEXICON")
    files = [_BUILT_IN, Path(extra)] if extra else [_BUILT_IN]
    return _parse("\n".join(file.read_text("utf-8-sig", "replace") for file in files))


@cache
def _parse(text: str) -> Lexicon:
    meanings = {word: word for word in _WORDS.read_text("utf-8").split()}
    synonyms: dict[str, tuple[str, ...]] = {}
    for line in text.lower().splitlines():
        head, _, alike = line.partition("#")[0].partition("|")
        term, _, short = (part.strip() for part in head.partition(":"))
        if term:
            meanings |= dict.fromkeys([term, *short.replace(",", " ").split()], term)
        if term and alike.strip():
            synonyms[term] = (*synonyms.get(term, ()), *map(str.strip, alike.split(",")))
    return Lexicon(meanings, synonyms)
