"""`omopmap inspect`."""

import csv
import io
from collections.abc import Iterator, Sequence, Sized
from typing import Annotated

import typer

from omopmap.cli import options
from omopmap.cli.terminal import say
from omopmap.readers.formulas import guard
from omopmap.schema.codes import Code
from omopmap.schema.dictionary import Column, Dictionary
from omopmap.schema.hints import SheetReading

_MOST_CODES = 12


def inspect(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="A source's files, or a database URL.")
    ],
    as_csv: Annotated[bool, typer.Option("--csv", help="Print it as a plain dictionary.")] = False,
    extract: options.ExtractOption = False,
    sheet: options.SheetOption = None,
    header_row: options.HeaderRowOption = None,
    column: options.ColumnOption = None,
) -> None:
    """Show a dictionary as it was read, and what was passed over."""
    from omopmap.readers.dictionary import read_dictionary

    hints = options.parse_hints(sheet, header_row, column, extract=extract)
    reading = read_dictionary(files, hints)
    dictionary = reading.dictionary
    if as_csv:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(guard, r) for r in _rows(dictionary))
        typer.echo(text.getvalue().encode(), nl=False)
    else:
        read = [f"Read {origin.name} ({origin.format})" for origin in reading.origins]
        read += (_how_read(each) for each in reading.sheets if each.sheet or hints)
        total = f"{_count(dictionary.tables, 'table')}, {_count(dictionary.columns, 'column')}"
        described = sum(bool(column.description) for column in dictionary.columns)
        lines = [*_outline(dictionary), *read, f"{total}, {described:,} with a description"]
        if listed := sum(bool(column.codes) for column in dictionary.columns):
            lines[-1] += f", {listed:,} with a list of values"
        say(*lines)
    say(*reading.notes, err=as_csv)


def _how_read(sheet: SheetReading) -> str:
    place = f"  {sheet.file}" + f", sheet {sheet.sheet!r}" * bool(sheet.sheet)
    if not sheet.used_for:
        return f"{place}: not read"
    header = f"header in row {sheet.header_row}" if sheet.header_row else "no header"
    roles = ", ".join(f"{each.key}={each.role}" for each in sheet.columns if each.role)
    return f"{place}: {sheet.used_for}, {header}; {roles}"


def _rows(dictionary: Dictionary) -> Iterator[tuple[str, ...]]:
    listed = any(column.codes for column in dictionary.columns)
    header = "table", "column", "type", "table_description", "column_description"
    yield *header, *["allowed_values"] * listed
    for table in dictionary.tables:
        for column in table.columns:
            cells = table.name, column.name, column.type, table.description, column.description
            yield *cells, *[_values(column.codes, " | ")] * listed


def _outline(dictionary: Dictionary) -> Iterator[str]:
    for table in dictionary.tables:
        yield f"{table.name}: {table.description}" if table.description else table.name
        names = max(len(column.name) for column in table.columns)
        types = max(len(column.type) for column in table.columns)
        for column in table.columns:
            start = f"{column.name:{min(names, 40)}}  {column.type:{min(types, 24)}}"
            yield f"  {start}  {_keys(column)}{column.description}".rstrip()
            if column.codes:
                more = len(column.codes) - _MOST_CODES
                listed = _values(column.codes[:_MOST_CODES], "; ")
                yield f"    values: {listed}" + f"; and {more:,} more" * (more > 0)
        yield ""


def _values(codes: Sequence[Code], between: str) -> str:
    return between.join(f"{each.code} = {each.name}" if each.name else each.code for each in codes)


def _keys(column: Column) -> str:
    return "[key] " * column.primary_key + f"[-> {column.references}] " * bool(column.references)


def _count(items: Sized, noun: str) -> str:
    return f"{len(items):,} {noun}{'' if len(items) == 1 else 's'}"
