"""The reader interface: a reader takes a document, and lists the tables and columns in it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from omopmap.errors import Fault, InputError
from omopmap.readers import limits
from omopmap.readers.document import Document
from omopmap.schema.codes import Code
from omopmap.schema.dictionary import Column, Dictionary, Table
from omopmap.schema.names import Key

_MEMBERS = re.compile(r"\b(enum\d*|set)\s*\((?:.*['\"][^()]*\)|[^()]*\)|.*)", re.I | re.DOTALL)
_CASE_REMEDY = "Rename one, or leave it out, in a copy of the dictionary or of the database's DDL."


class Place(NamedTuple):
    """A table's full name. Parts that the input does not give are empty."""

    database: str
    schema: str
    table: str

    def __str__(self) -> str:
        return ".".join(filter(None, self))

    def differs(self, other: "Place") -> bool:
        """Whether the two are known to be in different databases or schemas."""
        pairs = zip(self[:2], other[:2], strict=True)
        return any(a and b and a.casefold() != b.casefold() for a, b in pairs)


class NamedList(NamedTuple):
    """A value list that stands apart from its columns. It has a column's name, or its own."""

    table: str
    name: str
    codes: tuple[Code, ...]


class Faults:
    """The faults and notes of one input, gathered so that they are reported together."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.faults: list[Fault] = []
        self.notes: list[str] = []

    def note(self, text: str, sheet: str = "") -> None:
        place = self.document.name + (f", sheet {sheet!r}" if sheet else "")
        self.notes.append(f"{place}: {text}")

    def fault(self, problem: str, remedy: str, row: int | None = None, sheet: str = "") -> None:
        name = self.document.name
        self.faults.append(Fault(name, problem, remedy, row, sheet))
        if len(self.faults) == limits.FAULTS:
            last = Fault(name, f"Reading stopped at {limits.FAULTS:,} faults.", "Fix these first.")
            raise InputError([*self.faults, last])

    def raise_faults(self) -> None:
        if self.faults:
            raise InputError(self.faults)


class Listing(Faults):
    """What a reader finds in one input. Tables and columns are kept by their case-folded names."""

    def __init__(self, document: Document, format: str, *, describes: bool = False) -> None:
        super().__init__(document)
        self.format = format
        self.describes = describes
        """Whether it only adds descriptions to tables that another input defines."""
        self.tables: dict[str, Table] = {}
        """Names and descriptions; the columns are in `columns`."""
        self.columns: dict[str, dict[str, Column]] = {}
        self.places: dict[str, Place] = {}
        """Each table's database and schema, if the input gives them."""
        self.unnamed: set[str] = set()
        """Tables that the input does not name, which took the name of their file or sheet."""
        self.defined_elsewhere: Listing | None = None
        """Comments on tables that this input does not define. Another input may define them."""
        self.lists: list[NamedList] = []
        self.list_names: dict[Key, list[str]] = {}
        """For each column, the cells of its row that may name one of the `lists`."""
        self.size = 0
        self._respelt: set[str] = set()

    def name_tables(self, places: Iterable[Place]) -> dict[Place, str]:
        """Choose each table's name, adding its database or schema only to tell two apart."""
        namesakes: dict[str, list[Place]] = {}
        for place in dict.fromkeys(places):
            namesakes.setdefault(place.table.casefold(), []).append(place)
        names = {}
        for group in namesakes.values():
            differing = [i for i in (0, 1) if len({place[i] for place in group}) > 1]
            for place in group:
                parts = [*(place[i] for i in differing), place.table]
                names[place] = ".".join(filter(None, parts))
                earlier = self.places.setdefault(names[place].casefold(), place)
                if earlier.differs(place):
                    problem = f"{earlier} and {place} are two tables of one name."
                    self.fault(problem, "List both on one sheet, or rename one.")
        return names

    def add_table(self, name: str, description: str = "") -> Table:
        """Add a table and return it. If it exists, its first spelling and description stay."""
        folded = name.casefold()
        table = self.tables.get(folded)
        if table is None:
            table = self.tables[folded] = Table(name, (), description)
            self.columns[folded] = {}
        elif description and not table.description:
            table = self.tables[folded] = replace(table, description=description)
        if name != table.name and name not in self._respelt:
            self._respelt.add(name)
            if self.describes:  # People type a table's name in any case; programs do not.
                self.note(f"read {table.name} and {name} as one table")
            else:
                self.fault(f"The tables {table.name} and {name} differ only in case.", _CASE_REMEDY)
        return table

    def add_column(self, column: Column, row: int | None = None, sheet: str = "") -> Column | None:
        """Add a column. If one of that name exists, fill its gaps and return it as it was.

        A name that differs from an earlier one only in case is a fault. The members of an `enum`
        or `set` type are values from the data, so they are left out.
        """
        if not (column.table.strip() and column.name.strip()):
            self.fault("A table or a column has a blank name.", "Give it a name.", row, sheet)
            return None
        if members := _MEMBERS.search(column.type):
            column = replace(column, type=column.type.replace(members[0], members[1]))
        table = self.add_table(column.table)
        columns, folded = self.columns[table.name.casefold()], column.name.casefold()
        if earlier := columns.get(folded):
            if earlier.name != column.name or (self.describes and table.name != column.table):
                both = f"{table.name}.{earlier.name} and {column.table}.{column.name}"
                self.fault(f"{both} differ only in case.", _CASE_REMEDY, row, sheet)
                return None
            columns[folded] = fill(earlier, column)
            return earlier
        columns[folded] = (
            column if column.table == table.name else replace(column, table=table.name)
        )
        self.size += 1
        if self.size > limits.COLUMNS:
            raise self.document.too_many_columns()
        return None

    def dictionary(self) -> Dictionary:
        """Build a dictionary of the tables that have columns."""
        return Dictionary(
            tuple(
                replace(self.tables[folded], columns=tuple(columns.values()))
                for folded, columns in self.columns.items()
                if columns
            )
        )


Reader = Callable[[Document], Listing | None]
"""A function that lists a document's contents, or returns None for another format."""


def some(items: Iterable[str], most: int = 20) -> str:
    """List the first `most` items for a message, and count the rest.

    >>> some("abcd", most=2)
    'a, b and 2 more'
    """
    listed = list(items)
    return ", ".join(listed[:most]) + f" and {len(listed) - most:,} more" * (len(listed) > most)


def fill(column: Column, other: Column) -> Column:
    """`column`, with what it lacks taken from `other`."""
    return replace(
        column,
        type=column.type or other.type,
        description=column.description or other.description,
        primary_key=column.primary_key or other.primary_key,
        references=column.references or other.references,
        codes=column.codes or other.codes,
    )
