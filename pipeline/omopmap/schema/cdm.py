"""A version of the OMOP Common Data Model."""

from dataclasses import dataclass
from functools import cached_property

from omopmap.schema.names import Key, key


@dataclass(frozen=True, slots=True)
class Field:
    """An attribute of the CDM. Its names are in lower case."""

    table: str
    name: str
    type: str
    description: str = ""
    required: bool = False
    primary_key: bool = False
    references: str = ""
    """The table that a foreign key points to."""

    @property
    def key(self) -> Key:
        return key(self.table, self.name)


@dataclass(frozen=True, slots=True)
class CdmTable:
    """A table of the CDM."""

    name: str
    fields: tuple[Field, ...]
    description: str = ""


@dataclass(frozen=True)
class Cdm:
    """The tables of one version or extension, in OHDSI's order."""

    version: str
    tables: tuple[CdmTable, ...]

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        """Every field, table by table: the columns of a score grid."""
        return tuple(field for table in self.tables for field in table.fields)

    @cached_property
    def index(self) -> dict[Key, int]:
        """Each field's position in `fields`."""
        return {field.key: j for j, field in enumerate(self.fields)}

    @cached_property
    def table_of(self) -> list[int]:
        """For each field, its table's position in `tables`."""
        return [t for t, table in enumerate(self.tables) for _ in table.fields]
