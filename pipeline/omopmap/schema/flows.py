"""A mapping by tables: for each source table and CDM table, its joins, filter and fields."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from omopmap.schema.mapping import Pair

SETTLED = 8
"""The lowest `precedence` that a settled pair can have."""


@dataclass(frozen=True, slots=True)
class Flow:
    """How the rows of a source table make, or complete, one kind of row of a CDM table."""

    source: str
    target: str
    group: str
    """Empty where a source row makes just one row of the target."""
    joins: tuple[str, ...]
    """The condition of each table that is joined to `source`."""
    filters: tuple[str, ...]
    """A source row must meet all of these."""
    fields: tuple[Pair, ...]
    """The pairs and constants that fill it. If a field has several, a person must choose."""
    rules: tuple[Pair, ...] = ()
    """The pairs that state its joins and filters."""


def flows(pairs: Iterable[Pair]) -> list[Flow]:
    """The flows that `pairs` amount to, in order of first appearance."""
    rows: dict[tuple[str, str], list[Pair]] = defaultdict(list)
    constants: dict[str, list[Pair]] = defaultdict(list)
    for pair in pairs:
        if pair.source_table and pair.target_table:
            rows[pair.source_table, pair.target_table].append(pair)
        elif pair.target_table:
            constants[pair.target_table].append(pair)
    return [
        flow
        for (source, target), own in rows.items()
        for flow in flows_between(source, target, [*own, *constants[target]])
    ]


def flows_between(source: str, target: str, pairs: Iterable[Pair]) -> list[Flow]:
    """Build a flow for each group of `pairs`. A pair with no group applies to every group."""
    by_group = defaultdict(list)
    for pair in pairs:
        by_group[pair.group].append(pair)
    groups = [g for g, own in by_group.items() if g and any(pair.source_column for pair in own)]
    return [
        _flow(source, target, group, [*by_group[""], *(by_group[group] if group else ())])
        for group in groups or [""]
    ]


def precedence(pair: Pair) -> int:
    """Rank a pair among those for one field. The pairs with the highest number fill the field.

    Settled pairs outrank guesses. A column outranks a constant, unless the constant names a group
    or a source table.
    """
    specific = 1 if pair.source_column else 4 * bool(pair.group) + 2 * bool(pair.source_table)
    return SETTLED * pair.settled + specific


def _flow(source: str, target: str, group: str, rows: list[Pair]) -> Flow:
    first: dict[str, int] = {}
    for pair in rows:
        first[pair.target_column] = max(first.get(pair.target_column, 0), precedence(pair))
    joins = (line.strip() for pair in rows for line in pair.join.splitlines())
    return Flow(
        source,
        target,
        group,
        tuple(dict.fromkeys(filter(None, joins))),
        tuple(dict.fromkeys(pair.filter for pair in rows if pair.filter)),
        tuple(p for p in rows if p.target_column and precedence(p) == first[p.target_column]),
        tuple(pair for pair in rows if pair.filter or pair.join),
    )
