"""Recognising the tables and columns that a new version of a dictionary has renamed."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import TypeVar

from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.names import Key, key

T = TypeVar("T")

_SHARED = 0.5
"""The share of the larger table's columns that two tables need in common to be the same table."""
_ALIKE = 0.5
"""The share of their words that two descriptions need in common to describe the same column."""


def find_renames(before: Dictionary, after: Dictionary) -> dict[Key, Key]:
    """The new name of each renamed column, and of each renamed table under an empty column name.

    Only a name that is gone is paired with one that is new, and only where no other fits as well.

    >>> def visits(*names):
    ...     return Dictionary((Table("visit", tuple(Column("visit", name) for name in names)),))
    >>> find_renames(visits("id", "start_dt", "fax"), visits("id", "email", "start_date"))
    {('visit', 'start_dt'): ('visit', 'start_date')}
    """
    found = {}
    for old, new in _same_tables(before.tables, after.tables):
        found[key(old.name, "")] = key(new.name, "")
        found |= {was.key: now.key for was, now in _same_columns(old.columns, new.columns)}
    return {was: now for was, now in found.items() if was != now}


def _same_tables(before: Sequence[Table], after: Sequence[Table]) -> Iterator[tuple[Table, Table]]:
    """Pair tables by name, then by the columns that they share."""
    old, new = list(before), list(after)
    yield from _take_equal(old, new, lambda table: table.name.casefold())
    yield from _take_equal(old, new, lambda table: _letters(table.name))
    # A schema that was renamed all over has many leftovers, so find the candidates by an index.
    having = defaultdict(list)
    for n, table in enumerate(new):
        for trait in _traits(table):
            having[trait].append(n)
    fits: dict[tuple[int, int], tuple[float, float]] = {}
    for o, table in enumerate(old):
        shared = Counter((n, trait[0]) for trait in _traits(table) for n in having[trait])
        for (n, _), count in shared.items():
            if (share := count / max(len(table.columns), len(new[n].columns))) > _SHARED:
                names = SequenceMatcher(None, _letters(table.name), _letters(new[n].name)).ratio()
                fits[o, n] = max(fits.get((o, n), (0, 0)), (share, names))
    yield from ((old[o], new[n]) for o, n in _mutual_best(fits))


def _traits(table: Table) -> set[tuple[str, str]]:
    names = {("name", _letters(column.name)) for column in table.columns}
    return names | {("text", _letters(c.description)) for c in table.columns if c.description}


def _same_columns(
    before: Sequence[Column], after: Sequence[Column]
) -> Iterator[tuple[Column, Column]]:
    """Pair one table's columns by each clue in turn, the surest first."""
    old, new = list(before), list(after)
    same = [
        *_take_equal(old, new, lambda column: column.name.casefold()),
        *_take_equal(old, new, lambda column: _letters(column.name)),
        *_take_equal(old, new, lambda column: _letters(column.description)),
        *_take_equal(old, new, lambda column: tuple(sorted(_words(column.name))), _compatible),
        *_take(old, new, _abbreviated(old, new)),
        *_take_equal(old, new, _own_codes, _compatible),
    ]
    yield from same
    places = _places(before, {was: n for n, (was, _) in enumerate(same)})
    places |= _places(after, {now: n for n, (_, now) in enumerate(same)})
    yield from _take_equal(old, new, places.get, _compatible)


def _take_equal(
    old: list[T],
    new: list[T],
    clue: Callable[[T], Hashable],
    allowed: Callable[[T, T], bool] = lambda *_: True,
) -> list[tuple[T, T]]:
    """Take out each two that alone have the same clue. An empty clue pairs nothing."""
    sides = defaultdict[Hashable, tuple[list[int], list[int]]](lambda: ([], []))
    for side, each in enumerate((old, new)):
        for position, own in enumerate(each):
            sides[clue(own)][side].append(position)
    alone = ((o[0], n[0]) for said, (o, n) in sides.items() if said and len(o) == len(n) == 1)
    return _take(old, new, [(o, n) for o, n in alone if allowed(old[o], new[n])])


def _take(old: list[T], new: list[T], positions: Sequence[tuple[int, int]]) -> list[tuple[T, T]]:
    """Remove the pairs at those positions from both lists, and return them."""
    pairs = [(old[o], new[n]) for o, n in positions]
    for side, each in enumerate((old, new)):
        taken = {pair[side] for pair in positions}
        each[:] = [own for position, own in enumerate(each) if position not in taken]
    return pairs


def _abbreviated(old: Sequence[Column], new: Sequence[Column]) -> list[tuple[int, int]]:
    """The positions of each two columns where one's name shortens the other's, word for word."""
    candidates = defaultdict(list)
    for n, column in enumerate(new):
        candidates[_initials(column)].append(n)
    return _mutual_best(
        {
            (o, n): (1,)
            for o, column in enumerate(old)
            for n in candidates[_initials(column)]
            if all(map(_shortens, _words(column.name), _words(new[n].name)))
            if _compatible(column, new[n])
        }
    )


def _initials(column: Column) -> tuple[str, ...]:
    return tuple(word if word.isdigit() else word[0] for word in _words(column.name))


def _shortens(first: str, second: str) -> bool:
    """Whether leaving letters out of one word gives the other, as with `date` and `dt`."""
    short, long = sorted((first, second), key=len)
    letters = iter(long)
    return all(letter in letters for letter in short)


def _own_codes(column: Column) -> Hashable:
    """The column's codes, unless they are so few that many columns have them, as yes and no."""
    return frozenset((code.code, code.name) for code in column.codes) if column.codes[2:] else None


def _places(columns: Sequence[Column], paired: dict[Column, int]) -> dict[Column, Hashable]:
    """Describe each unpaired column by its type, and its place between two paired columns.

    Those at the table's end have no place, since that is where a new column goes.
    """
    places: dict[Column, Hashable] = {}
    previous, gap = None, list[Column]()
    for column in columns:
        if column not in paired:
            gap.append(column)
            continue
        between = previous, paired[column], len(gap)
        places |= {own: (*between, n, own.type.casefold()) for n, own in enumerate(gap)}
        previous, gap = paired[column], []
    return places


def _compatible(before: Column, after: Column) -> bool:
    """Whether nothing says that these are two columns: neither their numbers nor descriptions."""
    numbers = [re.findall(r"\d+", column.name) for column in (before, after)]
    if all(numbers) and numbers[0] != numbers[1]:
        return False
    was, now = (set(_words(column.description)) for column in (before, after))
    return not (was and now) or len(was & now) >= _ALIKE * len(was | now)


def _mutual_best(fits: Mapping[tuple[int, int], tuple[float, ...]]) -> list[tuple[int, int]]:
    """The pairs that fit better than any other pair with either of their members."""

    def winners(side: int) -> Iterable[tuple[int, int]]:
        rivals = defaultdict(list)
        for pair in sorted(fits, key=fits.__getitem__, reverse=True):
            rivals[pair[side]].append(pair)
        return (own[0] for own in rivals.values() if not own[1:] or fits[own[0]] > fits[own[1]])

    return sorted(set(winners(0)).intersection(winners(1)))


def _words(text: str) -> list[str]:
    """The words and numbers of a name or a sentence, in lower case."""
    return re.findall(r"\d+|[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).casefold())


def _letters(text: str) -> str:
    return "".join(_words(text))
