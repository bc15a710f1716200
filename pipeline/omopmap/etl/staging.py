"""The staging step: a source table's rows as typed CDM fields, with why any is left out.

Its query has four nested layers. They read each branch's text; look up the event's concept, which
routes it; do the other look-ups, links and conversions; and give the fields, with the reason if the
row is left out.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from omopmap.etl.branches import CONCEPT, Branch, FieldFeed, Term
from omopmap.etl.reading import RowReader, SourceTables
from omopmap.etl.steps import FLAGS_A_COLUMN, Names, RowFlag
from omopmap.etl.trees import (
    Tree,
    any_of,
    case,
    cast,
    column,
    literal,
    nested,
    select,
    sql,
    total,
    union,
)

Input = Term | int | tuple[Callable[..., Tree], *tuple[Hashable, ...]] | None
"""One branch's value for an input column: a term, a number, or a function with its arguments."""


@dataclass(frozen=True, slots=True)
class QueryLayer:
    """The columns and joins that one layer adds."""

    values: dict[str, Tree] = field(default_factory=dict)
    joins: list[exp.Join] = field(default_factory=list)
    names: dict[Hashable, str] = field(default_factory=dict)
    aliases: dict[Hashable, str] = field(default_factory=dict)
    """`names` and `aliases` are caches, so that a column or a join is added only once."""


class Staging:
    """Collects the layers of a staging step.

    The columns that it returns belong to the alias `r`.
    """

    def __init__(
        self, sources: SourceTables, branches: Mapping[int, Branch], tables: Sequence[str]
    ) -> None:
        self.branches, self.tables = branches, tables
        self._readers = [RowReader(sources, branch) for branch in branches.values()]
        self._inputs: dict[tuple[tuple[Input, ...], str], str] = {}
        self._names = Names()
        self.routing, self.converting, self.final = (QueryLayer() for _ in range(3))
        self.table: Tree = literal(0)
        """The number of the row's CDM table, as the routing layer works it out."""
        self.reasons: dict[tuple[str, bool], Tree] = {}
        self.flags: list[tuple[RowFlag, Tree]] = []

    def input(self, about: str, values: Sequence[Input], datatype: str = "text") -> Tree | None:
        """Add an input column with one of `values` for each branch. Return None if all are None."""
        if all(value is None for value in values):
            return None
        at = tuple(values), datatype
        if isinstance(values[0], int) and len(set(values)) == 1:
            return literal(values[0])
        if at not in self._inputs:
            self._inputs[at] = self._names.new("in", about)
        return column(self._inputs[at], "r")

    def of_feeds(
        self, role: str, value: Callable[[Branch, FieldFeed], Input], datatype: str = "text"
    ) -> Tree | None:
        """Add an input column with `value` of each branch's feed for `role`, by CDM table."""

        def values(table: str) -> list[Input]:
            feeds = (
                b.variants.get((table, role), b.feeds.get(role)) for b in self.branches.values()
            )
            return [
                value(b, f) if f else None
                for b, f in zip(self.branches.values(), feeds, strict=True)
            ]

        usual = values("")
        base = self.input(role, usual, datatype)
        others = [(n, own) for n, t in enumerate(self.tables) if (own := values(t)) != usual]
        if not others or role == CONCEPT:
            return base
        picks = [
            (sql(":a = :n", a=self.table, n=n), self.input(role, v, datatype)) for n, v in others
        ]
        at = tuple((n, tuple(own)) for n, own in others), tuple(usual)
        return self.add(self.routing, role, at, lambda: case(picks, base))

    def add(self, layer: QueryLayer, about: str, at: Hashable, make: Callable[[], Tree]) -> Tree:
        """Add the column from `make` to `layer`, once for each cache key `at`. Return it."""
        if at not in layer.names:
            layer.names[at] = self._names.new("as", about)
            layer.values[layer.names[at]] = make()
        return column(layer.names[at], "r")

    def join(self, layer: QueryLayer, at: Hashable, make: Callable[[str], exp.Join]) -> str:
        """Add the join that `make` gives to `layer`, once for each cache key `at`.

        Return its alias.
        """
        if at not in layer.aliases:
            layer.aliases[at] = f"t{len(layer.joins) + 1}"
            layer.joins.append(make(layer.aliases[at]))
        return layer.aliases[at]

    def leave_out(self, condition: Tree, reason: str, *, filtered: bool = False) -> None:
        """Leave out the rows that meet `condition`. A row gets the first reason that holds."""
        earlier = self.reasons.get((reason, filtered))
        self.reasons[reason, filtered] = any_of([earlier, condition]) if earlier else condition

    def in_tables(self, tables: Sequence[str], condition: Tree) -> Tree:
        """Restrict `condition` to the rows that are routed to one of `tables`."""
        if set(self.tables) <= set(tables):
            return condition
        numbers = [literal(self.tables.index(table)) for table in tables]
        there = exp.In(this=column("etl_table", "r"), expressions=numbers)
        tree: Tree = sql(":a AND :b", a=there, b=condition)
        return tree

    def query(self) -> exp.Select:
        """All the layers as one query."""
        reasons = [(condition, n) for n, condition in enumerate(self.reasons.values(), 1)]
        self.final.values["etl_reason"] = cast(case(reasons), "integer")
        for start in range(0, len(self.flags), FLAGS_A_COLUMN):
            own = enumerate(self.flags[start : start + FLAGS_A_COLUMN])
            bits = [case([(condition, 2**n)], literal(0)) for n, (_, condition) in own]
            self.final.values[f"etl_flags_{start // FLAGS_A_COLUMN}"] = total(bits)
        query = union([self._branch(n, number) for n, number in enumerate(self.branches)])
        for layer in (self.routing, self.converting):
            if layer.values:
                query = select(layer.values, nested(query, "r"), layer.joins, keep="r")
        return select(self.final.values, nested(query, "r"), self.final.joins)

    def _branch(self, n: int, number: int) -> exp.Select:
        branch, reader = self.branches[number], self._readers[n]
        values = {"etl_branch": literal(number)}
        for (inputs, datatype), name in self._inputs.items():
            value = inputs[n]
            if isinstance(value, Term):
                values[name] = reader.text(value)
            elif isinstance(value, tuple):
                values[name] = value[0](reader, *value[1:])
            else:
                values[name] = cast(None, datatype) if value is None else literal(value)
        present = [sql("NOT :a IS NULL", a=reader.text(term)) for term in branch.present]
        return reader.select(values, any_of(present) if present else None)
