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
        domain = not self.domains or concept.domain in self.domains
        concept_class = not self.classes or concept.concept_class in self.classes
        return concept.standard and domain and concept_class


ANY = Allowed()


@dataclass(frozen=True, slots=True)
class RankedConcept:
    """A concept that is offered for a code. It is a guess until a person approves it."""

    concept: Concept
    probability: float
    reason: str = ""
