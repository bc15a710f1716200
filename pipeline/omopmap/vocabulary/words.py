"""Splitting a name into words, and finding the words that a typed one may stand for."""

import unicodedata
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from rapidfuzz.distance import OSA, Prefix
from tantivy import Filter, Index, Occur, Query, Searcher, TextAnalyzerBuilder, Tokenizer

WORDS = (
    TextAnalyzerBuilder(Tokenizer.regex(r"\d+(\.\d+)?|\p{L}[\p{L}\d]*|[<>]=?|[=%#]"))
    .filter(Filter.remove_long(60))
    .filter(Filter.lowercase())
    .filter(Filter.ascii_fold())
    .build()
)
SHORTEST_MISSPELT = 4
_MOST_VARIANTS = 4
_SHORTEST_STEM = 5
_LEAST_SIMILARITY = 0.7
_KNOWN_WORDS_VARIANT = 0.6
"""How much a variant counts, at most, if the typed word is itself in some name."""


def split_words(text: str) -> list[str]:
    """A text's words as the index has them: in lower case, and with no accents.

    >>> split_words("Ménière's, 2.5mg HbA1c")
    ['meniere', 's', '2.5', 'mg', 'hba1c']
    """
    return WORDS.analyze(plain(text.encode(errors="replace").decode()))


def plain(text: str) -> str:
    """The text with one way to write each character, and with the micro sign as UCUM's `u`."""
    return unicodedata.normalize("NFKC", text).replace("\N{GREEK SMALL LETTER MU}", "u")


def trigrams(word: str) -> list[str]:
    """Every three letters in a row, with the word's ends marked.

    >>> trigrams("iron")
    ['^ir', 'iro', 'ron', 'on$']
    """
    marked = f"^{word}$"
    return [marked[start : start + 3] for start in range(len(word))]


def _similarity(first: str, second: str) -> float:
    """From 0 to 1: high if few letters differ, one word is in the other, or they share a stem."""
    short, long = sorted((first, second), key=len)
    stem = Prefix.similarity(short, long)
    shared = len(short) if short in long else stem if stem >= _SHORTEST_STEM else 0
    return max(OSA.normalized_similarity(short, long), shared and 0.6 + 0.4 * shared / len(long))


class Speller:
    """Matches typed words against the words of the vocabulary's names."""

    def __init__(self, folder: Path, names: Searcher) -> None:
        index = Index.open(str(folder))
        self._schema, self._spellings, self._names = index.schema, index.searcher(), names
        self._words = (folder / "words.txt").read_bytes().split()
        self.count = lru_cache(200_000)(self._count)
        self._variants = lru_cache(50_000)(self._find_variants)

    def _count(self, word: str) -> int:
        return self._names.doc_freq("text", word)

    def readings(self, words: list[str]) -> list[tuple[str, str, float]]:
        """Each typed word, with each indexed word that it may mean and a weight of at most 1."""
        found = [(word, *variant) for word in words for variant in self._variants(word)]
        joined = (first + second for first, second in pairwise(words) if first.isalpha())
        return found + [(word, word, 1.0) for word in joined if self.count(word)]

    def _find_variants(self, word: str) -> list[tuple[str, float]]:
        known = self.count(word) > 0
        variants: dict[str, float] = {}
        if word.isalpha():
            variants = self._completions(word, known) | self._near_spellings(word)
        if not known:
            variants |= self._halves(word)
        scale = _KNOWN_WORDS_VARIANT if known else 1
        weighted = {other: weight * scale for other, weight in variants.items()}
        return list((weighted | ({word: 1.0} if known else {})).items())

    def _completions(self, word: str, known: bool) -> dict[str, float]:
        """The commonest words that begin with this one."""
        if len(word) < (4 if known else 3):
            return {}
        found = self._names.terms_with_prefix("text", word, limit=_MOST_VARIANTS)
        return {other: _similarity(word, other) for other, _ in found}

    def _near_spellings(self, word: str) -> dict[str, float]:
        if len(word) < SHORTEST_MISSPELT:
            return {}
        terms = (Query.term_query(self._schema, "grams", gram, "freq") for gram in trigrams(word))
        query = Query.boolean_query([(Occur.Should, term) for term in terms])
        hits = [address for _, address in self._spellings.search(query, 12, count=False).hits]
        numbers = self._spellings.fast_field_values("number", hits)
        others = {self._words[int(number or 0)].decode() for number in numbers} - {word}
        scored = sorted(((_similarity(word, o), o) for o in others), reverse=True)
        return {o: score for score, o in scored[:_MOST_VARIANTS] if score >= _LEAST_SIMILARITY}

    def _halves(self, word: str) -> dict[str, float]:
        """The two commonest words that this one is made of, if there are such."""
        splits = [
            (word[:at], word[at:])
            for at in range(1, len(word))
            if min(at, len(word) - at) >= 3 or word[at:].isdigit()
        ]
        uses = {split: min(map(self.count, split)) for split in splits}
        best = max(uses, key=uses.__getitem__, default=None)
        return dict.fromkeys(best, 0.8) if best and uses[best] else {}
