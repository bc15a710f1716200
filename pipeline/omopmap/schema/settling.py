"""The one rule for which columns a mapping file settles."""

from collections.abc import Iterable
from dataclasses import dataclass

from omopmap.schema.mapping import Pair, Status
from omopmap.schema.names import Key


@dataclass(frozen=True, slots=True)
class ColumnRows:
    """All that a mapping says about one column."""

    rows: list[Pair]

    def having(self, *statuses: Status) -> list[Pair]:
        return [pair for pair in self.rows if pair.status in statuses]

    @property
    def settled(self) -> bool:
        """Whether its whole answer is known: a row is reviewed, and any other is rejected."""
        return {pair.status for pair in self.rows} - {Status.REJECTED} == {Status.REVIEWED}

    @property
    def ruled_out(self) -> list[Pair]:
        """The rejected rows, except those whose field the column feeds in another group."""
        kept = {pair.target for pair in self.rows if pair.status is not Status.REJECTED}
        return [pair for pair in self.rows if pair.target not in kept]


def by_column(pairs: Iterable[Pair]) -> dict[Key, ColumnRows]:
    """Each column's rows. Constants, which have no column, are left out."""
    columns: dict[Key, ColumnRows] = {}
    for pair in pairs:
        if pair.source_column:
            columns.setdefault(pair.source, ColumnRows([])).rows.append(pair)
    return columns


def settled_columns(pairs: Iterable[Pair]) -> dict[Key, list[Pair]]:
    """The reviewed rows of each column that the mapping settles."""
    columns = by_column(pairs).items()
    return {column: own.having(Status.REVIEWED) for column, own in columns if own.settled}
