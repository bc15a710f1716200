"""CSV and its relatives, with commas, semicolons, tabs or bars."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from omopmap.errors import InputError
from omopmap.readers import limits
from omopmap.readers.document import Document
from omopmap.readers.formulas import unguard
from omopmap.readers.sheets.grid import HEAD, Row, Sheet, clean
from omopmap.readers.sheets.header_words import is_understood


def delimited_sheet(document: Document, is_header: Callable[[str], bool] = is_understood) -> Sheet:
    """Open a text file, split at the delimiter that gives the most headers."""
    sample = document.text[:100_000]
    fits = {mark: _fit(sample, is_header, mark) for mark in ",;\t|^"}
    best = [mark for mark in fits if fits[mark] == max(fits.values())]
    # No header need be known where the user names the columns, or each has a product's name.
    unknown = document.hints.columns or (is_header is is_understood and not fits[best[0]])
    delimiter = max(best, key=partial(_evenness, sample)) if unknown else best[0]
    return Sheet("", lambda: _within_limit(document, _rows(document, delimiter)))


def _fit(sample: str, is_header: Callable[[str], bool], delimiter: str) -> int:
    """Score a delimiter: the most known headers that any one row has when split at it."""
    rows = islice(csv.reader(io.StringIO(sample), delimiter=delimiter), 4 * HEAD)
    return max((sum(map(is_header, row[:100])) for row in rows), default=0)


def _evenness(sample: str, delimiter: str) -> int:
    """Score a delimiter: the most cells that it gives in rows of one width, other than one."""
    rows = islice(csv.reader(io.StringIO(sample), delimiter=delimiter), 4 * HEAD)
    return max(((width - 1) * n for width, n in Counter(map(len, rows)).items()), default=0)


def _within_limit(document: Document, rows: Iterator[Row]) -> Iterator[Row]:
    """Yield `rows`, and raise once the rectangle around their content has too many cells."""
    width = 0
    for row in rows:
        if any(row.cells[width:]):
            width = max(i for i, cell in enumerate(row.cells, 1) if cell)
        if row.number * width > limits.CELLS:
            raise document.too_large(f"spans more than {limits.CELLS:,} cells")
        yield row


def _rows(document: Document, delimiter: str) -> Iterator[Row]:
    line = ""

    def lines() -> Iterator[str]:
        nonlocal line
        for match in re.finditer(r".*\n|.+", document.text):
            yield (line := match[0])

    parse = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    reader = parse(lines(), strict=True)
    separator = _separator(document.text, delimiter)
    for number in range(1, limits.ROWS + 2):
        start = reader.line_num
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            # A hand-typed line may go on after a closing quote; an open quote swallows rows.
            if reader.line_num > start + 1 or line.count('"') % 2 or len(line) > 100_000:
                raise _open_quote(document, number) from None
            cells = next(parse([line]))
        if reader.line_num > start + 1 and _swallows_rows(cells, separator):
            raise _open_quote(document, number)
        if any(cells) and any(row := [unguard(clean(cell)) for cell in cells]):
            yield Row(number, row, raw=cells)
    raise document.too_large(f"has more than {limits.ROWS:,} rows")


def _separator(text: str, delimiter: str) -> re.Pattern[str]:
    """Compile the pattern of a cell separator.

    A delimiter followed by a space is prose, unless the first row is typed that way.
    """
    first = next((line for line in text[:100_000].split("\n") if delimiter in line), "")
    spaced = first.count(f"{delimiter} ") == first.count(delimiter) > 0
    return re.compile(re.escape(delimiter) + ("" if spaced else "(?! )"))


def _swallows_rows(cells: list[str], separator: re.Pattern[str]) -> bool:
    """Whether a quoted cell holds lines that are laid out like the row that it is in.

    That happens where a quotation mark is left open, and a later one (2" needle) closes it.
    """
    numbered = cells[0][:1].isdigit()
    for position, cell in enumerate(map(_outside_brackets, cells)):
        lines = [line for line in cell.split("\n")[1 if position else 0 :] if line.strip()]
        rows = [
            line
            for line in lines
            if len(separator.findall(line)) >= max(position, 1)
            and (numbered or not line[0].isdigit())  # "1,male" is an item of a code list.
        ]
        crosses_a_row = "\n" in cell and len(separator.findall(cell)) >= len(cells) - 1
        if crosses_a_row and 2 * len(rows) >= len(lines) > 0:
            return True
    return False


def _outside_brackets(cell: str) -> str:
    """Remove bracketed text, whose commas (as in SQL's `IN ('a','b')`) do not separate cells."""
    for _ in range(limits.NESTING):
        cell, found = re.subn(r"\([^()]*\)", "", cell)
        if not found:
            break
    return cell


def _open_quote(document: Document, row: int) -> InputError:
    return document.error(
        "A quotation mark opens a cell and is not closed on its row, or the cell is far too long.",
        "Close or remove the mark. If the cell is right, save the file as an Excel workbook.",
        row,
    )
