"""Every code of a source that a decision can be about, whether or not it is under review."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from omopmap.schema.codes import Code
from omopmap.schema.dictionary import Dictionary
from omopmap.schema.names import Key

AddedCodes = Mapping[Key, Sequence[Code]]
"""By column, the codes that came from anywhere but the dictionary."""

_PER_COLUMN = 2**48
_BRACKETED = re.compile(r"[(\[]([^()\[\]]+)[)\]]\W*$")


@dataclass(frozen=True, slots=True)
class ColumnCode:
    """One of a column's values, or a result column itself, which needs a concept and a unit."""

    column: int
    code: Code
    itself: bool = False
    unit: bool = False

    @property
    def text(self) -> str:
        """The code as decisions and value maps have it: empty for the column itself."""
        return "" if self.itself else self.code.code

    @property
    def position(self) -> int:
        """A number made from the column, the code and its name.

        Adding codes does not move it. A new name does, so a page that showed the old one is stale.
        """
        content = ascii((self.text, self.unit, self.code.name)).encode()
        digest = hashlib.blake2b(content, digest_size=6).digest()
        return self.column * _PER_COLUMN + int.from_bytes(digest)


@dataclass(frozen=True)
class Codebook:
    """The codes of a dictionary's columns. Each column's are worked out when first needed."""

    dictionary: Dictionary
    added: AddedCodes
    _values: dict[int, dict[int, ColumnCode]] = field(default_factory=dict, compare=False)
    _positions: dict[int, dict[str, int]] = field(default_factory=dict, compare=False)

    @cached_property
    def coded(self) -> list[int]:
        """The columns that have any values listed."""
        columns = enumerate(self.dictionary.columns)
        return [i for i, column in columns if column.codes or column.key in self.added]

    def values(self, column: int) -> Mapping[int, ColumnCode]:
        """A column's values by position, the commonest first. The dictionary's names win."""
        if column not in self._values:
            own = self.dictionary.columns[column]
            codes = merged([*own.codes, *self.added.get(own.key, ()), *own.codes])
            described = (replace(code, context=code.context or own.description) for code in codes)
            ordered = sorted(described, key=lambda code: -(code.frequency or 0))
            listed = (ColumnCode(column, code) for code in ordered)
            self._values[column] = {each.position: each for each in listed}
        return self._values[column]

    def itself(self, column: int, *, unit: bool) -> ColumnCode:
        """A result column as a code. Its unit is named by any brackets that end its description."""
        own = self.dictionary.columns[column]
        name = own.description or own.name
        if unit and (bracketed := _BRACKETED.search(name)):
            return ColumnCode(column, Code(own.name, bracketed[1], name), True, unit)
        return ColumnCode(column, Code(own.name, name), True, unit)

    def get(self, position: int) -> ColumnCode | None:
        """The code at a position, or None if there is none."""
        if not 0 <= (column := column_of(position)) < len(self.dictionary.columns):
            return None
        own = (self.itself(column, unit=unit) for unit in (False, True))
        listed = self.values(column).get(position)
        return listed or next((each for each in own if each.position == position), None)

    def __getitem__(self, position: int) -> ColumnCode:
        if (found := self.get(position)) is None:
            raise KeyError(position)
        return found

    def find(self, column: int, text: str, *, unit: bool = False) -> int | None:
        """The position of a column's code, or of the column itself if `text` is empty."""
        if not text:
            return self.itself(column, unit=unit).position
        if column not in self._positions:
            self._positions[column] = {each.text: at for at, each in self.values(column).items()}
        return self._positions[column].get(text)


def column_of(position: int) -> int:
    """The column that the code at `position` belongs to."""
    return position // _PER_COLUMN


def merged(codes: Iterable[Code]) -> list[Code]:
    """Each code once, with the last name, context and frequency that were given for it.

    >>> merged([Code("M", "Male"), Code("M", frequency=12)])
    [Code(code='M', name='Male', context='', frequency=12)]
    """
    found: dict[str, Code] = {}
    for new in codes:
        old = found.get(new.code, new)
        frequency = old.frequency if new.frequency is None else new.frequency
        found[new.code] = Code(
            new.code, new.name or old.name, new.context or old.context, frequency
        )
    return list(found.values())
