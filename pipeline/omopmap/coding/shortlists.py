"""The slow half of ranking: each code's candidates, scored once and kept."""

import io
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from omopmap.coding.candidates import find_candidates
from omopmap.coding.features import CandidatePairs
from omopmap.coding.non_answers import penalties
from omopmap.coding.offers import Precedent, by_code, by_precedent, by_replacement
from omopmap.coding.profiles import hashed
from omopmap.coding.ranker import load_ranker
from omopmap.coding.texts import CodeText, code_lexicon
from omopmap.coding.traits import LEANINGS, kinds
from omopmap.hashing import digest
from omopmap.matching.lexicon import site_meanings
from omopmap.matching.perceptron import Perceptron
from omopmap.progress import progress
from omopmap.schema.codes import ANY, Allowed, Code, Concept, RankedConcept
from omopmap.vocabulary import Vocabulary, split_words
from omopmap_models.names.encoder import code_encoder

EMPTY = -30.0
"""The logit of an empty slot."""
_AT_ONCE = 1500
_MOST_WORD_TRAITS = 8
_SCORING = 1
"""Raise this when the code gives other shortlists. Stored ones are then made again."""


class Slots(NamedTuple):
    """A row for each code; the grids have a column for each slot."""

    logits: NDArray[np.float32]
    concept_of: NDArray[np.int32]
    name_of: NDArray[np.int32]
    traits: NDArray[np.uint16]
    """Hashes of the concept's domain, vocabulary and class, and of words that the code lacks."""
    leanings: NDArray[np.float16]
    """The features that a team's habits may weigh in their own way."""
    vectors: NDArray[np.float16]
    """The codes' own vectors."""
    contexts: NDArray[np.uint16]
    """A hash of each code's context."""


class Labels(NamedTuple):
    """The records that `Slots` refers to by position."""

    codes: list[str]
    texts: list[CodeText]
    concepts: list[Concept]
    names: list[str]
    offers: dict[int, list[RankedConcept]]


@dataclass(frozen=True, eq=False)
class Shortlists:
    """The scored candidates of a list's codes. Ranking them needs no vocabulary or encoder."""

    labels: Labels
    slots: Slots

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each code's place in the list."""
        return {code: i for i, code in enumerate(self.labels.codes)}

    @cached_property
    def ids(self) -> NDArray[np.int64]:
        """The concept id in each slot, and 0 in an empty one."""
        return np.array([c.id for c in self.labels.concepts], np.int64)[self.slots.concept_of]

    @cached_property
    def spellings(self) -> NDArray[np.int64]:
        """A hash of the concept's own name in each slot, whatever its letter case."""
        hashes = [hashed(concept.name.lower()) for concept in self.labels.concepts]
        return np.array(hashes, np.int64)[self.slots.concept_of]

    def replacing(self, retired: Mapping[str, Sequence[Concept]], vocabulary: Vocabulary) -> Self:
        """The shortlists with the replacements of some codes' retired concepts put first."""
        offers = {
            self.positions[code]: offered
            for code, concepts in retired.items()
            if code in self.positions and (offered := by_replacement(concepts, vocabulary))
        }
        return replace(self, labels=self.labels._replace(offers=self.labels.offers | offers))

    def to_bytes(self) -> bytes:
        file, labels = io.BytesIO(), zlib.compress(TypeAdapter(Labels).dump_json(self.labels), 1)
        np.savez_compressed(file, np.frombuffer(labels, np.uint8), *self.slots)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        labels, *slots = np.load(io.BytesIO(data)).values()
        return cls(TypeAdapter(Labels).validate_json(zlib.decompress(labels)), Slots(*slots))


def shortlist(
    codes: Sequence[Code],
    vocabulary: Vocabulary,
    allowed: Allowed = ANY,
    vocabularies: Sequence[str] = (),
    precedents: Sequence[Precedent] = (),
) -> Shortlists:
    """Find and score each code's candidates. `vocabularies` are those that the codes may be of."""
    lexicon = code_lexicon()
    texts = [lexicon.read(code) for code in codes]
    count = -(-len(texts) // _AT_ONCE) or 1
    parts = [texts[len(texts) * n // count : len(texts) * (n + 1) // count] for n in range(count)]
    compared = (
        CandidatePairs(part, find_candidates(part, vocabulary, allowed, code_encoder()))
        for part in progress(parts, "Finding concepts")
    )
    scored = _joined([score(comparison, load_ranker().pairs) for comparison in compared])
    offers = by_precedent(codes, vocabulary, allowed, precedents)
    offers |= by_code(codes, vocabulary, allowed, vocabularies)
    labels = scored.labels._replace(codes=[code.code for code in codes], offers=offers)
    return replace(scored, labels=labels)


def score(comparison: CandidatePairs, pairs: Perceptron) -> Shortlists:
    """The shortlists of some texts, whose codes are their positions."""
    found, features, texts = comparison.found, comparison.features, list(comparison.texts)
    unsaid = np.sort(comparison.unsaid, axis=-1)[..., -_MOST_WORD_TRAITS:]
    slots = Slots(
        np.where(found.present, pairs(features) - penalties(comparison), np.float32(EMPTY)),
        found.concept_of.astype(np.int32),
        found.name_of.astype(np.int32),
        np.concatenate([kinds(found.concepts)[found.concept_of], unsaid], -1).astype(np.uint16),
        np.stack([features[name] for name in LEANINGS], axis=-1).astype(np.float16),
        found.code_vectors.astype(np.float16),
        np.array([hashed(" ".join(split_words(t.context)[:2])) for t in texts]).astype(np.uint16),
    )
    codes = [str(position) for position in range(len(texts))]
    return Shortlists(Labels(codes, texts, found.concepts, found.names, {}), slots)


def _joined(parts: Sequence[Shortlists]) -> Shortlists:
    labels, slots = Labels([], [], [], [], {}), list[Any]()
    for part in parts:
        concept_of = part.slots.concept_of + len(labels.concepts)
        name_of = part.slots.name_of + len(labels.names)
        slots.append(part.slots._replace(concept_of=concept_of, name_of=name_of))
        labels.texts.extend(part.labels.texts)
        labels.concepts.extend(part.labels.concepts)
        labels.names.extend(part.labels.names)
    return Shortlists(labels, Slots(*map(np.concatenate, zip(*slots, strict=True))))


def coding_version() -> str:
    """Changes with the encoder, the ranker, the lexicon or the code that makes shortlists."""
    return digest(_SCORING, code_encoder().version, _data_hash(), site_meanings())


@cache
def _data_hash() -> str:
    files = sorted(Path(__file__).parent.rglob("*"))
    return digest(
        [file.read_bytes() for file in files if file.suffix in (".json", ".toml", ".txt")]
    )
