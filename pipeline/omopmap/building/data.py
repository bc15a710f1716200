"""The source's rows: a folder of CSV or Parquet files, or a database. All are read as text."""

import gzip
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb

from omopmap.errors import Fault, InputError
from omopmap.etl.relations import quoted
from omopmap.readers.formats.data_files import DATA_SUFFIX, data_files, parquet_parts, split_line
from omopmap.readers.spelling import Spellings
from omopmap.schema.mapping import sql_text

_LONGEST_LINE = 2_000_000
_HEADER_WITHIN = 20
_CSV = (
    """auto_detect = false, header = true, quote = '"', escape = '"', store_rejects = true, """
    rf"nullstr = ['', 'NULL', '\N'], max_line_size = {_LONGEST_LINE}, hive_partitioning = false"
)
_UNREADABLE = {
    "MISSING COLUMNS": "has too few cells",
    "TOO MANY COLUMNS": "has too many cells",
    "UNQUOTED VALUE": "has a stray quotation mark",
}
_REFUSED = {
    r"error_type = 'UNQUOTED VALUE' AND regexp_matches(csv_line, '[^\r\n][\r\n]+[^\r\n]')": (
        "A quotation mark is not closed, so the rows after it cannot be told apart.",
        "Close it, or take it out.",
    ),
    "error_type = 'INVALID ENCODING'": ("It is not UTF-8 text.", "Save the file as UTF-8."),
}
"""The errors that refuse a whole file, since skipping their lines would lose sound rows."""

Reader = duckdb.DuckDBPyConnection


class RowSource(ABC):
    """One table of the source."""

    name: str
    """The name that messages show."""
    columns: Sequence[str]

    @abstractmethod
    def texts(self, reader: Reader, columns: Sequence[str]) -> tuple[list[str], str]:
        """DuckDB's SQL for the text of each of `columns`, and for the table that they are from."""

    def unreadable(self, reader: Reader) -> dict[str, int]:
        """Count, by reason, the lines that were skipped. Call it after reading the rows."""
        return {}


class CsvFile(RowSource):
    """A CSV file in UTF-8, or in UTF-16 with a byte order mark.

    Its header is the line near the top that has the most of `names`, the dictionary's columns.
    """

    def __init__(self, path: Path, names: Spellings) -> None:
        self.name, self._path = str(path), path
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            start = file.read(_LONGEST_LINE)
        self._encoding = "utf-16" if start.startswith(b"\xff\xfe") else "utf-8"
        lines = io.StringIO(start.decode(self._encoding, "replace").lstrip("\ufeff"), newline=None)
        top = [split_line(lines.readline()) for _ in range(_HEADER_WITHIN)]
        known = [sum(bool(names.find(cell)) for cell in set(cells)) for _, cells in top]
        self._skip = known.index(max(known))
        self._delimiter, self.columns = top[self._skip]

    def texts(self, reader: Reader, columns: Sequence[str]) -> tuple[list[str], str]:
        reader.execute("DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans")
        types = ", ".join(f"'c{n}': 'VARCHAR'" for n in range(len(self.columns)))
        table = (
            f"read_csv({_literal_path(self._path)}, columns = {{{types}}}, {_CSV}, "
            f"skip = {self._skip}, delim = {sql_text(self._delimiter)}, "
            f"encoding = '{self._encoding}')"
        )
        return [f"c{self.columns.index(name)}" for name in columns], table

    def unreadable(self, reader: Reader) -> dict[str, int]:
        for errors, (problem, remedy) in _REFUSED.items():
            query = f"SELECT MIN(line) FROM reject_errors WHERE {errors}"
            if line := reader.execute(query).fetchall()[0][0]:
                raise InputError([Fault(self.name, problem, remedy, line)])
        lines = (
            "SELECT MIN(error_type::TEXT) AS kind FROM reject_errors GROUP BY line_byte_position"
        )
        found = reader.execute(
            f"SELECT kind, COUNT(*) FROM ({lines}) GROUP BY 1 ORDER BY 1"
        ).fetchall()
        return {f"its line {_UNREADABLE.get(kind, 'cannot be read')}": n for kind, n in found}


class ParquetFile(RowSource):
    """A Parquet file, or a folder of them as Spark writes it."""

    def __init__(self, path: Path, reader: Reader) -> None:
        self.name = str(path)
        files = parquet_parts(path)
        self._table = (
            f"read_parquet([{', '.join(map(_literal_path, files))}], union_by_name = true, "
            f"hive_partitioning = {path.is_dir() and any('=' in p.name for p in path.iterdir())}, "
            "hive_types_autocast = false)"
        )
        try:
            described = reader.execute(f"DESCRIBE FROM {self._table}").fetchall()
        except duckdb.Error:
            raise InputError([Fault(self.name, "It is not Parquet.", "Export it again.")]) from None
        self._types = {name: datatype for name, datatype, *_ in described}
        self.columns = list(self._types)
        self._zones = _time_zones(files[0])

    def texts(self, reader: Reader, columns: Sequence[str]) -> tuple[list[str], str]:
        return [self._text(column) for column in columns], self._table

    def _text(self, column: str) -> str:
        name = quoted(column)
        if self._types[column] in ("DOUBLE", "FLOAT"):
            # pandas keeps whole numbers as floats where some are missing; 7.0 is no key or code.
            return f"NULLIF(regexp_replace({name}::TEXT, '[.]0$', ''), 'nan')"
        if zone := self._zones.get(column):
            return f"timezone({sql_text(zone)}, {name})::TEXT"
        return f"{name}::TEXT"


def _time_zones(file: Path) -> dict[str, str]:
    """The zone of each column that has one. Parquet stores UTC, and Arrow notes the zone."""
    from pyarrow import parquet

    zones = ((field.name, getattr(field.type, "tz", "")) for field in parquet.read_schema(file))
    return {name: re.sub(r"^(?=[+-])", "GMT", zone) for name, zone in zones if zone}


class SourceData(ABC):
    """All the source's tables."""

    name: str
    tables: Collection[str]

    @abstractmethod
    def open(self, table: str) -> RowSource:
        """Open one of `tables`."""


class DataFolder(SourceData):
    """A folder with a file for each table, named after it."""

    def __init__(self, path: Path, reader: Reader, columns: Iterable[str]) -> None:
        self.name, self._reader, self._names = str(path), reader, Spellings(set(columns))
        if not path.exists():
            remedy = "Give a folder with a CSV or Parquet file for each table, or a database's URL."
            raise InputError([Fault(self.name, "There is no such folder.", remedy)])
        self._files: dict[str, list[Path]] = {}
        for file in data_files(path):
            self._files.setdefault(DATA_SUFFIX.sub("", file.name).casefold(), []).append(file)
        self.tables = self._files.keys()

    def open(self, table: str) -> RowSource:
        file, *others = self._files[table]
        if others:
            problem = f"{file.name} and {others[0].name} both stand for one table."
            raise InputError([Fault(self.name, problem, "Move one of them away.")])
        parquet = file.is_dir() or file.suffix.lower() == ".parquet"
        return ParquetFile(file, self._reader) if parquet else CsvFile(file, self._names)


@contextmanager
def open_data(data: str, reader: Reader, columns: Iterable[str]) -> Iterator[SourceData]:
    """The folder or the database that `data` names. `columns` are the dictionary's."""
    if "://" not in data:
        yield DataFolder(Path(data), reader, columns)
        return
    from omopmap.building.database import source_database

    with source_database(data) as database:
        yield database


def find_table(data: SourceData, table: str) -> RowSource:
    """The rows of a dictionary's table. Raises InputError if the data lacks it."""
    if not (found := Spellings(data.tables, tables=True).find(table)):
        remedy = f"Add it, in a folder as {table}.csv, with just the header if it has no rows."
        raise InputError([Fault(data.name, f"It has no table {table}.", remedy)])
    return data.open(found)


def find_columns(rows: RowSource, wanted: Sequence[str]) -> Mapping[str, str]:
    """The data's own spelling of each wanted column. Raises InputError if any is missing."""
    spellings, exact = Spellings(rows.columns), set(rows.columns)
    found = {name: name if name in exact else spellings.find(name) or "" for name in wanted}
    if missing := [name for name, own in found.items() if not own]:
        problem = (
            f"It lacks the columns {', '.join(missing[:10])}{' and more' * (len(missing) > 10)}."
        )
        raise InputError(
            [Fault(rows.name, problem, "Its header must use the dictionary's names.", 1)]
        )
    if twice := [own for own in found.values() if rows.columns.count(own) > 1]:
        raise InputError([Fault(rows.name, f"It has {twice[0]} twice.", "Rename one of them.", 1)])
    return found


def _literal_path(path: Path) -> str:
    """Quote a path for DuckDB, escaping the characters that it would read as a glob."""
    return sql_text(re.sub(r"[*?\[]", r"[\g<0>]", str(path.absolute())))
