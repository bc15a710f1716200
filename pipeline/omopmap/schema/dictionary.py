"""A source's data dictionary."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from functools import cached_property

from omopmap.schema.codes import Code
from omopmap.schema.names import Key, key

_HASHED = ("table", "name", "type", "description", "primary_key", "references")
"""A column's attributes but its codes: what a dictionary's hash covers. Releases record it."""
_REDCAP_TYPES = {"text", "category", "checkbox", "boolean", "number", "integer", "file"}
_REDCAP_TYPES |= {"date", "datetime", "time"}


@dataclass(frozen=True, slots=True)
class Column:
    """An attribute of the source. Text that the dictionary does not give is empty."""

    table: str
    name: str
    type: str = ""
    description: str = ""
    primary_key: bool = False
    references: str = ""
    """What a foreign key points to, as `table` or `table.column`."""
    codes: tuple[Code, ...] = field(default=(), hash=False, repr=False)
    """The values that the dictionary lists for it. No hash or fingerprint covers them."""

    @property
    def key(self) -> Key:
        return key(self.table, self.name)

    @property
    def attributes(self) -> dict[str, object]:
        """Everything but its codes, by name."""
        return {name: getattr(self, name) for name in _HASHED}


@dataclass(frozen=True, slots=True)
class Table:
    """A source table; each of its columns carries its name."""

    name: str
    columns: tuple[Column, ...]
    description: str = ""


@dataclass(frozen=True)
class Dictionary:
    """A source's tables, in the user's order. No two tables, or columns of one, share a name."""

    tables: tuple[Table, ...]

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """Every column, table by table: the rows of a score grid."""
        return tuple(column for table in self.tables for column in table.columns)

    @cached_property
    def index(self) -> dict[Key, int]:
        """Each column's position in `columns`."""
        return {column.key: i for i, column in enumerate(self.columns)}

    @cached_property
    def table_of(self) -> list[int]:
        """For each column, its table's position in `tables`."""
        return [t for t, table in enumerate(self.tables) for _ in table.columns]

    @cached_property
    def is_like_redcap(self) -> bool:
        """Whether its one key is its first column, and it has REDCap's types and no name twice."""
        columns = self.columns
        types, names = {column.type for column in columns}, {column.key[1] for column in columns}
        if not columns or not types <= _REDCAP_TYPES or len(names) < len(columns):
            return False
        keys = [column for column in columns if column.primary_key or column.references]
        forms = len(self.tables) > 1 and columns[0].type == "text"
        return keys == [columns[0]] and (forms or not types.isdisjoint({"category", "checkbox"}))

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the content, whatever files it was read from."""
        tables = [
            {
                "name": table.name,
                "columns": [column.attributes for column in table.columns],
                "description": table.description,
            }
            for table in self.tables
        ]
        return hashlib.sha256(json.dumps(tables, ensure_ascii=False).encode()).hexdigest()


def checkbox_column(name: str, code: str) -> str:
    """The column that REDCap exports for one choice of a checkbox.

    >>> checkbox_column("race", "2028-9")
    'race___2028_9'
    """
    return f"{name}___{re.sub('[^a-z0-9]', '_', code.lower())}"
