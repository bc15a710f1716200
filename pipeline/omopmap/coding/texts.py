"""A code's name and context as plain words, with abbreviations and brand names spelled out."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from omopmap.coding.drugs import other_names
from omopmap.matching.lexicon import read_meanings, site_meanings
from omopmap.schema.codes import Code
from omopmap.vocabulary import split_words

_ABBREVIATIONS = Path(__file__).with_name("abbreviations.txt")
_LONGEST = 300
"""How many characters of a name or a context are read."""


@dataclass(frozen=True, slots=True)
class CodeText:
    """What the ranker reads of a code."""

    name: str
    context: str
    meanings: tuple[tuple[str, str], ...]
    """Each abbreviation or brand in the name, with what it stands for."""

    @property
    def spelled_out(self) -> str:
        """The name, and then what its abbreviations stand for."""
        return " ".join([self.name, *(meaning for _, meaning in self.meanings)])

    @property
    def sentence(self) -> str:
        """What the encoder reads."""
        meanings = ", ".join(meaning for _, meaning in self.meanings)
        parts = ("", self.name), (" = ", meanings), (" @ ", self.context)
        return "".join(mark + text for mark, text in parts if text)


def read_code(code: Code, lexicon: dict[str, str]) -> CodeText:
    """The text of a code. One with no name goes by the code itself.

    >>> read_code(Code("7", "Na_level", "serum"), {"na": "sodium"}).sentence
    'Na level = sodium @ serum'
    """
    name, context = (
        " ".join(text[:_LONGEST].replace("_", " ").split())
        for text in (code.name.strip() or code.code, code.context)
    )
    found = split_words(name)
    phrases = [" ".join(found[i : i + n]) for i in range(len(found)) for n in (1, 2, 3)]
    meanings = {
        lexicon[phrase]: phrase
        for phrase in phrases
        if phrase in lexicon and not set(split_words(lexicon[phrase])) <= set(found)
    }
    return CodeText(name, context, tuple((phrase, meaning) for meaning, phrase in meanings.items()))


@cache
def abbreviations() -> dict[str, str]:
    """What each clinical abbreviation stands for."""
    return read_meanings(_ABBREVIATIONS.read_text("utf-8"))


@cache
def built_in_lexicon() -> dict[str, str]:
    """What each clinical abbreviation and each drug's other name stands for."""
    brands = {" ".join(split_words(name)): ingredient for name, ingredient in other_names()}
    return brands | abbreviations()


def code_lexicon() -> dict[str, str]:
    """The built-in lexicon, extended and overridden by the site's `OMOPMAP_LEXICON`."""
    return built_in_lexicon() | site_meanings()
