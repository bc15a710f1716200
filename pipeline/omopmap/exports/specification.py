"""What every export is made from: a named source, a CDM and the mapping between them."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC
from functools import cached_property
from typing import TypeVar

from omopmap.etl.planning import Obstacle, plan
from omopmap.schema.annotations import Annotations
from omopmap.schema.cdm import Cdm, CdmTable, Field
from omopmap.schema.dictionary import Column, Dictionary
from omopmap.schema.mapping import Kind, Pair, Status
from omopmap.schema.names import Key
from omopmap.schema.release import Manifest
from omopmap.schema.values import ValueMaps, ValueRow, value_maps

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


@dataclass(frozen=True)
class Specification:
    """A mapping with all that it refers to. Its names are those of `dictionary` and `cdm`."""

    name: str
    dictionary: Dictionary
    cdm: Cdm
    pairs: Sequence[Pair]
    annotations: Annotations = dataclasses.field(default_factory=Annotations)
    release: Manifest | None = None
    """Who signed the mapping, where it is a release."""
    values: Sequence[ValueRow] = ()
    """The rows of its value maps. Only the settled ones are built."""
    open: Collection[Key] | None = None
    """The columns whose whole answer is not settled, where the rows alone do not tell."""
    amended: bool = False
    """Whether a file's value maps were added to a release."""

    @property
    def signature(self) -> str:
        """Which release this is and who signed it, in words."""
        if not (release := self.release):
            return "Not a signed release"
        return (
            f"Release {release.release}, signed by {release.signed_by} on "
            f"{release.signed_at.astimezone(UTC):%F %R} UTC"
            + ", with value maps that were added after signing"
            * self.amended
        )

    @cached_property
    def value_maps(self) -> ValueMaps:
        return value_maps(self.values)

    @cached_property
    def values_by_column(self) -> dict[Column, list[ValueRow]]:
        """The value rows that are not rejected, in the dictionary's order."""
        used = (row for row in self.values if row.status is not Status.REJECTED)
        found = grouped(used, lambda row: self.dictionary.index[row.source])
        return {self.dictionary.columns[i]: rows for i, rows in sorted(found.items())}

    @cached_property
    def in_use(self) -> list[Pair]:
        """The pairs that are not rejected. Only formats that can be read back list the rest."""
        return [pair for pair in self.pairs if pair.status is not Status.REJECTED]

    @cached_property
    def rejected(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.status is Status.REJECTED]

    def column(self, pair: Pair) -> Column:
        return self.dictionary.columns[self.dictionary.index[pair.source]]

    def field(self, pair: Pair) -> Field:
        return self.cdm.fields[self.cdm.index[pair.target]]

    @cached_property
    def by_column(self) -> dict[Key, list[Pair]]:
        return grouped((p for p in self.in_use if p.source_column), lambda pair: pair.source)

    @cached_property
    def by_field(self) -> dict[Key, list[Pair]]:
        return grouped((p for p in self.in_use if p.target_column), lambda pair: pair.target)

    @cached_property
    def arrows(self) -> list[Pair]:
        """The pairs that have both a column and a field."""
        return [pair for pair in self.in_use if pair.source_column and pair.target_column]

    @cached_property
    def flows(self) -> dict[str, dict[str, list[Pair]]]:
        """The arrows by CDM table, then by source table in the dictionary's spelling."""
        return {
            table: grouped(pairs, lambda pair: self.column(pair).table)
            for table, pairs in grouped(self.arrows, lambda pair: self.field(pair).table).items()
        }

    @cached_property
    def fed_tables(self) -> list[CdmTable]:
        """The CDM tables with an arrow or a constant."""
        fed = {table for table, _ in self.by_field}
        return [table for table in self.cdm.tables if table.name in fed]

    @cached_property
    def obstacles(self) -> Sequence[Obstacle]:
        """The ETL plan's obstacles and warnings, assuming that every guess is accepted."""
        return plan(self.dictionary, self.cdm, self.in_use, self.value_maps).obstacles

    @cached_property
    def unmapped(self) -> list[Pair]:
        """The rows that say "maps to nothing"."""
        return [pair for pair in self.in_use if pair.source_column and not pair.target_column]

    @cached_property
    def table_rows(self) -> list[Pair]:
        """The rows that give two tables a filter or a join, and name no column or field."""
        return [pair for pair in self.in_use if pair.kind is Kind.TABLE]

    @cached_property
    def unanswered(self) -> list[Column]:
        """The columns with no row at all."""
        return [column for column in self.dictionary.columns if column.key not in self.by_column]

    @cached_property
    def column_states(self) -> dict[Key, str]:
        """Each column's state, as the review app counts it: reviewed, auto, disputed or open."""
        unsettled, states = set(self.open or ()), {}
        for column in self.dictionary.columns:
            own = {pair.status for pair in self.by_column.get(column.key, ())}
            guessed = self.open is None and Status.PROPOSED in own
            if Status.DISPUTED in own:
                states[column.key] = Status.DISPUTED.value
            elif guessed or column.key in unsettled or own <= {Status.PROPOSED}:
                states[column.key] = "open"
            else:
                states[column.key] = (Status.AUTO if Status.AUTO in own else Status.REVIEWED).value
        return states

    @cached_property
    def column_counts(self) -> Counter[str]:
        """How many columns are in each state."""
        return Counter(self.column_states.values())


def grouped(items: Iterable[T], by: Callable[[T], K]) -> dict[K, list[T]]:
    """`items` under their keys, both in order of first appearance."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(by(item), []).append(item)
    return groups
