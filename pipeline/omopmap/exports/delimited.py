"""Rows as CSV or TSV, and the columns of `mapping.csv`."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from omopmap.readers.formulas import guard, unguard
from omopmap.schema.attributes import ATTRIBUTES, ENDS
from omopmap.schema.mapping import Pair

PAIR_COLUMNS = ENDS
_FIRST = "probability", "status", "kind", "group", "logic", "comment", "decided_by", "decided_at"
"""The columns whose positions are fixed for programs that read the file. New ones follow them."""
MAPPING_COLUMNS = tuple(dict.fromkeys((*PAIR_COLUMNS, *_FIRST, *ATTRIBUTES)))


def delimited(
    header: Sequence[str],
    rows: Iterable[Iterable[str]],
    delimiter: str = ",",
    guard: Callable[[str], str] = guard,
    *,
    last: tuple[str, str] | None = None,
) -> bytes:
    """Write rows as UTF-8 CSV, guarding cells that a spreadsheet would run as formulas.

    `last` adds a column: its header, and the text that it has in every row.
    """
    if last:
        header, rows = [*header, last[0]], ([*row, last[1]] for row in rows)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerow(header)
    writer.writerows(map(guard, row) for row in rows)
    return text.getvalue().encode()


def decimal(probability: float | None) -> str:
    return "" if probability is None else f"{probability:.4f}"


def mapping_row(pair: Pair) -> dict[str, str]:
    """The pair as text, under each of `MAPPING_COLUMNS`."""
    return {name: str(getattr(pair, name)) for name in MAPPING_COLUMNS} | {
        "probability": decimal(pair.probability),
        "by_domain": "yes" if pair.by_domain else "",
        "decided_at": pair.decided_at.isoformat() if pair.decided_at else "",
    }


def mapping_csv(pairs: Iterable[Pair], release: str = "") -> bytes:
    """Write `mapping.csv`. `release` says in a last column which release the pairs are of."""
    rows = (mapping_row(pair).values() for pair in pairs)
    return delimited(MAPPING_COLUMNS, rows, last=("release", release) if release else None)


def same_rows(first: bytes, second: bytes) -> bool:
    """Whether two of our CSV files have the same content, ignoring empty cells and columns."""

    def rows(content: bytes) -> list[set[tuple[str, str]]]:
        header, *body = csv.reader(io.StringIO(content.decode(), newline=""))
        named = (zip(header, row, strict=True) for row in body)
        return [{(name, unguard(cell)) for name, cell in row if cell} for row in named]

    with suppress(ValueError, csv.Error):
        return first == second or rows(first) == rows(second)
    return False
