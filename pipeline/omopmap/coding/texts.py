"""A code's name and context as plain words, with abbreviations and brand names spelled out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from omopmap.coding.drugs import other_names
from omopmap.coding.synonyms import local_names, synonyms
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


@dataclass(frozen=True)
class CodeLexicon:
    """What words and names stand for."""

    phrases: Mapping[str, str]
    """Abbreviations and brands of up to three words, which may stand anywhere in a name."""
    names: Mapping[str, str] = field(default_factory=dict)
    """Synonyms, which must be the whole name."""

    def read(self, code: Code) -> CodeText:
        """The text of a code. One with no name goes by the code itself.

        >>> CodeLexicon({"na": "sodium"}).read(Code("7", "Na_level", "serum")).sentence
        'Na level = sodium @ serum'
        """
        name, context = (
            " ".join(text[:_LONGEST].replace("_", " ").split())
            for text in (code.name.strip() or code.code, code.context)
        )
        words = split_words(name)
        phrases = (" ".join(words[i : i + n]) for i in range(len(words)) for n in (1, 2, 3))
        found = [(phrase, self.phrases[phrase]) for phrase in phrases if phrase in self.phrases]
        if (whole := " ".join(words)) in self.names:
            found.append((whole, self.names[whole]))
        meanings, said = [], set(words)
        for short, meaning in found:
            if not said.issuperset(new := split_words(meaning)):
                meanings.append((short, meaning))
                said.update(new)
        return CodeText(name, context, tuple(meanings))


@cache
def abbreviations() -> dict[str, str]:
    """What each clinical abbreviation stands for."""
    return read_meanings(_ABBREVIATIONS.read_text("utf-8"))


@cache
def built_in_lexicon() -> CodeLexicon:
    """Clinical abbreviations, drugs' other names, and synonyms."""
    brands = {" ".join(split_words(name)): ingredient for name, ingredient in other_names()}
    return CodeLexicon(brands | abbreviations(), synonyms(local_names()))


def code_lexicon() -> CodeLexicon:
    """The built-in lexicon, extended and overridden by the site's `OMOPMAP_LEXICON`."""
    built_in, site = built_in_lexicon(), site_meanings()
    if not site:
        return built_in
    names = {name: meaning for name, meaning in built_in.names.items() if name not in site}
    return CodeLexicon({**built_in.phrases, **site}, names)
