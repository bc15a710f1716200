"""Texts as arrays of words, character n-grams and facets, so that many pairs compare at once."""

import re
import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from omopmap.coding.facets import stated
from omopmap.matching.scores import Floats
from omopmap.vocabulary import split_words

MOST_WORDS = 16
_MOST_NUMBERS = 4
_STEM = 5
_GRAM_BITS = 1024
_NUMBER = re.compile(r"(?<![a-z\d])(\d*\.\d+|\d+)(?: ?[a-z]+ ?/ ?(\d*\.\d+|\d+))?")
_DIGIT = re.compile(r"\d")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3})")

Hashes = NDArray[np.uint32]


@lru_cache(maxsize=100_000)
def hashed(text: str) -> int:
    """A number for a text, which is the same in every process and is never 0."""
    return zlib.crc32(text.encode(errors="replace")) or 1


class Profiles(NamedTuple):
    """A row for each text. Rows of hashes are padded with 0."""

    words: Hashes
    stems: Hashes
    """The words' first letters."""
    rarity: Floats
    """The words' inverse document frequencies in the vocabulary."""
    grams: NDArray[np.uint64]
    """The set of character 3-grams, as bits."""
    facets: NDArray[np.uint64]
    numbers: Hashes
    digits: Hashes
    """The numbers' significant digits, so that 0.5 g meets 500 mg, and 0.9% meets 9 mg/ml."""
    spelling: Hashes
    """The whole text, apart from its letter case and punctuation."""

    def take(self, rows: NDArray[np.intp]) -> "Profiles":
        """The profiles of `rows`, which may have any shape."""
        return Profiles(*(part[rows] for part in self))  # type: ignore[arg-type]


def profile(texts: Sequence[str], idf: Callable[[Sequence[str]], Floats]) -> Profiles:
    """The profiles of `texts`. `idf` gives the rarity of words."""
    found = [split_words(text) for text in texts]
    numbered = {"": 0}
    positions = _padded(
        [[numbered.setdefault(word, len(numbered)) for word in dict.fromkeys(w)] for w in found],
        MOST_WORDS,
    )
    known = list(numbered)[1:]
    word_grams = np.frombuffer(b"".join(map(_grams, numbered)), np.uint64)
    amounts = [_amounts(text) for text in texts]
    return Profiles(
        np.array([0, *map(hashed, known)], np.uint32)[positions],
        np.array([0, *(hashed(_stem(word)) for word in known)], np.uint32)[positions],
        np.array([0, *idf(known)], np.float32)[positions],
        np.bitwise_or.reduce(word_grams.reshape(len(numbered), -1)[positions], axis=1),
        np.array([stated(w) for w in found], np.uint64),
        _padded([[hashed(f"{n:g}") for n in row] for row in amounts], _MOST_NUMBERS),
        _padded([[hashed(f"{n:.2e}"[:4]) for n in row] for row in amounts], _MOST_NUMBERS),
        np.array([hashed(" ".join(w)) for w in found], np.uint32),
    )


def _stem(word: str) -> str:
    return word[:_STEM].removesuffix("s")


@lru_cache(maxsize=100_000)
def _grams(word: str) -> bytes:
    padded = f" {word} "
    bits = {1 << hashed(padded[i : i + 3]) % _GRAM_BITS for i in range(len(word))}
    return sum(bits).to_bytes(_GRAM_BITS // 8)


def _amounts(text: str) -> list[float]:
    """The numbers in a text. A ratio is worked out.

    >>> _amounts("Amoxil 250mg/5ml, 1,000 ml, B12")
    [50.0, 1000.0]
    """
    found = _NUMBER.findall(_THOUSANDS.sub("", text.lower())) if _DIGIT.search(text) else []
    return [float(amount) / (float(per or 1) or 1) for amount, per in found]


def _padded(rows: Sequence[list[int]], width: int) -> Hashes:
    filled = np.arange(width) < np.array([len(row) for row in rows], np.intp)[:, None]
    padded = np.zeros(filled.shape, np.uint32)
    padded[filled] = [number for row in rows for number in row[:width]]
    return padded
