"""A source's current mapping, and the numbered ones that a lead has signed."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from omopmap.schema.consultation import Consultation
from omopmap.schema.mapping import Pair
from omopmap.schema.values import ValueRow

FORMAT = 2
"""The version of the records that this omopmap stores."""

_SIGNED = (
    *("source_table", "source_column", "target_table", "target_column", "status", "kind"),
    *("probability", "group", "logic", "comment", "decided_by", "decided_at"),
)
"""The attributes of a pair that every release's hash covers."""
_SIGNED_IF_SET = ("expression", "vocabulary", "filter", "join", "by_domain")
"""Attributes that the hash covers only if set. Add new ones here, so that old hashes stay valid."""
_SIGNED_OF_VALUES = (
    *("source_table", "source_column", "code", "concept_id", "field", "makes_row", "name"),
    *("decided_by", "decided_at", "comment"),
)
"""The attributes of a value map's row that the hash covers."""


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
    codes: int = 0
    """How many codes need concepts."""
    codes_reviewed: int = 0
    codes_disputed: int = 0

    @property
    def codes_open(self) -> int:
        return self.codes - self.codes_reviewed - self.codes_disputed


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
    values: tuple[ValueRow, ...] = ()
    """The value maps: reviewed codes only."""

    @cached_property
    def settled(self) -> tuple[Pair, ...]:
        """The pairs that a release of this draft holds."""
        return tuple(p for p in self.pairs if p.settled)

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of all that a lead would be signing."""
        about = self.dictionary_hash, self.cdm, self.model
        return _digest(*about, self.settled, self.open, self.values)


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
    values: tuple[ValueRow, ...] = ()

    @property
    def digest(self) -> str:
        """The digest of a draft that holds the same."""
        about = self.manifest.dictionary_hash, self.manifest.cdm, self.manifest.model
        return _digest(*about, self.pairs, self.open, self.values)


def _digest(
    dictionary_hash: str,
    cdm: str,
    model: str,
    pairs: Iterable[Pair],
    open: Sequence[object],
    values: Iterable[ValueRow],
) -> str:
    rows = [
        [getattr(pair, name) for name in _SIGNED]
        + [(name, value) for name in _SIGNED_IF_SET if (value := getattr(pair, name))]
        for pair in pairs
    ]
    content = [dictionary_hash, cdm, model, rows, open]
    # A mapping with no value map hashes as it did before there were any.
    content += [[getattr(row, name) for name in _SIGNED_OF_VALUES] for row in values]
    return hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()
