"""Differences: between two versions of a dictionary and CDM, and between two mappings."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from omopmap.review.ledger.items import (
    Item,
    column_fingerprint,
    fingerprint,
    unchanged_fingerprints,
)
from omopmap.review.ledger.ledger import Ledger
from omopmap.schema.catalogue import translate
from omopmap.schema.cdm import Cdm, Field
from omopmap.schema.codes import Code
from omopmap.schema.decision import Decision, Scope
from omopmap.schema.dictionary import Column, Table
from omopmap.schema.mapping import Pair
from omopmap.schema.names import Key, key
from omopmap.schema.release import Release
from omopmap.schema.source import Version
from omopmap.schema.values import ValueRow

SUBJECTS = {
    Scope.COLUMN: "columns",
    Scope.TABLE: "tables",
    Scope.FLOW: "rules",
    Scope.FIELD: "constants",
    Scope.CODE: "codes",
}
"""What the answers of each scope are about, in the order that they are listed."""
_ASPECTS = {"type": "type", "description": "description", "primary_key": "key", "references": "key"}


@dataclass(frozen=True, slots=True)
class AnswerChange:
    """An answer that a new version reopened, or lost with what it was about."""

    answer: Decision
    """The answer, under the names of the older version."""
    item: Item | None
    """What it is about in the newer version; None if it is lost."""
    subject: str
    """What it is about in words: by its new name, unless it is lost."""
    reason: str


@dataclass(frozen=True, slots=True)
class AnswerCounts:
    """What a new version did to the answers of one scope."""

    kept: int
    reopened: int
    lost: int

    def __str__(self) -> str:
        return f"{self.kept:,} kept, {self.reopened:,} reopened, {self.lost:,} lost"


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
    renamed: tuple[tuple[Column, Column], ...]
    """Before and after: it or its table has another name, and it may have changed too."""
    renamed_tables: tuple[tuple[Table, Table], ...]
    added_fields: tuple[Field, ...]
    removed_fields: tuple[Field, ...]
    renamed_fields: tuple[tuple[Field, Field], ...]
    counts: Mapping[str, AnswerCounts]
    """The counts of columns, and of each other of `SUBJECTS` that had any answer."""
    answers: tuple[AnswerChange, ...]
    """Every answer that was not kept."""
    kept: int
    """How many columns keep their answers."""
    reopened: tuple[Column, ...]
    """The columns that had an answer and now need a new one."""
    lost: tuple[Column, ...]
    """The columns that had an answer and are gone."""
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


def preview(ledger: Ledger, version: Version) -> VersionChange:
    """What it would change to add `version` after the ledger's own."""
    items = ledger.items
    lineage = items.lineage.then(items.version.dictionary, version.dictionary)
    later = Ledger(replace(items, version=version, lineage=lineage))
    return between_versions(ledger, later.extended(ledger.decisions, ledger.assessments))


def between_versions(earlier: Ledger, later: Ledger) -> VersionChange:
    """Compare two versions, given a ledger of the same decisions under each."""
    before, after = earlier.items.version, later.items.version
    same = _same_columns(earlier, later)
    old, new = before.dictionary.columns, after.dictionary.columns
    pairs = [(old[was], new[now]) for now, was in sorted(same.items()) if old[was] != new[now]]
    remaining = set(same.values())
    moved = {field: translate(field.key, after.cdm) for field in before.cdm.fields}
    reached = set(moved.values())
    answered = [item for item in _in_order(earlier.verdicts) if earlier.verdict(*item).answers]
    changes = {item: each for item in answered if (each := _answer_change(earlier, later, item))}
    counts = _counts(answered, changes)
    columns = {at: each.item for (scope, at), each in changes.items() if scope is Scope.COLUMN}
    return VersionChange(
        before.number,
        after.number,
        before.cdm.version,
        after.cdm.version,
        added=tuple(column for i, column in enumerate(new) if i not in same),
        removed=tuple(column for i, column in enumerate(old) if i not in remaining),
        changed=tuple(
            (was, now)
            for was, now in pairs
            if was.key == now.key and column_fingerprint(was) not in unchanged_fingerprints(now)
        ),
        renamed=tuple((was, now) for was, now in pairs if was.key != now.key),
        renamed_tables=tuple(
            (table, after.dictionary.tables[later.items.tables[name]])
            for table in before.dictionary.tables
            if (name := later.items.today(key(table.name, ""))) != key(table.name, "")
            if name in later.items.tables
        ),
        added_fields=tuple(field for field in after.cdm.fields if field.key not in reached),
        removed_fields=tuple(field for field, name in moved.items() if not name),
        renamed_fields=tuple(
            (field, after.cdm.fields[after.cdm.index[name]])
            for field, name in moved.items()
            if name and name != field.key
        ),
        counts=counts,
        answers=tuple(changes.values()),
        kept=counts[SUBJECTS[Scope.COLUMN]].kept,
        reopened=tuple(new[item.position] for item in columns.values() if item),
        lost=tuple(old[i] for i, item in columns.items() if not item),
        codes=tuple(_code_changes(earlier, later, same)),
    )


def why_reopened(ledger: Ledger, scope: Scope, position: int, answer: Decision) -> str:
    """Say which changes to an item of the ledger set its earlier `answer` aside."""
    items, item = ledger.items, Item(Scope(scope), position)
    scope, table, name, now = items.describe(item)
    was = None
    if scope is Scope.COLUMN:
        forms = items.lineage.forms_of.get(key(table, name), ())
        named = {answer.fingerprint, *answer.covers}
        was = next((form for form in forms if column_fingerprint(form) in named), None)
    reasons = []
    if answer.table.casefold() != table.casefold() and scope is not Scope.FIELD:
        reasons.append(f"{'it' if scope is Scope.TABLE else 'its table'} was called {answer.table}")
    called = was.name if was else answer.name
    if scope in (Scope.COLUMN, Scope.CODE) and called.casefold() != name.casefold():
        reasons.append(f"{'it' if scope is Scope.COLUMN else 'its column'} was called {called}")
    if was:
        column = items.version.dictionary.columns[item.position]
        differing = (a for a in _ASPECTS if _aspect(was, a) != _aspect(column, a))
        reasons += dict.fromkeys(f"its {_ASPECTS[aspect]} changed" for aspect in differing)
    elif scope is Scope.CODE and items.has_changed(answer, item) and (answer.code or not reasons):
        reasons.append("its name changed" if answer.code else "its column's description changed")
    elif scope is Scope.COLUMN and not reasons and answer.fingerprint != now:
        reasons.append("it is described otherwise")
    gone = (t for t in answer.targets if t.table and not t.concept and not items.target_of(t))
    reasons += dict.fromkeys(f"the CDM has no {'.'.join(filter(None, t.key))}" for t in gone)
    return ", and ".join(reasons)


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


def _same_columns(earlier: Ledger, later: Ledger) -> dict[int, int]:
    """For each column of the later version that the earlier had, its position there."""
    index = later.items.version.dictionary.index
    columns = enumerate(earlier.items.version.dictionary.columns)
    return {index[name]: i for i, c in columns if (name := later.items.today(c.key)) in index}


def _in_order(items: Iterable[Item]) -> list[Item]:
    scopes = list(SUBJECTS)
    return sorted(items, key=lambda item: (scopes.index(item.scope), item.position))


def _answer_change(earlier: Ledger, later: Ledger, item: Item) -> AnswerChange | None:
    """What became of an item's answer; None if it was kept."""
    answer = earlier.verdict(*item).answers[-1]
    if answer.scope is not item.scope:  # Its table's "feeds none" is the column's answer.
        scope, table, name, own = earlier.items.describe(item)
        answer = replace(answer, scope=scope, table=table, name=name, fingerprint=own)
        answer = replace(answer, covers=frozenset())
    if not (now := later.items.find(answer)):
        return AnswerChange(answer, None, earlier.items.title(item), _why_lost(later, answer))
    if later.verdict(*now).answers:
        return None
    return AnswerChange(answer, now, later.items.title(now), why_reopened(later, *now, answer))


def _why_lost(later: Ledger, answer: Decision) -> str:
    items, scope = later.items, answer.scope
    if scope is Scope.FIELD:
        return "the CDM has no such field"
    if items.today(key(answer.table, "")) not in items.tables:
        return "it was removed" if scope is Scope.TABLE else "its table was removed"
    if scope is Scope.FLOW:
        return f"the CDM has no {answer.name}"
    has_column = items.today(key(answer.table, answer.name)) in items.version.dictionary.index
    return "its column was removed" if scope is Scope.CODE and not has_column else "it was removed"


def _aspect(column: Column, name: str) -> str:
    return fingerprint(str(getattr(column, name)).rstrip(". "))


def _counts(answered: list[Item], changes: Mapping[Item, AnswerChange]) -> dict[str, AnswerCounts]:
    had = Counter(item.scope for item in answered)
    lost = Counter(item.scope for item, change in changes.items() if not change.item)
    reopened = Counter(item.scope for item in changes) - lost
    return {
        subject: AnswerCounts(had[own] - reopened[own] - lost[own], reopened[own], lost[own])
        for own, subject in SUBJECTS.items()
        if had[own] or own is Scope.COLUMN
    }


def _code_changes(earlier: Ledger, later: Ledger, same: Mapping[int, int]) -> Iterator[CodeChange]:
    old, new = earlier.items.version.dictionary, later.items.version.dictionary
    for i, before in sorted(same.items()):
        column = new.columns[i]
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
