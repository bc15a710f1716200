"""Reading value maps, and finding the column that each of their rows is for."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from omopmap.errors import Fault, InputError
from omopmap.readers.codes import listed_rows, merged_code
from omopmap.readers.codes.identity import identified
from omopmap.readers.codes.rows import ListedRow
from omopmap.readers.document import Document, Location, Upload
from omopmap.readers.listing import Faults
from omopmap.readers.sheets.opening import sheets_of
from omopmap.readers.spelling import Spellings
from omopmap.readers.syntax import Syntax
from omopmap.schema.codes import Code
from omopmap.schema.dictionary import Column, Dictionary, checkbox_column
from omopmap.schema.mapping import Pair, vocabulary_ids
from omopmap.schema.names import Key
from omopmap.schema.values import MAIN, UNIT, VALUE, ValueRow, source_vocabulary_id

_log = logging.getLogger(__name__)

VALUES_SHEET = "Value maps"
_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")


class ColumnFile(NamedTuple):
    """A file of codes, with the columns that the user says they are of, each as `table.column`."""

    columns: list[str]
    file: Path | Upload


def read_values(
    given: Location | ColumnFile,
    dictionary: Dictionary,
    pairs: Iterable[Pair] = (),
    *,
    known: bool = True,
    added: Mapping[Key, Sequence[Code]] | None = None,
    notes: list[str] | None = None,
) -> list[ValueRow]:
    """Read the rows of a file or a folder, each with its column as the dictionary spells it.

    `given` may be `TABLE.COLUMN=FILE`, for a file that does not name its column. The `vocabulary`
    of `pairs` may name a `source_vocabulary_id`. Without `known`, a list with no concepts will do.
    `added` has the codes that are listed already, beside the dictionary's. What was assumed is
    appended to `notes`, or else logged. Raises InputError with every fault.
    """
    columns, rows = _Columns(dictionary, pairs), list[ValueRow]()

    def listed(each: ListedRow) -> list[Code]:
        column = dictionary.columns[dictionary.index[each.row.source]]
        return [*column.codes, *(added or {}).get(column.key, ())]

    for names, path in _column_files(given):
        faults = Faults(Document(path))
        stated = [columns.named(name) for name in names]
        if missing := [name for name, found in zip(names, stated, strict=True) if not found]:
            form = "table.column" if faults.document.upload else "TABLE.COLUMN=FILE"
            faults.fault(f"The dictionary has no {missing[0]}.", f"Write it as {form}.")
            faults.raise_faults()
        found = listed_rows(faults.document, known)
        placed = list(_placed(found, columns, [*filter(None, stated)], faults))
        rows += (each.row for each in identified(placed, listed, faults))
        for note in faults.document.notes:
            (_log.warning if notes is None else notes.append)(note)
    return rows


def codes_of(rows: Iterable[ValueRow]) -> dict[Key, list[Code]]:
    """The codes that value rows list for each column, each once."""
    found: dict[Key, dict[str, list[ValueRow]]] = defaultdict(lambda: defaultdict(list))
    for row in (row for row in rows if row.code):
        found[row.source][row.code].append(row)
    return {column: [merged_code(*code) for code in own.items()] for column, own in found.items()}


def values_of_mapping(path: Location, dictionary: Dictionary) -> list[ValueRow]:
    """The value maps inside a mapping file: our `mapping.yaml` and our workbook may have them."""
    document = Document(path)
    if document.is_workbook:
        has_values = any(sheet.name == VALUES_SHEET for sheet in sheets_of(document))
    else:
        is_text = document.syntax is Syntax.TEXT
        has_values = is_text and bool(re.search(r"(?m)^[\"']?value_maps[\"']? *:", document.text))
    return read_values(path, dictionary) if has_values else []


def value_files(given: Path | str) -> list[tuple[list[str], Path]]:
    """The files that `--values` stands for, each with the columns that are named before `=`."""
    path, names = Path(given), list[str]()
    if not path.exists() and (stated := re.fullmatch(r"([^=/]+)=(.+)", str(given))):
        path, names = Path(stated[2]).expanduser(), [name.strip() for name in stated[1].split(",")]
    if not path.is_dir():
        return [(names, path)]
    files = [each for each in sorted(path.glob("[!.~]*")) if each.suffix.lower() in _SUFFIXES]
    if not files:
        raise InputError([Fault(str(path), "It has no CSV file or workbook.", "Put them there.")])
    return [(names, file) for file in files]


def _column_files(given: Location | ColumnFile) -> Sequence[tuple[list[str], Path | Upload]]:
    if isinstance(given, ColumnFile):
        return [given]
    return [([], given)] if isinstance(given, Upload) else value_files(given)


def _placed(
    listed: Sequence[ListedRow], columns: "_Columns", stated: list[Column], faults: Faults
) -> Iterator[ListedRow]:
    """Yield each row for its column: the one it names, else the stated ones, else the file's."""
    several = len({each.source_vocabulary for each in listed}) > 1
    of_file = [*filter(None, [columns.named(faults.document.stem)])]
    unplaced: dict[str, ListedRow] = {}
    for each in listed:
        row = each.row
        if row.source_column:
            own = columns.of_row(row)
        else:
            field, own = columns.of_vocabulary(each.source_vocabulary)
            # Several source vocabularies are several lists, which one column cannot stand for.
            own = own if several else stated or own or of_file
            row = row if field == MAIN else replace(row, field=field)
        if not own:
            unplaced.setdefault(each.list_name, each)
        for placed in filter(None, (_in_column(row, column) for column in own)):
            yield replace(each, row=placed)
    for name, each in unplaced.items():
        if each.row.source_column:
            problem, remedy = f"The dictionary has no {name}.", "Correct the name."
        elif several:
            problem = f"No column is known for the source_vocabulary_id {name}."
            remedy = "Give it as the vocabulary of the column's pair, or delete its rows."
        else:
            problem = "It does not say which column its codes are of."
            how = "Type its column" if faults.document.upload else "Give it as TABLE.COLUMN=FILE"
            remedy = f"{how}, or name the file TABLE.COLUMN.csv."
        faults.fault(problem, remedy, each.number, each.sheet)


def _in_column(row: ValueRow, column: Column) -> ValueRow | None:
    """Give a row its column. A checkbox's choice may be written as its own column, `race___1`.

    Returns None for such a column's 0, since a choice that is not ticked is no value.
    """
    code, box = "" if row.code == column.name else row.code, column.name.lower()
    names = (name for name in (row.source_column, code) if name.lower().startswith(f"{box}___"))
    if name := next(names, "").lower():
        if code.lower() in ("0", "unchecked"):
            return None
        choices = {checkbox_column(box, each.code): each.code for each in column.codes}
        code = choices.get(name, name.partition("___")[2])
    return replace(row, source_table=column.table, source_column=column.name, code=code)


class _Columns:
    """Finds a dictionary's columns by the names that files give them."""

    def __init__(self, dictionary: Dictionary, pairs: Iterable[Pair]) -> None:
        self._dictionary, self._pairs = dictionary, pairs
        self._tables = Spellings((table.name for table in dictionary.tables), tables=True)
        self._names = {t.name: Spellings(c.name for c in t.columns) for t in dictionary.tables}
        self._columns = {(column.table, column.name): column for column in dictionary.columns}
        self._found: dict[tuple[str, str], Column | None] = {}

    def find(self, table: str, name: str) -> Column | None:
        """The column of that name. With no table, it must be the only one."""
        if (table, name) not in self._found:
            tables = [self._tables.find(table) or ""] if table else self._names
            spelt = ((t, self._names[t].find(name) or "") for t in tables if t)
            found = [self._columns[at] for at in spelt if at[1]]
            self._found[table, name] = found[0] if len(found) == 1 else None
        return self._found[table, name]

    def named(self, name: str) -> Column | None:
        """The column that is written `table.column`."""
        table, _, column = name.rpartition(".")
        return self.find(table, column) or self.find("", name)

    def of_row(self, row: ValueRow) -> list[Column]:
        """The column that a row names, or the checkbox that has it as a choice, if there is one."""
        table, name = row.source_table, row.source_column
        found = self.find(table, name) if table else self.named(name)
        return [*filter(None, [found or self.find(table, name.partition("___")[0])])]

    def of_vocabulary(self, name: str) -> tuple[str, list[Column]]:
        """The field and the columns that a `source_vocabulary_id` stands for."""
        return self._vocabularies.get(name.casefold(), (MAIN, [])) if name else (MAIN, [])

    @cached_property
    def _vocabularies(self) -> dict[str, tuple[str, list[Column]]]:
        found = {
            source_vocabulary_id(column.table, column.name, field).casefold(): (field, [column])
            for column in self._dictionary.columns
            for field in (MAIN, VALUE, UNIT)
        }
        named: dict[str, dict[Column, None]] = defaultdict(dict)
        for pair in (pair for pair in self._pairs if pair.source_column):
            for name in vocabulary_ids(pair.vocabulary):
                column = self._dictionary.columns[self._dictionary.index[pair.source]]
                named[name.casefold()][column] = None
        return found | {name: (MAIN, list(columns)) for name, columns in named.items()}
