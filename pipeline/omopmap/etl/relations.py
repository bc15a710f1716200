"""How a source's tables relate: its keys, and the joins that they allow or suggest."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property, lru_cache

from omopmap.errors import OmopmapError
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.mapping import Pair
from omopmap.schema.names import key

_LONGEST_PATH = 3
_REDCAP_ADDED = re.compile(r"redcap_\w+|(\w+?)___\w+|(\w+)_complete")


class RuleError(OmopmapError):
    """An expression, filter or join that cannot be used. Its message says why."""


@dataclass(frozen=True, slots=True)
class Join:
    """A table whose row completes the driving row."""

    table: str
    on: tuple[tuple[Column, Column], ...]
    """Pairs of its column and the earlier table's column. Empty for a REDCap form."""
    conditions: tuple[str, ...] = ()
    """SQL over its own columns: only rows that meet all of these are joined."""

    @property
    def reversed(self) -> "Join":
        """The same join in the other direction."""
        return Join(self.on[0][1].table, tuple((other, own) for own, other in self.on))

    def __str__(self) -> str:
        return " AND ".join(f"{qualified(own)} = {qualified(other)}" for own, other in self.on)


def qualified(column: Column) -> str:
    """Write a column as `table.column`, quoting the names that need it.

    >>> print(qualified(Column("orders", "order no")))
    orders."order no"
    """
    names = column.table, column.name
    return ".".join(n if re.fullmatch(r"[^\W\d]\w*", n) else quoted(n) for n in names)


def quoted(name: str) -> str:
    """A name in SQL's double quotes."""
    return '"' + name.replace('"', '""') + '"'


class Relations:
    """A dictionary, indexed by its names and keys."""

    def __init__(self, dictionary: Dictionary, pairs: Sequence[Pair] = ()) -> None:
        self.dictionary, self._pairs = dictionary, pairs
        self.tables = {table.name.casefold(): table for table in dictionary.tables}
        self._paths: dict[str, dict[str, list[tuple[Join, ...]]]] = {}
        self._keys: dict[str, tuple[Column, ...]] = {}

    def table(self, name: str) -> Table:
        """The table of that name, whatever its case."""
        if name.casefold() not in self.tables:
            raise RuleError(f"The dictionary has no table {name}.")
        return self.tables[name.casefold()]

    def find(self, table: str, name: str) -> Column | None:
        """Find a table's column, or None. In a REDCap project, any form's column is found."""
        if (position := self.dictionary.index.get(key(table, name))) is not None:
            return self.dictionary.columns[position]
        if not self.flat:
            return None
        name = name.casefold()
        if name not in self._by_name and (added := _REDCAP_ADDED.fullmatch(name)):
            known = added[1] in self._by_name or added[2] in self.tables or not added.lastindex
            return Column(table, name) if known else None
        return self._by_name.get(name)

    def resolve(self, table: str, name: str, scope: Sequence[str]) -> Column:
        """Find the column that SQL names.

        A bare name is tried in the first table of `scope` first.
        """
        if table and not self.flat and self.table(table).name not in scope:
            raise RuleError(f"{table} is not joined to {scope[0]}. State the join first.")
        for tables in [[table]] if table else [scope[:1], scope[1:]]:
            found = list(dict.fromkeys(filter(None, (self.find(each, name) for each in tables))))
            if len(found) > 1:
                raise RuleError(f"Several tables have {name}. Write it as {qualified(found[0])}.")
            if found:
                return found[0]
        own = self.table(table or scope[0])
        close = get_close_matches(name, [column.name for column in own.columns[:500]], 1)
        hint = f"Did you mean {close[0]}?" if close else "Text goes in single quotes: 'so'."
        raise RuleError(f"{own.name} has no column {name}. {hint}")

    @cached_property
    def flat(self) -> bool:
        """Whether it is a REDCap project, whose tables are forms that share the rows of one file.

        Its dictionary is like one, and its mapping states no join and names no person by another
        form's column.
        """
        people = {p.source for p in self._pairs if p.target[1] == "person_id" and p.source_column}
        return (
            self.dictionary.is_like_redcap
            and not any("=" in pair.join for pair in self._pairs)
            and all(table == self.dictionary.columns[0].key[0] for table, _ in people)
        )

    def primary_key(self, table: str) -> tuple[Column, ...]:
        """The columns of a table's declared key."""
        if table not in self._keys:
            self._keys[table] = tuple(c for c in self.table(table).columns if c.primary_key)
        return self._keys[table]

    def own_key(self, table: str) -> tuple[Column, ...]:
        """Its declared key, or else the column that is named like one: `id` or `order_id`."""
        names = "id", f"{_stem(table)}id"
        usual = (column for column in self.table(table).columns if _letters(column.name) in names)
        return self.primary_key(table) or tuple(usual)

    def parent(self, column: Column) -> Column | None:
        """The column that a declared foreign key points to."""
        if table := self.tables.get(column.references.casefold()):
            own = self.primary_key(table.name)
            if len(own) == 1:
                return own[0]
            return self.find(table.name, column.name) or self.find(table.name, "id")
        name, _, target = column.references.rpartition(".")
        return self.find(name, target) if name else None

    def ancestry(self, column: Column) -> list[Column]:
        """The column, the one that it points to, and so on: they all hold the same keys."""
        found = [column]
        while (parent := self.parent(found[-1])) and parent not in found:
            found.append(parent)
        return found

    @cached_property
    def referred(self) -> dict[str, list[Column]]:
        """By table, the columns that declared foreign keys point to."""
        found = defaultdict(list)
        for parent in dict.fromkeys(filter(None, map(self.parent, self.dictionary.columns))):
            found[parent.table].append(parent)
        return found

    def paths(self, table: str) -> dict[str, list[tuple[Join, ...]]]:
        """Find the shortest paths of declared keys from `table`, by the table that each reaches.

        A path gives each row at most one match.
        """
        if table not in self._paths:
            found: dict[str, list[tuple[Join, ...]]] = {}
            steps: list[tuple[Join, ...]] = [
                (join,) for join in (*self._declared[table], *self._extensions[table])
            ]
            for _ in range(_LONGEST_PATH):
                nearest = defaultdict(list)
                for path in steps:
                    if path[-1].table != table and path[-1].table not in found:
                        nearest[path[-1].table].append(path)
                found |= nearest
                steps = [
                    (*path, join)
                    for name, own in nearest.items()
                    for path in own[:2]
                    for join in self._declared[name]
                ]
            self._paths[table] = found
        return self._paths[table]

    def one_to_one(self, join: Join) -> bool:
        """Whether both sides of a join are their table's whole key."""
        sides = zip(*join.on, strict=True)
        return all(set(side) == set(self.primary_key(side[0].table)) for side in sides)

    def likely_joins(self, table: str) -> list[Join]:
        """The joins that names alone suggest: `payer` or `payer_id` to `payers.id`."""
        return [
            Join(own.table, ((own, column),))
            for column in self.table(table).columns
            for own in self.likely_parents(table, column.name)
        ]

    def likely_parents(self, table: str, column: str) -> list[Column]:
        """The keys of other tables that a column's name suggests; none if there are many."""
        named = self._key_names.get(_letters(column), [])
        return [own for own in named if own.table != table] if len(named) <= 3 else []

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name.casefold(): column for column in self.dictionary.columns}

    @cached_property
    def _declared(self) -> dict[str, list[Join]]:
        return {table.name: list(self._foreign_keys(table)) for table in self.dictionary.tables}

    def _foreign_keys(self, table: Table) -> Iterator[Join]:
        by_parent = defaultdict(list)
        for column in table.columns:
            if parent := self.parent(column):
                by_parent[parent.table].append((parent, column))
        for name, on in by_parent.items():
            whole = self.primary_key(name)
            if len(on) == len(whole) and {own for own, _ in on} == set(whole):
                yield Join(name, tuple(on))
            else:
                yield from (Join(name, (each,)) for each in on)

    @cached_property
    def _extensions(self) -> dict[str, list[Join]]:
        """For each table, the joins to the tables whose primary key is a foreign key to it."""
        found = defaultdict(list)
        for joins in self._declared.values():
            for join in filter(self.one_to_one, joins):
                found[join.table].append(join.reversed)
        return found

    @cached_property
    def _key_names(self) -> dict[str, list[Column]]:
        """Each table's key, under the names that other tables may call it."""
        found = defaultdict(list)
        for table in self.dictionary.tables:
            stem = _stem(table.name)
            names = {stem + end for end in ("", "id", "key", "no", "num", "number", "code")}
            if len(own := self.own_key(table.name)) == 1:
                for name in {*names, _letters(own[0].name)} - {"id"}:
                    found[name].append(own[0])
        return found


@lru_cache(maxsize=50_000)
def _stem(table: str) -> str:
    return _letters(table).removesuffix("csv").removesuffix("s")


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
