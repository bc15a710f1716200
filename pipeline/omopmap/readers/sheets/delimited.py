"""CSV and its relatives, with commas, semicolons, tabs or bars."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from omopmap.readers import limits
from omopmap.readers.document import Document
from omopmap.readers.formulas import unguard
from omopmap.readers.sheets.grid import HEAD, Row, Sheet, clean
from omopmap.readers.sheets.vocabulary import concepts


def delimited_sheet(document: Document) -> Sheet:
    delimiter = max(",;\t|", key=partial(_fit, document.text[:100_000]))
    return Sheet("", partial(_rows, document, delimiter))


def _fit(sample: str, delimiter: str) -> int:
    """The most header words that one row shows when it is split at `delimiter`."""
    rows = islice(csv.reader(io.StringIO(sample), delimiter=delimiter), 4 * HEAD)
    known = ([concepts(cell) for cell in row[:100]] for row in rows)
    return max((sum(bool(c) and "other" not in c for c in row) for row in known), default=0)


def _rows(document: Document, delimiter: str) -> Iterator[Row]:
    line = ""

    def lines() -> Iterator[str]:
        nonlocal line
        for match in re.finditer(r".*\n|.+", document.text):
            yield (line := match[0])

    parse = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    reader = parse(lines(), strict=True)
    for number in range(1, limits.ROWS + 2):
        start = reader.line_num
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            # A hand-typed line may go on after a closing quote; an open quote swallows rows.
            if reader.line_num > start + 1 or line.count('"') % 2 or len(line) > 100_000:
                raise document.error(
                    "A quotation mark opens a cell and is not closed, or the cell is far too long.",
                    "Close or remove the mark, or save the file from a spreadsheet.",
                    number,
                ) from None
            cells = next(parse([line]))
        if any(cells) and any(row := [unguard(clean(cell)) for cell in cells]):
            yield Row(number, row)
    raise document.too_large(f"has more than {limits.ROWS:,} rows")
