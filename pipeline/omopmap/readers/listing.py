"""The reader interface: a reader takes a document, and lists the tables and columns in it."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace

from omopmap.errors import Fault, InputError
from omopmap.readers import limits
from omopmap.readers.document import Document
from omopmap.schema.dictionary import Column, Dictionary, Table


class Findings:
    """The faults of one input, gathered so that they are reported together."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.faults: list[Fault] = []

    def fault(self, problem: str, remedy: str, row: int | None = None, sheet: str = "") -> None:
        name = self.document.name
        self.faults.append(Fault(name, problem, remedy, row, sheet))
        if len(self.faults) == limits.FAULTS:
            last = Fault(name, f"Reading stopped at {limits.FAULTS:,} faults.", "Fix these first.")
            raise InputError([*self.faults, last])

    def raise_faults(self) -> None:
        if self.faults:
            raise InputError(self.faults)


class Listing(Findings):
    """What a reader finds in one input. Tables and columns are kept by their case-folded names."""

    def __init__(self, document: Document, format: str, *, describes: bool = False) -> None:
        super().__init__(document)
        self.format = format
        self.describes = describes
        """Whether it only adds text where another input defines the same tables."""
        self.tables: dict[str, Table] = {}
        """Names and descriptions; the columns are in `columns`."""
        self.columns: dict[str, dict[str, Column]] = {}
        self.unnamed: set[str] = set()
        """Tables that the input does not name, which took the name of their file or sheet."""
        self.annex: Listing | None = None
        """What it says about tables that it does not define, which another input may."""
        self.notes: list[str] = []
        self.size = 0

    def note(self, text: str, sheet: str = "") -> None:
        place = self.document.name + (f", sheet {sheet!r}" if sheet else "")
        self.notes.append(f"{place}: {text}")

    def add_table(self, name: str, description: str = "") -> Table:
        """The first spelling of a table's name stays, and so does its first description."""
        folded = name.casefold()
        table = self.tables.get(folded)
        if table is None:
            table = self.tables[folded] = Table(name, (), description)
            self.columns[folded] = {}
        elif description and not table.description:
            table = self.tables[folded] = replace(table, description=description)
        return table

    def add_column(self, column: Column) -> Column | None:
        """Add a column, or fill the gaps of the earlier one of that name and return that one."""
        table = self.add_table(column.table)
        columns, folded = self.columns[table.name.casefold()], column.name.casefold()
        if earlier := columns.get(folded):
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
        """The tables that have columns."""
        return Dictionary(
            tuple(
                replace(self.tables[folded], columns=tuple(columns.values()))
                for folded, columns in self.columns.items()
                if columns
            )
        )


Reader = Callable[[Document], Listing | None]
"""Gives None for a document of another format."""


def fill(column: Column, other: Column) -> Column:
    """`column`, with what it lacks taken from `other`."""
    return replace(
        column,
        type=column.type or other.type,
        description=column.description or other.description,
        primary_key=column.primary_key or other.primary_key,
        references=column.references or other.references,
    )


def table_names(tables: Collection[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """What to call each (schema, table): the schema is kept only where it tells two apart."""
    counts = Counter(table.casefold() for _, table in tables)
    return {
        (schema, table): f"{schema}.{table}" if schema and counts[table.casefold()] > 1 else table
        for schema, table in tables
    }
