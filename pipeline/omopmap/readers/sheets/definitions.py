"""The rows under a dictionary sheet's header: columns, and what people put between them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from omopmap.readers import limits
from omopmap.readers.listing import Listing
from omopmap.readers.sheets.grid import Row, Sheet
from omopmap.readers.sheets.layout import Layout, Role, is_name, layout_of, role_of
from omopmap.readers.sheets.titles import Title, default_table, read_title
from omopmap.schema.dictionary import Column

_MISSING = {"NULL", "NA", "#N/A", "nan", "NaN", "\\N"}
_DITTO = {'"', "〃", "''", "同上"}
_YES = {"y", "yes", "true", "t", "1", "x", "✓", "✔", "○", "●", "ja", "j", "oui", "si", "sí", "sim"}
_NO = {"n", "no", "false", "f", "0", "nein", "non", "nee", "none", "n/a", "null", "na"}
_PRIMARY = re.compile(r"\b(pk|pri|primary)|^p$", re.IGNORECASE)
_FOREIGN = re.compile(
    r"\b(?:fk|foreign(?: key)?|references)\b(?:\W+(?:to|references)\b)?(.*)", re.I
)
_REFERENCE = re.compile(r"\W*(\w+)(?:\s*[.,(]\s*(\w+))?(?:\s*[.(]\s*(\w+))?\W*")
_RULE = re.compile(r"[-=:+_ ]+")


@dataclass(slots=True)
class _Entry:
    """A row that defines a column."""

    row: int
    column: Column
    schema: str
    title: Title | None
    """The last heading above it, on a sheet that has no table column."""
    has_value: bool


class Definitions:
    """Reads one sheet of columns into a listing."""

    def __init__(self, listing: Listing, sheet: Sheet, layout: Layout) -> None:
        self.listing, self.sheet, self.layout = listing, sheet, layout
        self.entries: list[_Entry] = []
        self.passed_over: list[int] = []
        self.descriptions: dict[tuple[str, str], str] = {}
        self.table = self.schema = ""
        self.opening = [row for row in sheet.head if row.number < layout.header.number]
        self.title = read_title(self.opening)
        self.header_words = _words(layout.header)
        self.headings: list[Row] = []
        # What the sheet's ordinary rows are like tells a heading from a column with only a name.
        rows = [r for r in sheet.head if r.number > layout.header.number and len(r.filled) > 1]
        self.typed = bool(rows) and all(layout.cell(row, Role.TYPE) for row in rows)
        self.tabled = bool(rows) and all(layout.cell(row, Role.TABLE) for row in rows)
        self.spaced = {
            role: not rows or any(" " in layout.cell(row, role) for row in rows)
            for role in (Role.TABLE, Role.COLUMN)
        }

    def read(self) -> None:
        for row, heads in self._rows():
            if self._is_header(row):
                self._restart(row)
            elif heads or self._is_heading(row):
                self.headings.append(row)
            elif not _RULE.fullmatch("".join(row.cells)):
                self._define(row)
        self.passed_over += [row.number for row in self.headings]
        self._name_tables()
        self._add_entries()
        if self.passed_over:
            rows = ", ".join(map(str, sorted(self.passed_over)[:20]))
            more = " and more" if len(self.passed_over) > 20 else ""
            self.listing.note(
                f"passed over rows that name no column: {rows}{more}", self.sheet.name
            )

    def _rows(self) -> Iterator[tuple[Row, bool]]:
        """Each row, and whether it stands over a repeated header as its title."""
        held: Row | None = None
        last = self.layout.header.number
        for row in self.sheet.below(self.layout.header):
            if held:
                apart = held.number > last + 1 or not is_name(held.filled[0]) or self.typed
                yield held, len(held.filled) == 1 and apart and self._is_header(row)
                last = held.number
            held = row
        if held:
            yield held, False

    def _is_header(self, row: Row) -> bool:
        first = row.at(self.layout.position(Role.COLUMN))
        if first.casefold() not in self.header_words:
            return False
        words = _words(row)
        return words == self.header_words or len(words & self.header_words) > 2

    def _restart(self, header: Row) -> None:
        if header.cells != self.layout.header.cells:
            layout = layout_of(header, [])
            if (Role.COLUMN in layout.positions and _words(header) != self.header_words) or (
                Role.COLUMN in layout.positions and header.filled != self.layout.header.filled
            ):
                self.layout = layout

    def _is_heading(self, row: Row) -> bool:
        """Whether a row is a section's title, a table's title or a note."""
        filled = row.filled
        if len(filled) == 2 and Role.TABLE not in self.layout.positions:
            return filled[0].endswith(":") or (
                (found := role_of(filled[0])) is not None
                and (found[0] is Role.TABLE and " " in filled[0] and not self.spaced[Role.COLUMN])
            )
        if len(filled) > 1:
            return False
        text = filled[0]
        prose = text.startswith(("#", "*", "(")) or text.endswith((".", ":")) or ": " in text
        for role in (Role.TABLE, Role.COLUMN):
            if self.layout.cell(row, role):
                bare = role is Role.COLUMN and (self.tabled or (self.typed and text.istitle()))
                return prose or bare or (" " in text and not self.spaced[role])
        return not self.layout.cell(row, Role.TYPE)

    def _define(self, row: Row) -> None:
        layout = self.layout
        self._close_headings()
        table, name = layout.cell(row, Role.TABLE), layout.cell(row, Role.COLUMN)
        opens = bool(table) and table not in _DITTO and table.casefold() != self.table.casefold()
        self.table = table if opens else self.table
        self.schema = layout.cell(row, Role.SCHEMA) or self.schema
        kind, description = self._text(row, Role.TYPE), self._text(row, Role.DESCRIPTION)
        about = self._text(row, Role.TABLE_DESCRIPTION) or (
            description if opens and not name else ""
        )
        if about:
            self.descriptions.setdefault((self.schema, self.table.casefold()), about)
        if not self.sheet.name and any(row.cells[len(layout.header.cells) :]):
            self._fault(row, "It has more cells than the header.", "Put quotation marks around "
                        "a cell that holds the separator, or add the missing header.")  # fmt: skip
        elif name:
            column = Column(self.table, name, kind, description, *self._keys(row))
            has_value = bool(layout.cell(row, Role.VALUE))
            self.entries.append(_Entry(row.number, column, self.schema, self.title, has_value))
            if len(self.entries) > 2 * limits.COLUMNS:
                raise self.listing.document.too_many_columns()
        elif not layout.cell(row, Role.VALUE):
            if (kind and kind.casefold() not in ("table", "view")) or (
                table and description and not opens
            ):
                self._fault(row, "The column has no name.", "Name it, or delete the row.")
            elif not opens and not about:
                self.passed_over.append(row.number)

    def _close_headings(self) -> None:
        if not self.headings:
            return
        title = read_title(self.headings)
        if Role.TABLE not in self.layout.positions:
            if title and (title.declared or not (self.title and self.title.declared)):
                self.title = title
        elif title and title.declared:
            self.table = title.name
        if not (title and title.declared):
            self.passed_over += [row.number for row in self.headings]
        self.headings = []

    def _text(self, row: Row, role: Role) -> str:
        """A role's text; a label and a definition make one description."""
        text = ""
        for cell in self.layout.cells(row, role):
            if cell in _MISSING or cell in text:
                continue
            text = cell if text in cell else f"{text.rstrip('.')}. {cell}"
        return text

    def _keys(self, row: Row) -> tuple[bool, str]:
        cell = self.layout.cell
        key, primary = cell(row, Role.KEY), cell(row, Role.PRIMARY_KEY).casefold()
        is_primary = primary in _YES or (primary.isdigit() and primary != "0")
        is_primary |= key.casefold() in _YES or bool(_PRIMARY.search(key or primary))
        for text in (*self.layout.cells(row, Role.FOREIGN_KEY), *_FOREIGN.findall(key)):
            text = marked[1] if (marked := _FOREIGN.match(text)) else text
            if text.casefold() not in _YES | _NO and (found := _REFERENCE.fullmatch(text[:200])):
                names = [name for name in found.groups() if name][-2:]
                column = cell(row, Role.FOREIGN_COLUMN)
                if len(names) == 1 and is_name(column) and column not in _MISSING:
                    names.append(column)
                return is_primary, ".".join(names)
        return is_primary, ""

    def _name_tables(self) -> None:
        """Find the tables of a sheet that has no table column, or an empty one."""
        entries = self.entries
        if not entries or any(entry.column.table for entry in entries):
            return
        if all(re.fullmatch(r"[^.]+(\.[^.]+){1,3}", entry.column.name) for entry in entries):
            for entry in entries:
                *path, table, name = (part.strip('[]"` ') for part in entry.column.name.split("."))
                entry.column = replace(entry.column, table=table, name=name)
                entry.schema = ".".join(path)
            return
        # Headings are tables where they say so, or where one table could not hold the columns.
        titles = {entry.title for entry in entries}
        placed = {(entry.title, entry.column.name.casefold()) for entry in entries}
        clash = len(placed) > len({name for _, name in placed})
        titled = clash or (len(titles) > 1 and all(t and is_name(t.name) and not t.name.istitle()
                                                   for t in titles))  # fmt: skip
        default = default_table(self.listing.document, self.sheet, self.opening)
        for entry in entries:
            title = entry.title if entry.title and (titled or entry.title.declared) else default
            entry.column = replace(entry.column, table=title.name)
            if title is default and not default.declared:
                self.listing.unnamed.add(title.name.casefold())
            about = title.description or self.descriptions.get((entry.schema, ""), "")
            self.descriptions[entry.schema, title.name.casefold()] = about

    def _add_entries(self) -> None:
        homes = {(entry.schema, entry.column.table.casefold()) for entry in self.entries}
        schemas = Counter(table for _, table in homes)
        rows: dict[tuple[str, str], int] = {}
        for entry in self.entries:
            column, folded = entry.column, entry.column.table.casefold()
            if not column.table:
                self._fault(entry.row, "The column has no table.", "Name its table on this row.")
                continue
            if schemas[folded] > 1:
                column = replace(column, table=f"{entry.schema}.{column.table}")
            self.listing.add_table(column.table, self.descriptions.get((entry.schema, folded), ""))
            earlier = self.listing.add_column(column)
            first = rows.setdefault(column.key, entry.row)
            if earlier and first != entry.row and not entry.has_value:
                self._repeated(entry.row, first, earlier, column)

    def _repeated(self, row: int, first: int, earlier: Column, column: Column) -> None:
        name = f"{column.table}.{column.name}"
        said = ((earlier.type, column.type), (earlier.description, column.description))
        if any(a and b and a.casefold() != b.casefold() for a, b in said):
            problem = f"{name} is also defined, differently, on row {first}."
            self._fault(row, problem, "Keep one of the two rows, or rename one column.")
        else:
            self.listing.note(f"row {row} repeats {name} of row {first}", self.sheet.name)

    def _fault(self, row: Row | int, problem: str, remedy: str) -> None:
        number = row if isinstance(row, int) else row.number
        self.listing.fault(problem, remedy, number, self.sheet.name)


def _words(row: Row) -> set[str]:
    return {cell.casefold() for cell in row.cells if cell}
