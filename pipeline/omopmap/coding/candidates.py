"""The few concepts worth comparing with a code: found by its words, and by the encoder."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from omopmap.coding.texts import CodeText
from omopmap.matching.arrays import Ints
from omopmap.matching.scores import Floats
from omopmap.schema.codes import Allowed, Concept
from omopmap.vocabulary import Vocabulary
from omopmap_models.names.encoder import NameEncoder

SLOTS = 40
"""The most candidates that a code has."""
_BY_WORDS, _BY_VECTOR = 16, 32


@dataclass(frozen=True)
class Candidates:
    """A grid of codes by slots. A filled slot holds a concept, under its name nearest the code."""

    present: NDArray[np.bool_]
    cosines: Floats
    concept_of: Ints
    """A position in `concepts`."""
    concepts: list[Concept]
    name_of: Ints
    """A position in `names` and `vectors`."""
    names: list[str]
    vectors: Floats
    code_vectors: Floats
    idf: Callable[[Sequence[str]], Floats]

    @property
    def ids(self) -> Ints:
        """The concept id in each slot, and 0 in an empty one."""
        return np.array([concept.id for concept in self.concepts])[self.concept_of]

    def only(self, kept: NDArray[np.bool_]) -> Self:
        """The same grid with the other slots emptied."""
        return replace(
            self,
            present=kept,
            cosines=np.where(kept, self.cosines, -1),
            concept_of=np.where(kept, self.concept_of, len(self.concepts) - 1),
            name_of=np.where(kept, self.name_of, len(self.names) - 1),
        )

    def fit(self, mass: Floats) -> Floats:
        """Each candidate's cosine with the sum of the other codes' candidates, given their mass."""
        vectors = self.vectors[self.name_of]
        own = np.einsum("nk,nkd->nd", mass, vectors)
        return np.asarray(np.einsum("nkd,nd->nk", vectors, own.sum(axis=0) - own))


def find_candidates(
    texts: Sequence[CodeText], vocabulary: Vocabulary, allowed: Allowed, encoder: NameEncoder
) -> Candidates:
    """Search the vocabulary's names for each text."""
    index = vocabulary.names
    with ThreadPoolExecutor(1) as pool:
        by_words = pool.submit(index.matching, [t.spelled_out for t in texts], allowed, _BY_WORDS)
        code_vectors = encoder.encode([text.sentence for text in texts])
        by_vector = index.nearest(code_vectors, allowed, _BY_VECTOR)
    found = np.hstack([by_words.result(), by_vector])
    rows = np.unique(found[found >= 0])
    ids, concept_of_name = np.unique(index.concept_ids(rows), return_inverse=True)
    # One blank name at the end stands for the empty slots.
    vectors = np.vstack([index.vectors(rows), np.zeros_like(code_vectors[:1])])
    concept_of_name = np.append(concept_of_name, len(ids))
    name_of = np.where(found >= 0, rows.searchsorted(found), len(rows))
    cosines = np.einsum("nkd,nd->nk", vectors[name_of], code_vectors)
    name_of, cosines = _best_first(name_of, np.where(found >= 0, cosines, -1))
    same = concept_of_name[name_of][:, :, None] == concept_of_name[name_of][:, None, :]
    repeated = np.tril(same, -1).any(axis=2)
    name_of, cosines = _best_first(
        np.where(repeated, len(rows), name_of), np.where(repeated, -1, cosines)
    )
    name_of, cosines = name_of[:, :SLOTS], cosines[:, :SLOTS]
    concepts = vocabulary.concepts(ids.tolist())
    return Candidates(
        name_of < len(rows),
        cosines,
        concept_of_name[name_of],
        [*(concepts[i] for i in ids.tolist()), BLANK],
        name_of,
        [*index.texts(rows), ""],
        vectors,
        code_vectors,
        index.idf,
    )


BLANK = Concept(0, "", "", "", "", "")
"""What an empty slot holds."""


def _best_first(name_of: Ints, cosines: Floats) -> tuple[Ints, Floats]:
    order = np.argsort(-cosines, axis=1, kind="stable")
    return np.take_along_axis(name_of, order, 1), np.take_along_axis(cosines, order, 1)
