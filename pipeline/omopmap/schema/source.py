"""A source in a workspace, and a version of its dictionary."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from omopmap.schema.cdm import Cdm
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.hints import NO_HINTS, Hints


class ScoringStep(StrEnum):
    """How far a run that scores a source has got."""

    NONE = ""
    QUEUED = "queued"
    SCORING = "scoring"
    CHECKING = "checking"
    CONSULTING = "consulting"
    DRAFTING = "drafting"


@dataclass(frozen=True, slots=True)
class Source:
    """A source as it stood when it was read."""

    id: str
    name: str
    family: str
    """A group of sources too alike to test each other. By default, the source's own name."""
    trains: bool
    """False where the source has opted out of training."""
    version: int
    """The newest version of its dictionary, from 1."""
    locations: tuple[str, ...]
    """Where the newest version was read from: paths, URLs with no password, or `upload:NAME`."""
    files_hash: str
    scored_version: int
    """The version under review; 0 until the first run."""
    model: str
    scored_at: datetime | None
    revision: int
    """How many decisions it has."""
    assessed: int
    """How many of those decisions the calibrator has assessed."""
    drafted: int
    """How many of those decisions the draft includes; -1 if it must be made again anyway."""
    listed: int = 0
    """How many times codes were added to its columns."""
    folder: str = ""
    """Its folder among the workspace's files. A new name does not move it."""
    archived: bool = False
    """An archived source can be read, but is not changed, scored, built or learned from."""
    hints: Hints = NO_HINTS
    """What the user said about how to read the dictionary. It applies to the next version too."""
    step: ScoringStep = ScoringStep.NONE
    queued_at: datetime | None = None
    """When scoring was last asked for, by a new version or by a lead."""

    @property
    def awaits_scores(self) -> bool:
        """Whether scoring has been asked for, and has not yet succeeded."""
        return bool(self.step) or self.scored_version < self.version


@dataclass(frozen=True)
class Version:
    """A dictionary, with the CDM that it is mapped to."""

    number: int
    dictionary: Dictionary
    cdm: Cdm
