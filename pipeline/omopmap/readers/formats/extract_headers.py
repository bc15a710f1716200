"""Extracts of a source's rows, of which only CSV headers and Parquet schemas are read."""

import codecs
import csv
import gzip
import hashlib
import io
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast

from omopmap.errors import Fault, InputError
from omopmap.readers.document import Document
from omopmap.readers.formats.data_files import (
    DATA_SUFFIX,
    data_files,
    is_parted,
    parquet_parts,
    split_line,
)
from omopmap.readers.formats.first_rows import has_values, is_header
from omopmap.readers.formats.foreign import refuse_foreign
from omopmap.readers.listing import Listing
from omopmap.readers.sheets.grid import clean
from omopmap.readers.syntax import Syntax
from omopmap.schema.dictionary import Column

_TITLE_LINES = 10
_SCHEMA_VALUES = (
    "Its column names could be a patient's row, so nothing of it was kept.",
    "Write it again with the columns' names.",
)
_NO_HEADER = (
    "Its first row could be a patient's as well as a header, so nothing of it was kept.",
    "Add a header. If every file has one, say which row that is (--header-row).",
)


def find_extracts(documents: Sequence[Document]) -> list[Document]:
    """Choose the inputs that the user has called extracts: the folders, or else the data files.

    The other inputs are dictionaries, which may describe them.
    """
    said = [document for document in documents if document.hints.extract]
    files = [document for document in said if DATA_SUFFIX.search(document.name)]
    return list(filter(_is_folder, said)) or files or said


def _is_folder(document: Document) -> bool:
    return not document.upload and os.path.isdir(document.name)  # noqa: PTH112 (it never raises)


def read(document: Document) -> Listing:
    """List a table for each extract in a folder, or for one extract.

    A file that cannot be read is passed over with a note, unless none can.
    """
    listing, path, faults = Listing(document, "extracts"), Path(document.name), list[Fault]()
    # The names of a table's partitions are values from its rows, so they never name tables.
    is_folder = _is_folder(document) and not is_parted(path, anywhere="")
    files = data_files(path) if is_folder else []
    for extract in map(Document, files) if is_folder else [document]:
        try:
            columns = _columns(extract, document.hints.header_row)
        except InputError as error:
            faults += error.faults
        else:
            _add(listing, extract, columns)
    if not listing.size:
        remedy = "Give the folder that holds the .csv, .tsv, .txt or .parquet files themselves."
        raise InputError(faults or [Fault(document.name, "It holds no extracts.", remedy)])
    listing.notes += [f"{it.file}: passed over. {it.problem} {it.remedy}" for it in faults]
    if is_folder and (others := len(list(path.glob("[!.]*"))) - len(files)):
        listing.note(f"passed over folders, and files that are neither CSV nor Parquet: {others}")
    document.sha256 = hashlib.sha256(listing.dictionary().digest.encode()).hexdigest()
    return listing


def _add(listing: Listing, extract: Document, columns: list[tuple[str, str]]) -> None:
    table = DATA_SUFFIX.sub("", Path(extract.name).absolute().name)
    if extract is not listing.document:
        listing.notes += extract.notes
    if nameless := sum(not name for name, _ in columns):
        listing.notes.append(f"{extract.name}: passed over columns without a name: {nameless}")
    named = [Column(table, name, datatype) for name, datatype in columns if name]
    if twice := [column.name for column in named if listing.add_column(column)]:
        listing.note(f"read once what {table} has twice: {', '.join(twice[:20])}")


def _columns(extract: Document, header_row: int | None) -> list[tuple[str, str]]:
    """Read an extract's column names, with their types if it is Parquet."""
    try:
        if _is_folder(extract):
            return _parted_columns(extract)
        with ExitStack() as stack:
            file = stack.enter_context(extract.open())
            start = _peek(file)
            if not start:
                raise extract.error("The file is empty.", "Export it again, with its header.")
            if start == b"PAR1":
                return _parquet_columns(extract, file)
            if start.startswith(b"\x1f\x8b"):
                file = stack.enter_context(cast(IO[bytes], gzip.GzipFile(fileobj=file)))
            return [(name, "") for name in _header(extract, _lines(extract, file), header_row)]
    except (OSError, EOFError, zlib.error, UnicodeError):
        raise extract.damaged("file") from None


def _peek(file: IO[bytes]) -> bytes:
    start = file.read(4)
    file.seek(0)
    return start


def _lines(extract: Document, file: IO[bytes]) -> Iterator[str]:
    """Yield a text file's lines, decoding each only when it is asked for."""
    is_wide = _peek(file).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    lines = io.TextIOWrapper(file, "utf-16" if is_wide else "latin-1", "replace")
    while line := lines.readline(csv.field_size_limit()):
        if len(line) == csv.field_size_limit():
            raise extract.too_large(f"has a line of more than {len(line):,} characters")
        part = extract.part(line.encode("utf-8" if is_wide else "latin-1"))
        if part.syntax is not Syntax.TEXT:
            raise extract.error("It is neither CSV nor Parquet.", "Export it as one of those.")
        refuse_foreign(part)
        yield line if is_wide else part.text


def _header(extract: Document, lines: Iterator[str], header_row: int | None) -> list[str]:
    """Read the header, which may stand below blank lines and titles."""
    if header_row is not None:
        lines = islice(lines, max(header_row - 1, 0), header_row)
    titled = False
    for line in islice(lines, _TITLE_LINES):
        cells = list(map(clean, split_line(line)[1]))
        names = list(filter(None, cells))
        # Below a title, a lone word may be the second patient of a file with one column.
        is_title = len(names) == 1 and (titled or len(cells) > 1 or re.search(r"[\s=]", names[0]))
        if not names or (not header_row and (is_title or names[0].startswith("# "))):
            titled |= bool(names)
        elif line.count('"') % 2:
            raise extract.error("A quotation mark in its header is not closed.", "Close it.")
        elif _are_names(names, stated=bool(header_row) and not is_title):
            return cells
        else:
            break
    raise extract.error(*_NO_HEADER)


def _are_names(names: list[str], *, stated: bool) -> bool:
    """Whether a row looks like a header and has no values. Either will do if it is `stated`."""
    return (any if stated else all)((is_header(names), not has_values(names)))


def _parted_columns(extract: Document) -> list[tuple[str, str]]:
    """Read the columns of all a table's parts, then those that name its partitions."""
    folder, columns, keys = Path(extract.name), dict[str, str](), dict[str, str]()
    for part in parquet_parts(folder):
        with part.open("rb") as file:
            columns |= _parquet_columns(extract, file)
        partitions = (name.partition("=") for name in part.relative_to(folder).parts[:-1])
        keys |= {key: "" for key, equals, _ in partitions if equals}
    return list((columns | keys | columns).items())


def _parquet_columns(extract: Document, file: IO[bytes]) -> list[tuple[str, str]]:
    from pyarrow import ArrowException, parquet

    try:
        schema = parquet.read_schema(file)
    except (ArrowException, OSError, ValueError):
        raise extract.damaged("Parquet file") from None
    fields = [field for field in schema if not re.fullmatch(r"__index_level_\d+__", field.name)]
    # A CSV file without a header may have been converted with its first row as the names.
    if not _are_names([field.name for field in fields], stated=True):
        raise extract.error(*_SCHEMA_VALUES)
    return [(clean(field.name), _type_name(field.type)) for field in fields]


def _type_name(datatype: Any) -> str:
    """Name an Arrow type, without its time unit or what is nested in it."""
    from pyarrow import types

    datatype = datatype.value_type if types.is_dictionary(datatype) else datatype
    return re.sub(r"^large_|_view$|[\[<].*", "", str(datatype), flags=re.DOTALL)
