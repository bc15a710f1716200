"""Rows as CSV or TSV, and the columns of `mapping.csv`."""

import csv
import io
from collections.abc import Iterable, Sequence

from omopmap.exports.specification import Specification
from omopmap.readers.formulas import guard
from omopmap.schema.mapping import Pair

PAIR_COLUMNS = ("source_table", "source_column", "target_table", "target_column")
MAPPING_COLUMNS = (
    *PAIR_COLUMNS,
    *("probability", "status", "kind", "group", "logic", "comment", "decided_by", "decided_at"),
)


def delimited(header: Sequence[str], rows: Iterable[Iterable[str]], delimiter: str = ",") -> bytes:
    """UTF-8 in which no cell is a formula to a spreadsheet."""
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
        "decided_at": pair.decided_at.isoformat() if pair.decided_at else "",
    }


def mapping_csv(specification: Specification) -> bytes:
    return delimited(MAPPING_COLUMNS, (mapping_row(pair).values() for pair in specification.pairs))
