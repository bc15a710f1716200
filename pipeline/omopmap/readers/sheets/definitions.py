"""The columns that one sheet defines, and the tables that they belong to."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from omopmap.readers import limits
from omopmap.readers.choices.cells import ValueCells
from omopmap.readers.listing import Listing, Place, some
from omopmap.readers.sheets.grid import MISSING, Row, Sheet
from omopmap.readers.sheets.hinting import how_to_name
from omopmap.readers.sheets.keys import is_primary_key, reference
from omopmap.readers.sheets.layout import Content, Layout, is_name
from omopmap.readers.sheets.samples import first_sample_row
from omopmap.readers.sheets.sections import Section, sections
from omopmap.readers.sheets.titles import Title, default_table, read_title
from omopmap.schema.dictionary import Column

_DITTO = {'"', "〃", "''", "同上"}
_DOTTED = re.compile(r"[^.]+(\.[^.]+){1,3}")


@dataclass(slots=True)
class _Entry:
    """A row that defines a column."""

    row: Row
    layout: Layout
    database: str
    schema: str
    table: str
    name: str
    title: Title | None
    """The last heading above it."""
    more: list[Row] = field(default_factory=list)
    """The rows below it that only list more of its values."""


class _Doubled(NamedTuple):
    """A row that defines a column again."""

    name: str
    first: int
    row: int
    differs: bool
    described_otherwise: bool


class Definitions:
    """Reads one sheet of columns into a listing."""

    def __init__(self, listing: Listing, sheet: Sheet, layout: Layout) -> None:
        self.listing, self.sheet, self.layout = listing, sheet, layout
        self.opening = [row for row in sheet.head if row.number < layout.header.number]
        self.entries: list[_Entry] = []
        self.passed_over: list[int] = []
        self.descriptions: dict[tuple[str, str], str] = {}
        # The current place, which applies until a later row changes it.
        self.database = self.schema = self.table = ""
        self.title: Title | None = None

    def read(self) -> None:
        parts = list(sections(self.layout, list(self.opening), self._rows()))
        if number := first_sample_row(parts):
            raise self.listing.document.error(
                "From this row on it looks like sample data, not definitions of columns.",
                "Delete the sample rows. If they do define columns, give each a data type.",
                number,
                self.sheet.name,
            )
        for section in parts:
            self._enter(section)
            for row in section.rows:
                self._define(row, section.layout)
        if self.entries and not any(entry.table for entry in self.entries):
            self._name_tables()
        self._add_entries()
        if self.passed_over:
            rows = some(map(str, self.passed_over))
            self.listing.note(f"passed over rows that name no column: {rows}", self.sheet.name)

    def _rows(self) -> list[Row]:
        """The rows below the header. Raises as soon as they name more columns than the limit."""
        rows, names = [], set()
        table, name = self.layout.position(Content.TABLE), self.layout.position(Content.COLUMN)
        for row in self.sheet.below(self.layout.header):
            rows.append(row)
            if row.at(name) and row.cells != self.layout.header.cells:
                names.add((row.at(table), row.at(name)))
            if len(names) > limits.COLUMNS:
                raise self.listing.document.too_many_columns()
        return rows

    def _enter(self, section: Section) -> None:
        title = read_title(section.headings)
        if title and title.name and (title.declared or not (self.title and self.title.declared)):
            self.title = title
        if not (title and title.declared):
            below = self.layout.header.number
            self.passed_over += [row.number for row in section.headings if row.number > below]
        elif Content.TABLE in section.layout.positions:
            self.table = title.name
            self._describe(self.schema, title.name, title.description)

    def _define(self, row: Row, layout: Layout) -> None:
        table = layout.cell(row, Content.TABLE)
        name = (
            ""
            if layout.position(Content.COLUMN) in row.merged
            else layout.cell(row, Content.COLUMN)
        )
        named = bool(table) and table not in _DITTO
        opens = named and table.casefold() != self.table.casefold()
        self.table = table if named else self.table
        self.database = layout.cell(row, Content.DATABASE) or self.database
        self.schema = layout.cell(row, Content.SCHEMA) or self.schema
        self._describe(self.schema, self.table, _text(layout, row, Content.TABLE_DESCRIPTION))
        if not self.sheet.name and any(row.cells[len(layout.header.cells) :]):
            remedy = "Put quotation marks around a cell that holds the separator, or add a header."
            self._fault(row, "The row has more cells than the header.", remedy)
        elif name:
            name = (self.table and name.removeprefix(f"{self.table}.")) or name
            place = self.database, self.schema, self.table
            self.entries.append(_Entry(row, layout, *place, name, self.title))
        elif not (layout.cell(row, Content.VALUE) or layout.position(Content.COLUMN) in row.merged):
            self._nameless(row, layout, opens)
        elif self.entries and self.entries[-1].layout is layout:
            self.entries[-1].more.append(row)

    def _nameless(self, row: Row, layout: Layout, opens_table: bool) -> None:
        description = _text(layout, row, Content.DESCRIPTION)
        typed = _text(layout, row, Content.TYPE).casefold() not in ("", "table", "view")
        if typed or (layout.cell(row, Content.TABLE) and description and not opens_table):
            self._fault(row, "The column has no name.", "Name it, or delete the row.")
        elif opens_table:
            self._describe(self.schema, self.table, description)
        elif not layout.cell(row, Content.TABLE_DESCRIPTION):
            self.passed_over.append(row.number)

    def _describe(self, schema: str, table: str, description: str) -> None:
        if description:
            self.descriptions.setdefault((schema, table.casefold()), description)

    def _name_tables(self) -> None:
        """Find the tables of a sheet that has no table column, or an empty one."""
        entries = self.entries
        if all(_DOTTED.fullmatch(entry.name) for entry in entries):
            for entry in entries:
                parts = [part.strip('[]"` ') or part for part in entry.name.split(".")]
                entry.database, entry.schema, entry.table, entry.name = ["", "", *parts][-4:]
                about = _text(entry.layout, entry.row, Content.TABLE_DESCRIPTION)
                self._describe(entry.schema, entry.table, about)
            return
        # Headings name tables if they say so, look like table names, or the same column is under
        # two of them. Otherwise they are sections of one table.
        titles = {entry.title for entry in entries}
        placed = {(entry.title, entry.name.casefold()) for entry in entries}
        technical = all(t and is_name(t.name) and not t.name.istitle() for t in titles)
        titled = len(placed) > len({name for _, name in placed}) or (len(titles) > 1 and technical)
        default = default_table(self.listing.document, self.sheet, self.opening)
        for entry in entries:
            title = entry.title if entry.title and (titled or entry.title.declared) else default
            entry.table = title.name
            about = _text(entry.layout, entry.row, Content.TABLE_DESCRIPTION)
            self._describe(entry.schema, entry.table, about or title.description)
            if title is default:
                self.listing.unnamed.add(title.name.casefold())

    def _add_entries(self) -> None:
        names = self.listing.name_tables(Place(e.database, e.schema, e.table) for e in self.entries)
        first: dict[tuple[str, str], Row] = {}
        rows: dict[tuple[str, str], tuple[Layout, list[Row]]] = {}
        above, doubled = None, []
        for entry in self.entries:
            row, layout, home = entry.row, entry.layout, (entry.schema, entry.table.casefold())
            if not entry.table:
                self._fault(row, "The column has no table.", "Name its table on this row.")
                continue
            texts = _text(layout, row, Content.TYPE), _text(layout, row, Content.DESCRIPTION)
            keys = is_primary_key(layout, row), reference(layout, row)
            table = names[Place(entry.database, entry.schema, entry.table)]
            column = Column(table, entry.name, *texts, *keys)
            self.listing.add_table(column.table, self.descriptions.get(home, ""))
            earlier, key = self.listing.add_column(column, row.number, self.sheet.name), column.key
            another_value = key == above and layout.cell(row, Content.VALUE)
            if earlier and key in first and not another_value:
                name, differs = f"{column.table}.{column.name}", _disagree(earlier, column)
                otherwise = _disagree(replace(earlier, type=""), column)
                doubled.append(_Doubled(name, first[key].number, row.number, differs, otherwise))
            elif earlier and key not in first and _disagree(earlier, column):
                note = f"{column.table}.{column.name} stays as an earlier sheet defines it"
                self.listing.note(note, self.sheet.name)
            first.setdefault(above := key, row)
            rows.setdefault(key, (layout, []))[1].extend([row, *entry.more])
        self._report_doubled(doubled)
        self._add_codes(rows)

    def _add_codes(self, rows: Mapping[tuple[str, str], tuple[Layout, list[Row]]]) -> None:
        """Give each column the values that its rows list, and note the lists that they name."""
        readers: dict[int, ValueCells] = {}
        for (table, name), (layout, own) in rows.items():
            if id(layout) not in readers:
                readers[id(layout)] = ValueCells(_headed_as_named(layout))
            columns, values = self.listing.columns[table], readers[id(layout)]
            self.listing.list_names[table, name] = values.list_names(own[0])
            if name in columns and not columns[name].codes and (codes := values.codes(own)):
                columns[name] = replace(columns[name], codes=codes)

    def _report_doubled(self, doubled: Sequence[_Doubled]) -> None:
        """List the columns that stand on several rows, once.

        A few that are defined in two ways keep their first row. Many are a fault, since two tables
        may have been taken for one, or the wrong column for the names.
        """
        differing = [each for each in doubled if each.differs]
        has_tables = Content.TABLE in self.layout.positions
        few = len(self.entries) // (10 if has_tables else 50)
        # In a named table, a second type alone is an alias, as `sysname` is for `nvarchar`.
        if len({e.name for e in differing if e.described_otherwise or not has_tables}) > few:
            self._refuse_doubled(differing)
            return
        for what, listed in (
            ("kept the first of two definitions", differing),
            ("passed over", [each for each in doubled if not each.differs]),
        ):
            rows = {e.name: f"row {e.row} repeats {e.name} of row {e.first}" for e in listed}
            if rows:
                self.listing.note(f"{what}: {some(rows.values())}", self.sheet.name)

    def _refuse_doubled(self, differing: Sequence[_Doubled]) -> None:
        remedy = "Keep one of the two rows, or rename one column."
        if Content.TABLE not in self.layout.positions:
            remedy += " If they are in two tables, name these in a column headed `table`."
        for each in differing:
            problem = f"{each.name} is a duplicate: row {each.first} defines it otherwise."
            how = f" {how_to_name('table')}" if each is differing[0] else ""
            self.listing.fault(problem, remedy + how, each.row, self.sheet.name)

    def _fault(self, row: Row, problem: str, remedy: str) -> None:
        self.listing.fault(problem, remedy, row.number, self.sheet.name)


def _headed_as_named(layout: Layout) -> Layout:
    """The layout with each header that the user gave a role replaced by that role's name."""
    headers = [layout.named.get(i, cell) for i, cell in enumerate(layout.header.cells)]
    return replace(layout, header=layout.header._replace(cells=headers))


def _disagree(earlier: Column, column: Column) -> bool:
    said = ((earlier.type, column.type), (earlier.description, column.description))
    return any(a and b and a.casefold() != b.casefold() for a, b in said)


def _text(layout: Layout, row: Row, role: Content) -> str:
    """The row's text for a role. Several cells, such as a label and a definition, are joined."""
    text = ""
    for cell in layout.cells(row, role):
        if cell not in MISSING and cell not in text:
            text = cell if text in cell else f"{text.rstrip('.')}. {cell}"
    return text
