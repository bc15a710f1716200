"""What the ranker knows of a code with a candidate concept, before any code is answered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from omopmap.coding.candidates import Candidates
from omopmap.coding.drugs import usualness
from omopmap.coding.facets import FACETS
from omopmap.coding.profiles import Hashes, Profiles, profile
from omopmap.coding.texts import CodeText
from omopmap.coding.traits import kinds
from omopmap.matching.arrays import numbered
from omopmap.matching.scores import Floats

Named = Iterator[tuple[str, ArrayLike]]
Flags = NDArray[np.bool_]
_SHARPNESS = 25
"""Turns cosines into the logits of a first guess."""


@dataclass(frozen=True)
class CandidatePairs:
    """Each code beside its candidates. Features are grids of codes by candidates."""

    texts: Sequence[CodeText]
    found: Candidates

    @cached_property
    def features(self) -> dict[str, Floats]:
        """Every feature by name."""
        named = (*self._meaning(), *self._spelling(), *self._wording(), *self._facets())
        shape = self.found.cosines.shape
        return {
            name: np.broadcast_to(values, shape).astype(np.float32)
            for name, values in (*named, *self._amounts(), *self._shape(), *self._list())
        }

    @cached_property
    def concept(self) -> Profiles:
        """The profile of each candidate's name."""
        return profile(self.found.names, self.found.idf).take(self.found.name_of)

    @cached_property
    def unsaid(self) -> Hashes:
        """The words of each candidate's name that its code does not say; the others are 0."""
        return self.concept.words * ~self._said

    def _profile(self, texts: list[str]) -> Profiles:
        return profile(texts, self.found.idf).take(np.arange(len(texts))[:, None])

    @cached_property
    def _name(self) -> Profiles:
        return self._profile([text.name for text in self.texts])

    @cached_property
    def _spelled(self) -> Profiles:
        return self._profile([text.spelled_out for text in self.texts])

    @cached_property
    def _context(self) -> Profiles:
        return self._profile([text.context for text in self.texts])

    @cached_property
    def _said(self) -> Flags:
        own = np.concatenate([self._spelled.stems, self._context.stems], axis=-1)
        return _among(self.concept.stems, own)

    def _meaning(self) -> Named:
        cosines = self.found.cosines
        yield "cosine", cosines
        yield "cosine: below the best", _below_best(cosines)
        yield "cosine: rank", np.log1p((-cosines).argsort(axis=1).argsort(axis=1))
        yield "cosine: first guess", self._guess

    def _spelling(self) -> Named:
        theirs = _count(self.concept.grams)
        for part, own in (("name", self._name), ("spelled out", self._spelled)):
            shared, ours = _count(own.grams & self.concept.grams), _count(own.grams)
            dice = 2 * shared / (ours + theirs)
            yield f"{part}: n-grams found", shared / ours
            yield f"{part}: concept's n-grams found", shared / theirs
            yield f"{part}: n-grams below the best", _below_best(dice * self.found.present)
        same = self._name.spelling == self.concept.spelling
        meant = self._profile([t.meanings[-1][1] if t.meanings else "" for t in self.texts])
        given, shared = meant.words.any(axis=-1), _count(meant.grams & self.concept.grams)
        yield "meaning: given", given
        yield "meaning: n-grams found", given * shared / _count(meant.grams)
        yield "meaning: same", given & (meant.spelling == self.concept.spelling)
        yield "name: same", same
        yield "name: same as a rival's", (same & self.found.present).any(axis=1, keepdims=True)

    def _wording(self) -> Named:
        concept = self.concept
        parts = {"name": self._name, "spelled out": self._spelled, "context": self._context}
        for part, own in parts.items():
            stems = _among(own.stems, concept.stems)
            share = _share(stems, own.rarity)
            yield f"{part}: words found", _share(_among(own.words, concept.words), own.rarity)
            yield f"{part}: stems found", share
            yield f"{part}: stems below the best", _below_best(share * self.found.present)
            yield f"{part}: first stem found", stems[..., 0]
            yield f"{part}: words", np.log1p((own.words > 0).sum(axis=-1))
        yield "concept: stems said", _share(self._said, concept.rarity)
        yield "concept: first stem said", self._said[..., 0]
        yield "concept: words unsaid", np.log1p((self.unsaid > 0).sum(axis=-1))
        yield "concept: all said", ~self.unsaid.any(axis=-1)

    def _facets(self) -> Named:
        stated = self._spelled.facets | self._context.facets
        for facet, bits in FACETS.items():
            ours, theirs = stated & np.uint64(bits), self.concept.facets & np.uint64(bits)
            yield f"{facet}: agrees", ours & theirs > 0
            yield f"{facet}: differs", (ours > 0) & (theirs > 0) & (ours & theirs == 0)
            yield f"{facet}: only the code has it", (ours > 0) & (theirs == 0)
            yield f"{facet}: only the concept has it", (ours == 0) & (theirs > 0)

    def _amounts(self) -> Named:
        ours, theirs = self._name, self.concept
        same, alike = _among(theirs.numbers, ours.numbers), _among(theirs.digits, ours.digits)
        yield "numbers: in the code", ours.numbers.any(axis=-1)
        yield "numbers: same", same.any(axis=-1)
        yield "numbers: same digits", alike.any(axis=-1)
        yield "numbers: unsaid", ((theirs.digits > 0) & ~alike).any(axis=-1)

    def _shape(self) -> Named:
        names, name_of = self.found.names, self.found.name_of
        yield "concept: usual form", np.array([usualness(name) for name in names])[name_of]
        branded = np.array([name.endswith("]") for name in names])[name_of]
        last = (self.concept.words > 0).sum(axis=-1, keepdims=True) - 1
        yield "concept: branded", branded
        yield "concept: brand said", branded & np.take_along_axis(self._said, last, -1)[..., 0]
        yield "concept: combination", np.array([" / " in name for name in names])[name_of]

    def _list(self) -> Named:
        """How well a candidate fits the first guesses for the list's other codes."""
        found, guess = self.found, self._guess
        others = max(len(self.texts) - 1, 0)
        yield "list: size", np.full((1, 1), min(np.log1p(others), 4))
        fit = found.fit(guess) / max(others, 1)
        yield "list: topic", fit
        yield "list: topic, against the guess", fit - (guess * fit).sum(axis=1, keepdims=True)
        yield "list: claimed by others", np.log1p(_mass_elsewhere(found.concept_of, guess))
        domains = kinds(found.concepts)[found.concept_of][..., 0]
        known = guess * (domains > 0)
        share = (_mass_elsewhere(domains, known) + 1) / (known.sum() + 2)
        usual = (known * share).sum(axis=1, keepdims=True) / (known.sum(axis=1)[:, None] + 1e-9)
        yield "list: domain", np.where(domains > 0, share - usual, 0)

    @cached_property
    def _guess(self) -> Floats:
        odds = np.exp(_SHARPNESS * _below_best(self.found.cosines)) * self.found.present
        return np.asarray(odds / (odds.sum(axis=1, keepdims=True) + 1e-9))


def _among(these: Hashes, those: Hashes) -> Flags:
    """Whether each hash on the last axis of `these` is on the last axis of `those`."""
    found = np.zeros(np.broadcast_shapes(these.shape, those[..., :1].shape), np.bool_)
    for position in np.flatnonzero(those.any(axis=(0, 1))):
        found |= these == those[..., position, None]
    return found & (these > 0)


def _share(found: Flags, weights: Floats) -> Floats:
    return np.asarray((found * weights).sum(axis=-1) / (weights.sum(axis=-1) + 1e-9))


def _count(bits: NDArray[np.uint64]) -> Floats:
    return np.asarray(np.bitwise_count(bits).sum(axis=-1, dtype=np.float32) + 1e-3)


def _below_best(grid: Floats) -> Floats:
    return np.asarray(grid - grid.max(axis=1, keepdims=True))


def _mass_elsewhere(labels: NDArray[np.integer], mass: Floats) -> Floats:
    """For each cell, the mass that the other rows put on its label."""
    numbers = numbered(labels)
    own = np.einsum("nij,nj->ni", numbers[:, :, None] == numbers[:, None, :], mass)
    return np.asarray((np.bincount(numbers.ravel(), mass.ravel())[numbers] - own).clip(0))
