"""What the network is told of a source's structure: recurrence, keys, look-up tables and order."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from omopmap.matching.arrays import Ints, numbered
from omopmap.matching.keys import SourceKeys
from omopmap.matching.lexicon import Lexicon
from omopmap.schema.datatypes import Datatype, classify
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.series import series_labels
from omopmap_models.smat.outline import Outline, letter_runs

FACTS = 30
"""How many facts a row has. Trained networks depend on their order."""


def _count(values: ArrayLike, most: int) -> NDArray[np.float64]:
    """A count on a log scale from 0 to 2. It is capped, so that no source is out of range."""
    result: NDArray[np.float64] = 2 * np.log1p(np.minimum(values, most)) / np.log1p(most)
    return result


def _mean_of_group(values: ArrayLike, group: Ints) -> NDArray[np.float64]:
    return np.bincount(group, np.asarray(values, float))[group] / np.bincount(group)[group]


def _most_of_group(values: NDArray[np.float64], group: Ints) -> NDArray[np.float64]:
    most = np.zeros(group.max() + 1)
    np.maximum.at(most, group, values)
    return most[group]


class SourceOutline:
    """Works out a dictionary's structure. Its attributes have a value for each column."""

    def __init__(self, dictionary: Dictionary, lexicon: Lexicon, *, keyless: bool = False) -> None:
        """`keyless` takes no column for a key or for the namesake of another."""
        self.dictionary, keys = dictionary, SourceKeys(dictionary, lexicon)
        self._names = keys.names
        self.table = np.array(dictionary.table_of)
        self.home = np.array([-1 if home is None or keyless else home for home in keys.homes])
        """The table whose rows the column identifies, or -1."""
        self.name = np.arange(len(self.table)) if keyless else numbered(keys.names)
        self.identity = numbered(np.where(self.home >= 0, -1 - self.home, self.name))
        """A label that the keys of one table share, as do other columns of one name."""
        self.foreign = (self.home >= 0) & (self.home != self.table)

    @cached_property
    def recurrence(self) -> Ints:
        """How many tables have a column of the same identity."""
        identities = np.unique(np.stack([self.identity, self.table]), axis=1)[0]
        return np.bincount(identities)[self.identity]

    def _column_facts(self) -> Iterator[ArrayLike]:
        columns, table = self.dictionary.columns, self.table
        # A series counts as one column, whatever its length.
        position = np.concatenate([series_labels(t.columns) for t in self.dictionary.tables])
        series = position + np.searchsorted(table, table)
        last = _most_of_group(position.astype(float), table)
        yield from (position == 0, position == 1, position == last)
        yield from (_count(position, 40), position / (last + 1), _count(last, 60))
        yield np.bincount(series)[series] > 1

        others = self.recurrence - 1
        yield from (others > 0, _count(others, 20), 2 * others / len(self.dictionary.tables))
        yield 2 * others / max(others.max(), 1)
        yield _mean_of_group(position < 2, self.identity)
        yield _mean_of_group(_count(position, 40), self.identity)

        yield [column.primary_key for column in columns]
        yield [bool(column.references) for column in columns]
        yield from (self.foreign, self.home == table)
        datatypes = np.array([classify(column.type) for column in columns])
        yield from (datatypes == datatype for datatype in Datatype if datatype)

        # A look-up table is referred to, and has no widespread key, no foreign key and no date.
        leading = others * (_mean_of_group(position < 3, self.identity) > 0.5)
        referrers = np.bincount(self.home[self.foreign], minlength=table[-1] + 1)
        yield 2 * _most_of_group(leading / max(leading.max(), 1), table)
        yield _count(referrers[table], 10)
        yield _count(np.bincount(table, self.foreign)[table], 5)
        yield _most_of_group(1.0 * (datatypes == Datatype.DATE), table)
        yield _mean_of_group(others > 0, table)
        yield np.full(len(table), _count(table[-1], 20))
        yield [bool(column.description) for column in columns]

    def arrays(self) -> Outline[NDArray[np.generic]]:
        """The network's input: a row for each table, followed by one for each of its columns."""
        tables, count = self.dictionary.tables, len(self.table) + len(self.dictionary.tables)
        columns = np.arange(len(self.table)) + self.table + 1
        own = np.arange(count)
        heads = np.setdiff1d(own, columns)

        facts = np.zeros((count, FACTS), np.float32)
        facts[columns, 1:], facts[heads, 0] = np.array(list(self._column_facts())).T, 1
        names = np.empty(count, object)
        names[columns], names[heads] = self._names, [table.name.casefold() for table in tables]

        table, name, identity = own.copy(), own.copy(), own.copy()
        table[columns] = heads[self.table]
        for labels, of_columns in (name, self.name), (identity, self.identity):
            labels[columns] = columns[np.unique(of_columns, return_index=True)[1]][of_columns]
        before, after = (np.clip(own + step, 0, count - 1) for step in (-1, 1))
        before, after = (np.where(table[near] == table, near, own) for near in (before, after))
        home = own.copy()
        home[columns[self.foreign]] = heads[self.home[self.foreign]]
        return Outline(
            facts,
            letter_runs(names.tolist()),
            np.stack([table, name, identity, np.zeros_like(own)], axis=1),
            np.stack([before, after, home], axis=1),
        )
