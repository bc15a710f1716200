"""What people say about a source. Decisions are only ever added, never changed."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Self

from omopmap.schema.codes import Concept
from omopmap.schema.mapping import DETAILS, Details, Kind
from omopmap.schema.names import Key, key


@dataclass(frozen=True, slots=True)
class Steward:
    """A person who decides."""

    name: str
    lead: bool = False
    """Whether they are a lead, who overrules the answers that they have seen, and signs."""


class Scope(StrEnum):
    """What a decision is about."""

    COLUMN = "column"
    TABLE = "table"
    FIELD = "field"
    """A CDM field that gets a constant or a note in place of a column."""
    FLOW = "flow"
    """A source table with a CDM table: their filter, joins and constants."""
    CODE = "code"
    """One of a column's values, or a wide table's result column, which needs concepts."""


class Verb(StrEnum):
    """What a decision does."""

    ANSWER = "answer"
    REJECT = "reject"
    PROPOSE = "propose"
    """An imported guess: it is offered on the card, and settles nothing."""
    REOPEN = "reopen"
    SKIP = "skip"
    UNDO = "undo"


class Origin(StrEnum):
    """Where a decision came from."""

    REVIEW = "review"
    CHECK = "check"
    """The answer to a check question: it measures the steward, and changes no mapping."""
    IMPORT = "import"
    VOCABULARY = "vocabulary"
    """A new version of the vocabulary, which retired a concept of the answer."""

    @property
    def unattended(self) -> bool:
        """Whether it is no steward's own: it is in no history, and any steward can replace it."""
        return self in (Origin.IMPORT, Origin.VOCABULARY)


@dataclass(frozen=True, slots=True)
class Target(Details):
    """A CDM field or a code's concept in an answer, with all that the answer says about it.

    A table step's targets have no `name`, and "maps to nothing" has no `table` either. Every
    attribute but `score` counts when two answers are compared.
    """

    table: str
    name: str
    kind: Kind
    score: float | None = field(default=None, compare=False, repr=False)
    """The matcher's probability at the time. None if a rule added the field, not the steward."""
    finished: bool = False
    """In an imported proposal: this pair was reviewed, though the column's others were not."""
    concept: Concept | None = field(default=None, compare=False, repr=False)
    """In a code's answer: the concept as the vocabulary had it. Its id is the target's `name`."""

    @classmethod
    def of(cls, concept: Concept) -> Self:
        """The target that maps a code to `concept`."""
        return cls("concept", str(concept.id), Kind.LOOKUP, concept=concept)

    @property
    def key(self) -> Key:
        return key(self.table, self.name)

    @property
    def texts(self) -> tuple[str, ...]:
        """What a person wrote on it, apart from its group."""
        return tuple(filter(None, (getattr(self, name) for name in DETAILS if name != "group")))


NOTHING = Target("", "", Kind.NONE)
"""The answer "maps to nothing" or, for a code, "no concept"."""
NO_ROW = Target("", "no row", Kind.NONE)
BARE_ROW = Target("", "a row with no concept", Kind.NONE)
MAKES_ROW = {NO_ROW.key: False, BARE_ROW.key: True}
"""The two answers that only a yes/no or checkbox value has, and whether each makes a row."""


@dataclass(frozen=True, slots=True)
class Answer:
    """All that a decision puts in the mapping. Stewards agree only if their answers are equal."""

    targets: frozenset[Target]
    by_domain: bool = False
    """Each event table takes only the rows whose code is in its domain."""


@dataclass(frozen=True, slots=True)
class Decision:
    """One thing that a person said about one item."""

    verb: Verb
    scope: Scope
    table: str
    name: str
    """The column, the field, or a flow's CDM table; empty for a table."""
    fingerprint: str
    """The item's fingerprint when it was decided. The decision applies while that is unchanged."""
    steward: Steward
    at: datetime
    targets: tuple[Target, ...] = ()
    rejected: tuple[Target, ...] = ()
    by_domain: bool = False
    """The event table depends on the code's vocabulary domain."""
    covers: frozenset[str] = frozenset()
    """For a table that feeds nothing, the fingerprints of the columns that this settles."""
    rival: float | None = None
    """The matcher's highest probability among the answers that the steward did not take."""
    confidence: float | None = None
    seconds: float | None = None
    seen: int = 0
    """The number of the last decision whose outcome the steward was shown."""
    origin: Origin = Origin.REVIEW
    undoes: int = 0
    """For an undo, the number of the action that it withdraws."""
    code: str = ""
    """For a code: its text. Empty for a result column itself."""
    unit: bool = False
    """For a result column itself: it is about the unit, and not the column's own concept."""
    bulk: bool = False
    """It was approved with many others at once, so it is no judgement of its own."""
    number: int = 0
    """Its place among the source's decisions, from 1. The store sets it."""
    action: int = 0
    """The number of its action, which is that of the action's first decision. The store sets it."""

    @property
    def blind(self) -> bool:
        """Whether its page hid the decisions before it."""
        return not self.seen and self.action > 1

    @property
    def author(self) -> str:
        """Who is credited with it, and how they made it."""
        if self.origin is Origin.IMPORT:
            return f"imported by {self.steward.name}"
        return f"{self.steward.name} (in bulk)" if self.bulk else self.steward.name

    @property
    def answer(self) -> Answer:
        return Answer(frozenset(self.targets), self.by_domain)

    @property
    def choice(self) -> frozenset[Key]:
        """The fields or concepts that it names, which is all that the calibrator judges."""
        return frozenset(target.key for target in self.targets)

    @property
    def texts(self) -> set[str]:
        """Every note and rule on its targets."""
        return {text for target in self.targets for text in target.texts}


@dataclass(frozen=True, slots=True)
class Assessment:
    """The calibrator's view of a decision. Later evidence revises it, until it is signed."""

    probabilities: tuple[float, ...]
    """For each of its `targets`, then its `rejected`: the probability that the steward was right.
    """
    doubted: bool
    """Whether the decision should go to a second steward or a lead."""
