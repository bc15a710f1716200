"""One table of a download, as Athena wrote it or as a spreadsheet or database saved it again."""

import codecs
import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from omopmap.errors import Fault, InputError
from omopmap.schema.cdm import Field
from omopmap.vocabulary.athena.cells import DEFAULT_DATES, BadCellError, CellReader

BLOCK = 8 << 20
"""How many characters are read at a time."""
AGAIN = "Unzip or download the vocabulary again, and do not save its files from Excel."
_LINES_TO_HEADER = 10
_QUOTED = r'^"([^"]|"")*"$'
_NEEDED_QUOTES = r'^".*([,;]|"").*"$'


class AthenaFile:
    """Athena's files are UTF-8 and tab-separated, and a quotation mark in them is only text."""

    def __init__(self, location: Path | zipfile.Path, size: int) -> None:
        self.location, self.size = location, size
        self.notes: list[str] = []
        """What is doubtful about the file, once it is read."""
        self._row = 1
        """The row at which the next block starts."""

    def error(self, problem: str, row: int | None = None) -> InputError:
        """The error to raise for damage to this file."""
        return InputError([Fault(str(self.location), problem, AGAIN, row)])

    def read(self, fields: Sequence[Field]) -> Iterator[pa.Table]:
        """These fields of every row, a block at a time."""
        try:
            with self.location.open("rb") as file:
                start = file.peek(2)[:2]  # type: ignore[attr-defined]
                wide = start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
                encoding = "utf-16" if wide else "utf-8-sig"
                yield from self._blocks(io.TextIOWrapper(file, encoding, "surrogateescape"), fields)
        except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeDecodeError):
            raise self.error("It is damaged or cut short.") from None

    def _blocks(self, text: TextIO, fields: Sequence[Field]) -> Iterator[pa.Table]:
        line = self._header_line(text, fields)
        delimiter = max("\t,;|", key=line.count)
        header = [cell.strip().lower() for cell in next(csv.reader([line], delimiter=delimiter))]
        for field in fields:
            if field.required and field.name not in (*header, *DEFAULT_DATES):
                raise self.error(f"Its header lacks {field.name}.", self._row - 1)
        wanted = {f.name: str(header.index(f.name)) for f in fields if f.name in header}
        cells = CellReader(fields)
        while block := text.read(BLOCK) + text.readline():
            if not block.endswith("\n"):
                name = self.location.name
                self.notes.append(f"{name} does not end with a line break. It may be cut short.")
            rows = self._split(block, delimiter, len(header), list(wanted.values()))
            columns = rows.columns
            if delimiter == "\t":
                resaved = text.newlines != "\n"  # Athena's lines end with LF alone.
                columns = [_unquoted(column, '"' in line, resaved) for column in columns]
            try:
                yield cells.typed(pa.table(columns, names=list(wanted)))
            except BadCellError as bad:
                raise self.error(bad.problem, self._row + bad.position) from None
            self._row += block.count("\n")

    def _header_line(self, text: TextIO, fields: Sequence[Field]) -> str:
        """Read up to the header, past a title or Excel's `sep=;`."""
        for row in range(1, _LINES_TO_HEADER + 1):
            line = text.readline(10_000)
            if fields[0].name in re.split(r"\W+", line.lower()):
                if "\t" in line and re.search(r'[,;]|^"[^"]*\t', line):
                    problem = "Excel has split its rows at commas or semicolons, not at its tabs."
                    raise self.error(problem, row)
                self._row = row + 1
                return line
        raise self.error(f"Its header lacks {fields[0].name}." if self.size else "It is empty.", 1)

    def _split(self, block: str, delimiter: str, width: int, columns: list[str]) -> pa.Table:
        try:
            content = block.encode()
        except UnicodeEncodeError as error:
            row = self._row + block.count("\n", 0, error.start)
            raise self.error("It is not in UTF-8, or is cut short here.", row) from None
        ragged = []

        def on_ragged(row: arrow_csv.InvalidRow) -> str:
            if row.text.strip(f"{delimiter} \x1a"):
                ragged.append(row)
                return "error"
            return "skip"

        try:
            return arrow_csv.read_csv(
                pa.BufferReader(content),
                arrow_csv.ReadOptions(
                    column_names=list(map(str, range(width))),
                    use_threads=False,
                    block_size=len(content) + 1,
                ),
                arrow_csv.ParseOptions(
                    delimiter=delimiter,
                    quote_char=False if delimiter == "\t" else '"',
                    ignore_empty_lines=False,
                    invalid_row_handler=on_ragged,
                ),
                arrow_csv.ConvertOptions(
                    include_columns=columns, column_types=dict.fromkeys(columns, pa.string())
                ),
            )
        except pa.ArrowInvalid:
            if not ragged:
                raise self.error("A row of it is damaged.") from None
            cells, row = ragged[0].actual_columns, self._row + ragged[0].number - 1
            last = block.endswith(ragged[0].text)
            cause = "The file is cut short" if last and cells < width else "This row is damaged"
            raise self.error(f"{cause}: the row has {cells} of {width} cells.", row) from None


def _unquoted(cells: pa.ChunkedArray, always: bool, resaved: bool) -> pa.ChunkedArray:
    """Remove the quotation marks that a CSV writer added, and keep those of Athena's own names.

    A writer quotes `always`, or else just the cells that hold a separator or a quotation mark.
    """
    if not pc.any(pc.starts_with(cells, '"')).as_py():
        return cells
    quoted = pc.match_substring_regex(cells, _QUOTED)
    if not always:
        sign = _NEEDED_QUOTES if resaved else '""'
        quoted = pc.and_(quoted, pc.match_substring_regex(cells, sign))
    inner = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
    return pc.if_else(quoted, inner, cells)
