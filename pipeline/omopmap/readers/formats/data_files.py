"""The files of a folder that hold tables' rows: CSV, Parquet, and folders of Parquet parts."""

import csv
import re
from pathlib import Path

DATA_SUFFIX = re.compile(r"\.(((snappy|gz|zstd)\.)?parquet|(csv|tsv|txt)(\.gz)?)$", re.IGNORECASE)
_DELIMITERS = ",;\t|"


def data_files(path: Path) -> list[Path]:
    """The files in a folder that hold a table's rows. Spark writes a table as a folder of parts."""
    return [
        file
        for file in (sorted(path.iterdir()) if path.is_dir() else [path])
        if DATA_SUFFIX.search(file.name) or is_parted(file)
        if not file.name.startswith(".")
    ]


def is_parted(path: Path, anywhere: str = "**/") -> bool:
    """Whether a folder holds one table as Parquet parts, or in partitions such as `year=2020`."""
    patterns = f"{anywhere}part-*.parquet", "*=*/**/*.parquet"
    return path.is_dir() and any(any(path.glob(pattern)) for pattern in patterns)


def parquet_parts(path: Path) -> list[Path]:
    """The Parquet files of a table, which is one file or a folder of parts."""
    return sorted(path.rglob("[!._]*.parquet")) if path.is_dir() else [path]


def split_line(line: str) -> tuple[str, list[str]]:
    """A line's commonest delimiter, and the cells between those.

    >>> split_line('id;"weight, kg"')
    (';', ['id', 'weight, kg'])
    """
    delimiter = max(_DELIMITERS, key=re.sub('"[^"]*"', "", line).count)
    cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter), [])
    return delimiter, [cell.strip() for cell in cells]
