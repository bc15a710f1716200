"""Turning a table's text into numbers and dates."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache, reduce

import pyarrow as pa
import pyarrow.compute as pc

from omopmap.schema.cdm import Field

DEFAULT_DATES = {"valid_start_date": date(1970, 1, 1), "valid_end_date": date(2099, 12, 31)}
_NULLS = "", "NULL", "\\N", "NA"
"""A table that was exported from a database, or from R, may spell out NULL."""
_ORDERS = "%d-%m-%Y", "%m-%d-%Y"


@dataclass
class BadCellError(Exception):
    """A cell that cannot be read, and its row's position in the block."""

    problem: str
    position: int


class CellReader:
    """Types the blocks of one file. All its dates must have day and month in the same order."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self._fields = fields
        self._orders = list(_ORDERS)

    def typed(self, rows: pa.Table) -> pa.Table:
        """Every field, with its type. Rows that are wholly empty are left out."""
        rows = pa.table([pc.ascii_trim(c, " ") for c in rows.columns], names=rows.column_names)
        filled = reduce(pc.or_, (pc.not_equal(column, "") for column in rows.columns))
        texts = {
            field: rows[field.name] if field.name in rows.column_names else pa.repeat("", len(rows))
            for field in self._fields
        }
        for field, cells in texts.items():
            if field.type == "date":
                self._narrow_orders(field, cells)
        columns = {f.name: self._column(f, cells, filled) for f, cells in texts.items()}
        return pa.table(columns).filter(filled)

    def _column(self, field: Field, cells: pa.Array, filled: pa.Array) -> pa.Array:
        if field.type == "date":
            return self._dates(field, cells)
        numeric = field.type in ("integer", "bigint", "float")
        if field.required and not numeric:
            return cells
        absent = pc.invert(filled) if field.required else pc.is_in(cells, pa.array(_NULLS))
        cells = pc.if_else(absent, None, cells)
        return _numbers(field, cells) if numeric else cells

    def _narrow_orders(self, field: Field, cells: pa.Array) -> None:
        for text in pc.unique(cells).to_pylist():
            if text not in _NULLS:
                self._orders = [order for order in self._orders if _date(text, order)]
            if not self._orders:
                raise _bad(field, cells, text, "is not a date")

    def _dates(self, field: Field, cells: pa.Array) -> pa.Array:
        distinct, dates = pc.unique(cells), []
        for text in distinct.to_pylist():
            reading, *others = {_date(text, order) for order in self._orders}
            if others:
                raise _bad(field, cells, text, "could have its day or its month first")
            dates.append(reading or DEFAULT_DATES.get(field.name))
        return pa.array(dates, pa.date32()).take(pc.index_in(cells, distinct))


@lru_cache(maxsize=100_000)
def _date(text: str, order: str) -> date | None:
    """A date as Athena writes it, in ISO's form, or with the day and month in `order`."""
    day = re.sub("[/.]", "-", re.sub(r"[ T]\d\d?:.*|\.0$", "", text))
    for form in ("%Y%m%d" if len(day) == 8 and day.isdigit() else "%Y-%m-%d", order, "%d-%b-%Y"):
        with suppress(ValueError):
            return datetime.strptime(day, form).date()
    return None


def _numbers(field: Field, cells: pa.Array) -> pa.Array:
    kind = pa.float64() if field.type == "float" else pa.int64()
    with suppress(pa.ArrowInvalid):
        return cells.cast(kind)
    # A data frame writes whole numbers as 8507.0 in a column that has gaps.
    tidy = pc.replace_substring_regex(cells, r"\.0+$", "")
    shape = r"^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$" if field.type == "float" else r"^-?\d{1,18}$"
    if wrong := cells.filter(pc.invert(pc.match_substring_regex(tidy, shape))):
        what = "number" if field.type == "float" else "whole number"
        raise _bad(field, cells, wrong[0].as_py(), f"is not a {what}")
    return tidy.cast(kind)


def _bad(field: Field, cells: pa.Array, text: str, problem: str) -> BadCellError:
    return BadCellError(
        f"Its {field.name}, {text[:30]!r}, {problem}.", pc.index(cells, text).as_py()
    )
