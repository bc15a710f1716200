"""A source's codes, and the OMOP concepts that they may be mapped to."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Code:
    """One value of a source's column, such as a local lab code or an answer to a question."""

    code: str
    name: str = ""
    context: str = ""
    """What else tells its meaning: the specimen, the unit or the question that was asked."""
    frequency: int | None = None
    """How many rows have it, where that is known."""


@dataclass(frozen=True, slots=True)
class Concept:
    """A row of the vocabulary's CONCEPT table."""

    id: int
    name: str
    domain: str
    vocabulary: str
    concept_class: str
    code: str
    standard: bool = True
    """Whether it is both standard and valid, so that a code may be mapped to it."""


@dataclass(frozen=True, slots=True)
class Allowed:
    """Which standard concepts a field takes. An empty set allows any."""

    domains: frozenset[str] = frozenset()
    classes: frozenset[str] = frozenset()

    def takes(self, concept: Concept) -> bool:
        """Whether a code may be mapped to `concept`."""
        return concept.standard and self.admits(concept.domain, concept.concept_class)

    def admits(self, domain: str, concept_class: str) -> bool:
        """Whether a concept of this domain and class is allowed."""
        in_domain = not self.domains or domain in self.domains
        return in_domain and (not self.classes or concept_class in self.classes)


ANY = Allowed()
DOTTED_VOCABULARIES = ("icd", "cim")
"""How the ids begin, in lower case, of vocabularies whose codes match with or without a dot."""
CASELESS_VOCABULARIES = (*DOTTED_VOCABULARIES, "gender")
"""The same for those whose codes match in any letter case."""


@dataclass(frozen=True, slots=True)
class RankedConcept:
    """A concept that is offered for a code. It is a guess until a person approves it."""

    concept: Concept
    probability: float
    reason: str = ""
