"""A source in a workspace, and a version of its dictionary."""

from dataclasses import dataclass
from datetime import datetime

from omopmap.schema.cdm import Cdm
from omopmap.schema.dictionary import Dictionary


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
    """Where the newest version was read from: paths, or URLs with no password."""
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

    @property
    def folder(self) -> str:
        """Its folder among the workspace's files."""
        return f"sources/{self.name}"


@dataclass(frozen=True)
class Version:
    """A dictionary, with the CDM that it is mapped to."""

    number: int
    dictionary: Dictionary
    cdm: Cdm
