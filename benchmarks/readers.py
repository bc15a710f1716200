"""Time the reading of dictionaries in each format, small and large.

python benchmarks/readers.py [COLUMNS ...]
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import xlsxwriter

from omopmap.readers.dictionary import read_dictionary

Tables = dict[str, list[str]]
HEADER = ("table", "column", "type", "description")
TEXT = "When the sample was taken from the patient"


def rows(tables: Tables) -> list[tuple[str, ...]]:
    return [HEADER, *((t, c, "date", TEXT) for t, columns in tables.items() for c in columns)]


def csv(path: Path, tables: Tables) -> None:
    path.write_text("\n".join(map(",".join, rows(tables))))


def xlsx(path: Path, tables: Tables) -> None:
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for i, row in enumerate(rows(tables)):
            sheet.write_row(i, 0, row)


def sql(path: Path, tables: Tables) -> None:
    with path.open("w") as file:
        for table, columns in tables.items():
            print(f"CREATE TABLE {table} ({', '.join(f'{c} date' for c in columns)});", file=file)
            file.writelines(f"COMMENT ON COLUMN {table}.{c} IS '{TEXT}';\n" for c in columns)


def dbt(path: Path, tables: Tables) -> None:
    with path.open("w") as file:
        print("models:", file=file)
        for table, columns in tables.items():
            print(f"- name: {table}\n  columns:", file=file)
            file.writelines(f"  - name: {c}\n    description: {TEXT}\n" for c in columns)


def riah(path: Path, tables: Tables) -> None:
    listed = [
        {"name": table, "fields": [{"name": c, "description": TEXT} for c in columns]}
        for table, columns in tables.items()
    ]
    path.write_text(json.dumps({"sourceDb": {"tables": listed}}))


def seconds(write: Callable[[Path, Tables], None], columns: int) -> float:
    tables: Tables = {}
    for i in range(columns):
        tables.setdefault(f"table_{i // 50}", []).append(f"column_{i}")
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "dictionary"), tables)
        start = time.process_time()
        assert len(read_dictionary([path]).dictionary.columns) == columns
        return time.process_time() - start


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:]] or [300, 12_000, 200_000]
    print("Processor seconds, libraries already imported\ncolumns", *(f"{n:>8,}" for n in sizes))
    for write in (csv, xlsx, sql, dbt, riah):
        seconds(write, 1)
        print(f"{write.__name__:7}", *(f"{seconds(write, n):8.3f}" for n in sizes), flush=True)


if __name__ == "__main__":
    main()
