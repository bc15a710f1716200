"""Rows that show as a table in a notebook."""

from html import escape
from typing import Any, SupportsIndex, overload

_SHOWN = 20


class RowList(list[dict[str, Any]]):
    """A list of dicts with the same keys, which `pandas.DataFrame` takes as it is.

    >>> import pandas
    >>> pandas.DataFrame(RowList([{"table": "patients", "column": "dob"}])).shape
    (1, 2)
    """

    @overload
    def __getitem__(self, index: SupportsIndex) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, index: slice) -> "RowList": ...
    def __getitem__(self, index: SupportsIndex | slice) -> "dict[str, Any] | RowList":
        if isinstance(index, slice):
            return RowList(super().__getitem__(index))
        return super().__getitem__(index)

    def __repr__(self) -> str:
        more = [f"... {len(self) - _SHOWN:,} more"] if len(self) > _SHOWN else []
        return "[" + ",\n ".join([*map(repr, self[:_SHOWN]), *more]) + "]"

    def _repr_html_(self) -> str:
        """The first rows, without the columns that are empty in all of them."""
        from tabulate import tabulate

        shown = self[:_SHOWN]
        keys = [key for key in (self[0] if self else ()) if any(_text(r[key]) for r in shown)]
        cells = [[_text(row[key]) for key in keys] for row in shown]
        table = tabulate(cells, keys, tablefmt="html", disable_numparse=True)
        return f"{table}<p>{len(shown):,} of {len(self):,} rows</p>"


def captioned(caption: str, rows: RowList, notes: tuple[str, ...] = ()) -> str:
    """`rows` as HTML, under a caption and any notes."""
    lines = "".join(f"<p>{escape(note)}</p>" for note in notes)
    return f"<p><b>{escape(caption)}</b></p>{lines}{rows._repr_html_()}"


def _text(value: object) -> str:
    if value is None or value is False:
        return ""
    return f"{value:.2f}" if isinstance(value, float) else str(value)
