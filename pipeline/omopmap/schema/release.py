"""A source's current mapping, and the numbered ones that a lead has signed."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from omopmap.schema.consultation import Consultation
from omopmap.schema.mapping import Pair

FORMAT = 2
"""The version of the records that this omopmap stores."""

_SIGNED = (
    *("source_table", "source_column", "target_table", "target_column", "status", "kind"),
    *("probability", "group", "logic", "comment", "decided_by", "decided_at"),
)
"""The attributes of a pair that every release's hash covers."""
_SIGNED_IF_SET = ("expression", "vocabulary", "filter", "join", "by_domain")
"""Attributes that the hash covers only if set. Add new ones here, so that old hashes stay valid."""


@dataclass(frozen=True, slots=True)
class Progress:
    """Counts of columns: `reviewed`, `auto`, `disputed` and `open` add up to `columns`."""

    columns: int
    reviewed: int
    auto: int
    disputed: int
    open: int
    unmapped: int
    """How many of the `reviewed` and `auto` columns map to nothing."""
    disputes: int
    """How many items of any scope are in dispute."""
    obstacles: int | None = None
    """How many things stop the settled pairs from building. None in records of format 1."""


@dataclass(frozen=True)
class Draft:
    """A source's current mapping: people's answers, and the matcher's where there are none."""

    source: str
    version: int
    """The version of the dictionary."""
    dictionary_hash: str
    cdm: str
    model: str
    revision: int
    """How many decisions it includes."""
    pairs: tuple[Pair, ...]
    open: tuple[tuple[str, str], ...]
    """The table and name of each column whose whole answer is not settled."""
    progress: Progress
    obstacles: tuple[str, ...] = ()
    """What stops the settled pairs from building, a line each."""
    language_model: Consultation | None = None
    """What the site's language model contributed to the scores, if one was asked."""

    @cached_property
    def settled(self) -> tuple[Pair, ...]:
        """The pairs that a release of this draft holds."""
        return tuple(p for p in self.pairs if p.settled)

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of all that a lead would be signing."""
        return _digest(self.dictionary_hash, self.cdm, self.model, self.settled, self.open)


@dataclass(frozen=True, slots=True)
class Manifest:
    """Who signed a release and when, and what it was made from."""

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
    format: int = 1
    """The record format that the release was signed in, which `draft_hash` was computed on."""
    language_model: Consultation | None = None


@dataclass(frozen=True, slots=True)
class Release:
    """A signed mapping. It never changes."""

    manifest: Manifest
    pairs: tuple[Pair, ...]
    """`reviewed` and `auto` only; those of kind `none` are the unmapped columns."""
    open: tuple[tuple[str, str], ...]

    @property
    def digest(self) -> str:
        """The digest of a draft that holds the same."""
        about = self.manifest.dictionary_hash, self.manifest.cdm, self.manifest.model
        return _digest(*about, self.pairs, self.open)


def _digest(
    dictionary_hash: str, cdm: str, model: str, pairs: Iterable[Pair], open: Sequence[object]
) -> str:
    rows = [
        [getattr(pair, name) for name in _SIGNED]
        + [(name, value) for name in _SIGNED_IF_SET if (value := getattr(pair, name))]
        for pair in pairs
    ]
    content = dictionary_hash, cdm, model, rows, open
    return hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()
