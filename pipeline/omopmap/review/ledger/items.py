"""Finding what a decision is about, in a dictionary and a CDM that may have changed since."""

import hashlib
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from omopmap.review.ledger.codebook import AddedCodes, Codebook
from omopmap.review.ledger.lineage import Lineage
from omopmap.schema.catalogue import translate
from omopmap.schema.codes import Code
from omopmap.schema.decision import Decision, Scope, Steward, Target, Verb
from omopmap.schema.dictionary import Column
from omopmap.schema.names import Key, key
from omopmap.schema.source import Version


class Item(NamedTuple):
    """What a decision is about: a column, a table, a field, a flow or a code."""

    scope: Scope
    position: int
    """In `dictionary.columns`, `dictionary.tables` or `cdm.fields`, as the scope says.

    A flow's is its place in the grid of source tables by CDM tables: see `Items.flow`. A code's is
    `ColumnCode.position`.
    """


def fingerprint(*texts: str) -> str:
    """A hash that case and spacing do not alter.

    >>> fingerprint("Date of  birth") == fingerprint("date of birth")
    True
    """
    plain = "\n".join(" ".join(text.casefold().split()) for text in texts)
    return hashlib.sha256(plain.encode()).hexdigest()[:16]


def column_fingerprint(column: Column) -> str:
    """A hash of all that the dictionary says of a column. If it changes, the column reopens."""
    parts = column.type, column.description, str(column.primary_key), column.references
    return fingerprint(*column.key, *parts)


def unchanged_fingerprints(column: Column) -> set[str]:
    """The fingerprints of the column, with and without a full stop after its description."""
    texts = _with_or_without_stop(column.description)
    return {column_fingerprint(replace(column, description=text)) for text in texts}


def _with_or_without_stop(text: str) -> set[str]:
    bare = text.rstrip(". ")
    return {text, bare, f"{bare}."}


@dataclass(frozen=True)
class Items:
    """The items of one version of a dictionary and CDM, by position and by name."""

    version: Version
    added: AddedCodes = field(default_factory=dict)
    lineage: Lineage = field(default_factory=Lineage)

    @cached_property
    def codes(self) -> Codebook:
        """The codes of the dictionary, with those added to a column under any of its names."""
        added: dict[Key, tuple[Code, ...]] = {}
        for name, codes in self.added.items():
            added[self.today(name)] = (*added.get(self.today(name), ()), *codes)
        return Codebook(self.version.dictionary, added)

    def today(self, name: Key) -> Key:
        """This version's name for a column, or for a table under an empty column name."""
        if name in self.version.dictionary.index or name in self.tables:
            return name
        return self.lineage.names.get(name, name)

    def former_fingerprints(self, column: int) -> set[str]:
        """The fingerprints that a column had in earlier versions."""
        now = self.version.dictionary.columns[column]
        former = set(map(column_fingerprint, self.lineage.forms_of.get(now.key, ())))
        return former and former - unchanged_fingerprints(now)

    def covers(self, decision: Decision, column: int) -> bool:
        """Whether `decision` is a "feeds none" that settles the column as it is now."""
        now = self.version.dictionary.columns[column]
        return bool(decision.covers and decision.covers & unchanged_fingerprints(now))

    @cached_property
    def fingerprints(self) -> list[str]:
        """The fingerprint of each column."""
        return [column_fingerprint(column) for column in self.version.dictionary.columns]

    @cached_property
    def spans(self) -> list[range]:
        """The positions of each table's columns."""
        spans, start = [], 0
        for table in self.version.dictionary.tables:
            spans.append(range(start, start := start + len(table.columns)))
        return spans

    @cached_property
    def tables(self) -> dict[Key, int]:
        """The position of each source table, under its name and an empty column name."""
        return {key(table.name, ""): t for t, table in enumerate(self.version.dictionary.tables)}

    @cached_property
    def targets(self) -> dict[Key, int]:
        """The position of each CDM field, and of each CDM table under an empty field name."""
        cdm = self.version.cdm
        return cdm.index | {key(table.name, ""): t for t, table in enumerate(cdm.tables)}

    def flow(self, table: int, cdm_table: int) -> Item:
        """The flow between a source table and a CDM table, given their positions."""
        return Item(Scope.FLOW, table * len(self.version.cdm.tables) + cdm_table)

    def has(self, item: Item) -> bool:
        """Whether this version has an item at that position."""
        if item.scope is Scope.CODE:
            return self.codes.get(item.position) is not None
        dictionary, cdm = self.version.dictionary, self.version.cdm
        counts = {
            Scope.COLUMN: len(dictionary.columns),
            Scope.TABLE: len(dictionary.tables),
            Scope.FIELD: len(cdm.fields),
            Scope.FLOW: len(dictionary.tables) * len(cdm.tables),
        }
        return 0 <= item.position < counts[item.scope]

    def decision(
        self, verb: Verb, item: Item, steward: Steward, at: datetime, **details: Any
    ) -> Decision:
        """A decision on `item`. `details` sets its other attributes."""
        if item.scope is Scope.CODE:
            own = self.codes[item.position]
            details |= {"code": own.text, "unit": own.unit}
        return Decision(verb, *self.describe(item), steward, at, **details)

    def describe(self, item: Item) -> tuple[Scope, str, str, str]:
        """The scope, table, name and fingerprint that a decision on `item` records."""
        scope, position = item
        if scope is Scope.COLUMN:
            column = self.version.dictionary.columns[position]
            return scope, column.table, column.name, self.fingerprints[position]
        if scope is Scope.CODE:
            own = self.codes[position]
            column = self.version.dictionary.columns[own.column]
            return scope, column.table, column.name, own.code.name and fingerprint(own.code.name)
        if scope is Scope.TABLE:
            return scope, self.version.dictionary.tables[position].name, "", ""
        if scope is Scope.FLOW:
            t, c = divmod(position, len(self.version.cdm.tables))
            return (
                scope,
                self.version.dictionary.tables[t].name,
                self.version.cdm.tables[c].name,
                "",
            )
        field = self.version.cdm.fields[position]
        return scope, field.table, field.name, ""

    def title(self, item: Item) -> str:
        """Name an item for people, as in `visit.kind` or `visit.kind, code 'IP'`."""
        scope, table, name, _ = self.describe(item)
        if scope is Scope.CODE:
            own = self.codes[item.position]
            part = f"code {own.text!r}" if own.text else "its unit" if own.unit else "its concept"
            return f"{table}.{name}, {part}"
        return {
            Scope.TABLE: f"table {table}",
            Scope.FLOW: f"rules from {table} to {name}",
            Scope.FIELD: f"constant for {table}.{name}",
        }.get(scope, f"{table}.{name}")

    def find(self, decision: Decision) -> Item | None:
        """The item that a decision is about, even if renamed. None if this version lacks it."""
        name = key(decision.table, decision.name)
        if decision.scope is Scope.FLOW:
            t, c = self.tables.get(self.today((name[0], ""))), self.targets.get((name[1], ""))
            return None if t is None or c is None else self.flow(t, c)
        if decision.scope is Scope.FIELD:
            position = self.targets.get(self._translate(name) or ("", ""))
        elif decision.scope is Scope.TABLE:
            position = self.tables.get(self.today(name))
        else:
            position = self.version.dictionary.index.get(self.today(name))
        if decision.scope is Scope.CODE and position is not None:
            position = self.codes.find(position, decision.code, unit=decision.unit)
        return None if position is None else Item(decision.scope, position)

    def carry(self, decision: Decision, item: Item) -> Decision | None:
        """`decision` with this version's CDM names, or None if its item was renamed or changed."""
        if self.is_renamed(decision, item) or self.has_changed(decision, item):
            return None
        return self._in_this_cdm(decision)

    def is_renamed(self, decision: Decision, item: Item) -> bool:
        """Whether the source's table or column had another name when `decision` was made."""
        scope, table, name, _ = self.describe(item)
        return scope is not Scope.FIELD and key(decision.table, decision.name) != key(table, name)

    def inherit(self, answer: Decision, item: Item) -> Decision | None:
        """Turn an answer that a change set aside into a proposal for the item as it is now.

        Return None if one of its fields is gone, or if its code may now mean something else.
        """
        moved = self._in_this_cdm(answer)
        other_meaning = answer.code and self.has_changed(answer, item)
        if not moved or moved.verb is not Verb.ANSWER or other_meaning:
            return None
        dictionary = self.version.dictionary
        targets = tuple(self.lineage.reworded(t, answer.table, dictionary) for t in moved.targets)
        return replace(moved, verb=Verb.PROPOSE, targets=targets, rejected=())

    def has_changed(self, decision: Decision, item: Item) -> bool:
        """Whether a column is described otherwise now, or a code has another name.

        A code that only gains or loses its name has not changed, and a table never has.
        """
        now = self.describe(item)[3]
        if not now or decision.fingerprint in ("", now):
            return False
        if item.scope is Scope.CODE:
            names = _with_or_without_stop(self.codes[item.position].code.name)
            return decision.fingerprint not in map(fingerprint, names)
        column = self.version.dictionary.columns[item.position]
        return decision.fingerprint not in unchanged_fingerprints(column)

    def _in_this_cdm(self, decision: Decision) -> Decision | None:
        """Follow renamed fields.

        An answer whose field is gone becomes a reopening, so that what it replaced stays replaced.
        """
        named = (*decision.targets, *decision.rejected)
        if all(
            target.key in self.targets or not target.table or target.concept for target in named
        ):
            return decision
        carried = tuple(moved for target in named if (moved := self.target_of(target)))
        if len(carried) < len(named):
            reopened = replace(decision, verb=Verb.REOPEN, targets=(), rejected=())
            return None if decision.verb is Verb.REJECT else reopened
        count = len(decision.targets)
        return replace(decision, targets=carried[:count], rejected=carried[count:])

    def target_of(self, target: Target) -> Target | None:
        """`target` under its name in this version's CDM, or None if that lacks it."""
        name = self._translate(target.key)
        return replace(target, table=name[0], name=name[1]) if name else None

    def _translate(self, name: Key) -> Key | None:
        return name if name in self.targets else translate(name, self.version.cdm)
