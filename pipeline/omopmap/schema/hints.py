"""What a user says about a file, which overrules what a reader would guess."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from omopmap.errors import OmopmapError
from omopmap.schema.attributes import ATTRIBUTES, ENDS

IGNORE = "ignore"
DICTIONARY_ROLES = (
    *("table", "column", "type", "description", "table_description", "values"),
    *("key", "primary_key", "foreign_key", "foreign_column", "schema", "database", IGNORE),
)
"""What a column of a dictionary's sheet can hold."""
MAPPING_ROLES = (*ENDS, *ATTRIBUTES, IGNORE)
"""What a column of a mapping's sheet can hold."""


@dataclass(frozen=True, slots=True)
class Hints:
    """How to read the spreadsheets of one dictionary, or of one mapping. The rest is guessed.

    >>> hints = Hints(sheets=("Fields",), header_row=3, columns=(("Measurand", "description"),))
    >>> Hints.from_json(hints.to_json()) == hints, bool(Hints())
    (True, False)
    """

    sheets: tuple[str, ...] = ()
    """The only sheets to read."""
    header_row: int | None = None
    """The header's row, as a spreadsheet numbers it; 0 if there is no header."""
    columns: tuple[tuple[str, str], ...] = ()
    """Pairs of a column, given by its header or its letter, and the role that it has."""
    extract: bool = False
    """Whether the files hold patients' rows, so that only their headers are read."""

    def __bool__(self) -> bool:
        return self != Hints()

    def check(self, roles: Sequence[str]) -> None:
        """Raise OmopmapError unless the header row can exist, and each role is among `roles`."""
        if self.header_row is not None and self.header_row < 0:
            raise OmopmapError("The header row is counted from 1. Give 0 if there is no header.")
        for column, role in self.columns:
            if role not in roles:
                raise OmopmapError(
                    f"The column {column!r} cannot hold {role!r}. Use one of: {', '.join(roles)}."
                )

    def to_json(self) -> dict[str, Any]:
        """The hints as values that JSON can hold."""
        return {
            "sheets": list(self.sheets),
            "header_row": self.header_row,
            "columns": [list(pair) for pair in self.columns],
            "extract": self.extract,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Hints":
        """Read what `to_json` gave. An empty mapping gives no hints."""
        return cls(
            tuple(stored.get("sheets", ())),
            stored.get("header_row"),
            tuple((column, role) for column, role in stored.get("columns", ())),
            stored.get("extract", False),
        )


NO_HINTS = Hints()


@dataclass(frozen=True, slots=True)
class HeaderReading:
    """One column of a sheet, and what it was taken to hold."""

    letter: str
    header: str
    """Empty if the cell is blank, or may be a patient's value."""
    role: str
    """Empty if the column was not read."""
    key: str
    """What names it in `Hints.columns`: its header if that is shown and unique, else its letter."""


@dataclass(frozen=True, slots=True)
class SheetReading:
    """How one sheet, or one text file, was read. It is for showing to the user, not for storing."""

    file: str
    sheet: str
    """Empty for a text file."""
    used_for: str
    """`columns`, `tables`, `values` or `pairs`; empty if it was passed over or refused."""
    header_row: int | None
    columns: tuple[HeaderReading, ...]
