"""Finding what a decision is about, in a dictionary and a CDM that may have changed since."""

import hashlib
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from omopmap.review.ledger.codebook import AddedCodes, Codebook
from omopmap.schema.catalogue import translate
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


@dataclass(frozen=True)
class Items:
    """The items of one version of a dictionary and CDM, by position and by name."""

    version: Version
    added: AddedCodes = field(default_factory=dict)

    @cached_property
    def codes(self) -> Codebook:
        """The codes of the dictionary, with those that were added."""
        return Codebook(self.version.dictionary, self.added)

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
            table = self.version.dictionary.tables[position]
            return scope, table.name, "", fingerprint(table.name, table.description)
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

    def find(self, decision: Decision) -> Item | None:
        """The item that a decision is about, or None if this version no longer has it."""
        name = key(decision.table, decision.name)
        if decision.scope is Scope.FLOW:
            t, c = self.tables.get((name[0], "")), self.targets.get((name[1], ""))
            return None if t is None or c is None else self.flow(t, c)
        if decision.scope is Scope.FIELD:
            position = self.targets.get(self._translate(name) or ("", ""))
        elif decision.scope is Scope.TABLE:
            position = self.tables.get(name)
        else:
            position = self.version.dictionary.index.get(name)
        if decision.scope is Scope.CODE and position is not None:
            position = self.codes.find(position, decision.code, unit=decision.unit)
        return None if position is None else Item(decision.scope, position)

    def carry(self, decision: Decision, item: Item) -> Decision | None:
        """Translate `decision` to this version's CDM names. Return None if its item has changed.

        An answer whose target is gone becomes a reopening, so that what it replaced stays replaced.
        """
        now = self.describe(item)[3]
        if item.scope is Scope.CODE:  # Gaining or losing a name is no change of meaning.
            return decision if decision.fingerprint in ("", now) or not now else None
        if decision.fingerprint != now:
            return None
        named = (*decision.targets, *decision.rejected)
        if all(target.key in self.targets or not target.table for target in named):
            return decision
        carried = tuple(moved for target in named if (moved := self._move(target)))
        if len(carried) < len(named):
            reopened = replace(decision, verb=Verb.REOPEN, targets=(), rejected=())
            return None if decision.verb is Verb.REJECT else reopened
        count = len(decision.targets)
        return replace(decision, targets=carried[:count], rejected=carried[count:])

    def _move(self, target: Target) -> Target | None:
        name = self._translate(target.key)
        return replace(target, table=name[0], name=name[1]) if name else None

    def _translate(self, name: Key) -> Key | None:
        return name if name in self.targets else translate(name, self.version.cdm)
