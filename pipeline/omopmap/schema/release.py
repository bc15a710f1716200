"""A source's current mapping, and the numbered ones that a lead has signed."""

import hashlib
import json
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cached_property
from operator import attrgetter

from omopmap.schema.mapping import Pair


@dataclass(frozen=True, slots=True)
class Progress:
    """Counts of columns: `reviewed`, `auto`, `disputed` and `open` add up to `columns`."""

    columns: int
    reviewed: int
    auto: int
    disputed: int
    open: int
    unmapped: int
    """Those of `reviewed` and `auto` that map to nothing."""
    disputes: int
    """On columns, tables and constants together."""
    unfed: int
    """Required fields of the fed CDM tables that nothing settled feeds."""


@dataclass(frozen=True)
class Draft:
    source: str
    version: int
    """Of the dictionary."""
    dictionary_hash: str
    cdm: str
    model: str
    revision: int
    """How many decisions it takes in."""
    pairs: tuple[Pair, ...]
    open: tuple[tuple[str, str], ...]
    """The table and name of each column whose whole answer is not settled."""
    progress: Progress

    @cached_property
    def settled(self) -> tuple[Pair, ...]:
        """The pairs that a release of this draft holds."""
        return tuple(p for p in self.pairs if p.settled)

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of all that a lead would be signing."""
        pairs = list(map(attrgetter(*(field.name for field in fields(Pair))), self.settled))
        content = self.dictionary_hash, self.cdm, self.model, pairs, self.open
        return hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()


@dataclass(frozen=True, slots=True)
class Manifest:
    source: str
    release: int
    signed_by: str
    signed_at: datetime
    dictionary_version: int
    dictionary_hash: str
    cdm: str
    model: str
    decisions: int
    draft_hash: str
    progress: Progress


@dataclass(frozen=True, slots=True)
class Release:
    manifest: Manifest
    pairs: tuple[Pair, ...]
    """`reviewed` and `auto` only; those of kind `none` are the unmapped columns."""
    open: tuple[tuple[str, str], ...]
