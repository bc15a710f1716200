"""What a table's screen posts."""

from pydantic import TypeAdapter, ValidationError

from omopmap.review.corrections import Correction, RowChange
from omopmap.review.requests import ReviewError
from omopmap.review.screens import ScreenRow
from omopmap_review.web.forms import MALFORMED, Posted

_ROW = TypeAdapter(ScreenRow)


def row_json(row: ScreenRow) -> str:
    """Serialise a row for a hidden input, so that a screen posts back exactly what it showed."""
    return _ROW.dump_json(row, warnings=False, exclude_defaults=True).decode()


class ScreenForm(Posted, frozen=True):
    """A screen's rows, and the correction to make to one of them, if any."""

    row: tuple[str, ...] = ()
    column: int = 0
    change: RowChange | None = None
    choice: int = 0
    """The position of the meaning, field or namesake that the change names."""
    reached: int = 0
    """The column of the lowest row that the steward has been on."""

    def rows(self) -> list[ScreenRow]:
        try:
            return [_ROW.validate_json(text) for text in self.row]
        except ValidationError as error:
            raise ReviewError(MALFORMED) from error

    @property
    def correction(self) -> Correction | None:
        return Correction(self.column, self.change, self.choice) if self.change else None
