"""Differences: between two versions of a dictionary and CDM, and between two mappings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from omopmap.review.ledger.items import column_fingerprint
from omopmap.review.ledger.ledger import Ledger
from omopmap.schema.catalogue import translate
from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.codes import Code
from omopmap.schema.decision import Scope
from omopmap.schema.dictionary import Column
from omopmap.schema.mapping import Pair
from omopmap.schema.names import Key
from omopmap.schema.release import Release
from omopmap.schema.values import ValueRow


@dataclass(frozen=True, slots=True)
class CodeChange:
    """A code that a new dictionary added, removed or renamed."""

    column: Column
    before: Code | None
    after: Code | None
    reopened: bool
    """Whether it had an answer and now needs a new one."""


@dataclass(frozen=True, slots=True)
class ValueChange:
    """A code whose answer differs between two releases. A side with no answer has no rows."""

    before: tuple[ValueRow, ...]
    after: tuple[ValueRow, ...]

    @property
    def row(self) -> ValueRow:
        """Any of its rows, for the code and its column."""
        return (self.after or self.before)[0]


@dataclass(frozen=True, slots=True)
class VersionChange:
    """What differs between two versions of a dictionary and CDM, and what became of the answers."""

    old: int
    new: int
    old_cdm: str
    new_cdm: str
    added: tuple[Column, ...]
    removed: tuple[Column, ...]
    changed: tuple[tuple[Column, Column], ...]
    """Before and after: a different type, description or key."""
    added_fields: tuple[Field, ...]
    removed_fields: tuple[Field, ...]
    renamed_fields: tuple[tuple[Field, Field], ...]
    kept: int
    """How many columns keep their answers."""
    reopened: tuple[Column, ...]
    """The columns that had an answer and now need a new one."""
    codes: tuple[CodeChange, ...]
    """The changes to the value lists of the columns that both versions have."""


@dataclass(frozen=True, slots=True)
class ReleaseChange:
    """The pairs and codes that differ between two releases."""

    old: int
    new: int
    added: tuple[Pair, ...]
    removed: tuple[Pair, ...]
    changed: tuple[tuple[Pair, Pair], ...]
    """Before and after: a different status, kind or detail, or a renamed field."""
    values: tuple[ValueChange, ...]


def between_versions(earlier: Ledger, later: Ledger) -> VersionChange:
    """Compare two versions, given the source's ledger under each."""
    before, after = earlier.items.version, later.items.version
    was = {column.key: column for column in before.dictionary.columns}
    now = {column.key: column for column in after.dictionary.columns}
    moved = {field: translate(field.key, after.cdm) for field in before.cdm.fields}
    reached = set(moved.values())
    answered, carried = _answered(earlier), _answered(later)
    return VersionChange(
        before.number,
        after.number,
        before.cdm.version,
        after.cdm.version,
        tuple(column for name, column in now.items() if name not in was),
        tuple(column for name, column in was.items() if name not in now),
        tuple(
            (was[name], column)
            for name, column in now.items()
            if name in was and column_fingerprint(column) != column_fingerprint(was[name])
        ),
        tuple(field for field in after.cdm.fields if field.key not in reached),
        tuple(field for field, name in moved.items() if not name),
        tuple(
            (field, after.cdm.fields[after.cdm.index[name]])
            for field, name in moved.items()
            if name and name != field.key
        ),
        len(answered & carried),
        tuple(column for name, column in now.items() if name in answered and name not in carried),
        tuple(_code_changes(earlier, later)),
    )


def between_releases(before: Release, after: Release, cdm: Cdm) -> ReleaseChange:
    """Compare two releases. `cdm` is the later one's, so that renamed fields are matched."""
    was, now = _by_identity(before.pairs, cdm), _by_identity(after.pairs, cdm)
    return ReleaseChange(
        before.manifest.release,
        after.manifest.release,
        tuple(pair for identity, pair in now.items() if identity not in was),
        tuple(pair for identity, pair in was.items() if identity not in now),
        tuple(
            (was[identity], pair)
            for identity, pair in now.items()
            if identity in was and _details(pair) != _details(was[identity])
        ),
        tuple(_value_changes(before.values, after.values)),
    )


def _code_changes(earlier: Ledger, later: Ledger) -> Iterator[CodeChange]:
    old, new = earlier.items.version.dictionary, later.items.version.dictionary
    for i, column in enumerate(new.columns):
        if (before := old.index.get(column.key)) is None:
            continue
        was, now = ({c.code: c for c in each.codes} for each in (old.columns[before], column))
        for text in was | now:
            if text not in was or text not in now or was[text].name != now[text].name:
                lost = _has_answer(earlier, before, text) and not _has_answer(later, i, text)
                yield CodeChange(column, was.get(text), now.get(text), lost and text in now)


def _has_answer(ledger: Ledger, column: int, code: str) -> bool:
    position = ledger.items.codes.find(column, code)
    return position is not None and bool(ledger.verdict(Scope.CODE, position).answers)


def _value_changes(before: Iterable[ValueRow], after: Iterable[ValueRow]) -> Iterator[ValueChange]:
    sides = defaultdict[object, tuple[list[ValueRow], list[ValueRow]]](lambda: ([], []))
    for side, rows in enumerate((before, after)):
        for row in rows:
            sides[row.source, row.code, row.field][side].append(row)
    for was, now in sides.values():
        old, new = ({(r.concept_id, r.makes_row, r.comment) for r in own} for own in (was, now))
        if old != new:
            yield ValueChange(tuple(was), tuple(now))


def _answered(ledger: Ledger) -> set[Key]:
    columns = ledger.items.version.dictionary.columns
    return {
        column.key for i, column in enumerate(columns) if ledger.verdict(Scope.COLUMN, i).answers
    }


def _by_identity(pairs: Iterable[Pair], cdm: Cdm) -> dict[tuple[Key, Key, int], Pair]:
    """Key pairs by source, target and repeat number: a column may feed a field in many groups."""
    found: dict[tuple[Key, Key, int], Pair] = {}
    for pair in pairs:
        ends, repeat = (pair.source, translate(pair.target, cdm) or pair.target), 0
        while (*ends, repeat) in found:
            repeat += 1
        found[*ends, repeat] = pair
    return found


def _details(pair: Pair) -> tuple[object, ...]:
    return pair.target, pair.status, pair.kind, pair.by_domain, pair.details
