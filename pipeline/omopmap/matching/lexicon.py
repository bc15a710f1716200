"""Healthcare abbreviations and synonyms: the built-in ones, and a site's own."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from omopmap.environment import read_environment
from omopmap.errors import Fault, InputError
from omopmap.hashing import digest
from omopmap.readers.document import Document

_log = logging.getLogger(__name__)

_BUILT_IN = Path(__file__).with_name("lexicon.txt")
_WORDS = Path(__file__).with_name("words.txt")
"""Plain words: those that compounds are made of, and those that only look like compounds."""
_BOUNDARY = re.compile(
    r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\D)(?=\d)|(?<=\d)(?=\D)"
)
_LONGEST_COMPOUND = 40
_MOST_FAULTS = 20
_FORM = "Write a term, a colon and its abbreviations, such as `patient: klnt psid`."


def split_name(name: str) -> list[str]:
    """A name's words and numbers, in lower case: `PatientID_2` gives patient, id, 2."""
    return [word.lower() for word in _BOUNDARY.split(name) if word]


@dataclass(frozen=True, eq=False)
class Lexicon:
    meanings: dict[str, str]
    """What each abbreviation stands for; a term stands for itself."""
    synonyms: dict[str, tuple[str, ...]]
    """Words that training may use in place of each term."""

    @cached_property
    def digest(self) -> str:
        """A hash of the meanings. Synonyms and comments change no score, so they do not count."""
        return digest(sorted(self.meanings.items()))

    def spell_out(self, name: str) -> str:
        """A name in plain words: `admdt` gives "admission date"."""
        words = split_name(name)
        return " ".join(self.meanings.get(word) or _split_compound(self, word) for word in words)

    def can_read(self, name: str) -> bool:
        """Whether a name has a known word or abbreviation. Two letters may be one by chance."""
        words = (word for word in split_name(name) if len(word) > 2)
        return any(w in self.meanings or _split_compound(self, w) != w for w in words)


@cache
def _split_compound(lexicon: Lexicon, word: str) -> str:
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
    """The built-in lexicon, extended and overridden by the file that `OMOPMAP_LEXICON` names.

    Raises InputError if that file cannot be read, or has a line that could have no effect.
    """
    return _with_lines(_site_text())


def site_meanings() -> dict[str, str]:
    """What each abbreviation in the site's own lexicon stands for."""
    return read_meanings(_site_text())


def read_meanings(text: str) -> dict[str, str]:
    """What each abbreviation in the text of a lexicon stands for.

    >>> read_meanings("patient: pt pat")["pt"]
    'patient'
    """
    return _extended(Lexicon({}, {}), text).meanings


def _site_text() -> str:
    if not (setting := read_environment().lexicon):
        return ""
    file = setting.expanduser()
    if file.is_file() and not file.stat().st_size:
        return ""
    document = Document(file)
    return _checked(document.text, document.name, *document.notes)


class _Line(NamedTuple):
    """One line of a lexicon: `term: abbreviations | synonyms`."""

    row: int
    term: str
    abbreviations: list[str]
    synonyms: list[str]


def _parse(text: str) -> Iterator[_Line]:
    for row, line in enumerate(unicodedata.normalize("NFC", text).lower().split("\n"), 1):
        if content := line.partition("#")[0].strip():
            head, _, synonyms = content.partition("|")
            term, _, abbreviations = head.partition(":")
            yield _Line(
                row,
                " ".join(term.split()),
                re.findall(r"[^\s,;]+", abbreviations),
                [synonym.strip() for synonym in re.split("[,;]", synonyms) if synonym.strip()],
            )


def _extended(lexicon: Lexicon, text: str) -> Lexicon:
    meanings, synonyms = dict(lexicon.meanings), dict(lexicon.synonyms)
    for line in _parse(text):
        meanings |= dict.fromkeys([line.term, *line.abbreviations], line.term)
        if line.synonyms:
            synonyms[line.term] = (*synonyms.get(line.term, ()), *line.synonyms)
    return Lexicon(meanings, synonyms)


@cache
def _built_in() -> Lexicon:
    words = {word: word for word in _WORDS.read_text("utf-8").split()}
    return _extended(Lexicon(words, {}), _BUILT_IN.read_text("utf-8"))


@lru_cache(maxsize=1)
def _with_lines(text: str) -> Lexicon:
    return _extended(_built_in(), text) if text else _built_in()


@lru_cache(maxsize=1)
def _checked(text: str, file: str, *notes: str) -> str:
    """Return a site's lexicon if it has no faults. Cached, so that `notes` are logged only once."""
    if faults := [Fault(file, *fault) for fault in islice(_faults(text), _MOST_FAULTS)]:
        raise InputError(faults)
    for note in notes:
        _log.warning(note)
    return text


def _faults(text: str) -> Iterator[tuple[str, str, int]]:
    """Yield the problem, remedy and row number of each faulty line."""
    known = set(_built_in().meanings.values())
    earlier: dict[str, _Line] = {}
    for line in _parse(text):
        row, term, abbreviations, synonyms = line
        if not term[:1].isalnum() or not (abbreviations or synonyms or _is_one_word(term)):
            yield "This is not a line of a lexicon.", _FORM, row
        elif not all(map(_is_one_word, abbreviations)):
            problem = "An abbreviation mixes letters with digits or punctuation."
            yield problem, "Names are split at those, so give only its letters.", row
        elif term not in known and any(a in known and len(a) > len(term) for a in abbreviations):
            yield "The abbreviation seems to come before its term.", _FORM, row
        elif clash := [o for a in abbreviations if (o := earlier.setdefault(a, line)).term != term]:
            problem = f"Row {clash[0].row} gives one of these abbreviations another meaning."
            yield problem, "Keep one meaning for each.", row


def _is_one_word(text: str) -> bool:
    return split_name(text) == [text]
