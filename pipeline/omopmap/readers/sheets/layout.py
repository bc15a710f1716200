"""Where a dictionary sheet's header is, and what each of its columns holds."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from itertools import pairwise

from omopmap.readers.sheets import cells
from omopmap.readers.sheets.grid import Row, Sheet
from omopmap.readers.sheets.header_words import is_understood, known_meanings, meanings, plain
from omopmap.readers.sheets.hinting import likely_header, named_header, named_roles
from omopmap.schema.hints import IGNORE, NO_HINTS, Hints


class Content(StrEnum):
    """What a column of a dictionary's sheet holds. The values are the roles that users name."""

    DATABASE = auto()
    SCHEMA = auto()
    TABLE = auto()
    TABLE_DESCRIPTION = auto()
    COLUMN = auto()
    TYPE = auto()
    DESCRIPTION = auto()
    NOTE = auto()
    KEY = auto()
    PRIMARY_KEY = auto()
    FOREIGN_KEY = auto()
    FOREIGN_COLUMN = auto()
    VALUE = "values"


# For each role, the sets of meanings that a header may have, the surest first.
_SPELLINGS = {
    Content.SCHEMA: "schema, schema name, table schema",
    Content.TABLE: "table name, table, table id, table code, group name, group",
    Content.TABLE_DESCRIPTION: """table description, table label, table label name, table note,
        table label description, group description, group label""",
    Content.COLUMN: """column name, column, table column, table column name, column code, column id,
        item column, item name, name, item, item id, item code""",
    Content.TYPE: """type, column type, type name, item type, value type, type format, type detail,
        column type detail, type label, format, column format, format detail""",
    Content.DESCRIPTION: """label, column label, label name, column label name, item label,
        description, column description, item description, label description, description note,
        column label description, column description note, name description""",
    Content.NOTE: "column note, note",
    Content.KEY: "key, column key, key type, primary foreign, primary foreign key",
    Content.PRIMARY_KEY: "primary, primary key",
    Content.FOREIGN_KEY: """foreign table, foreign key table, foreign table name, foreign,
        foreign key,
        foreign table column""",
    Content.FOREIGN_COLUMN: """foreign column, foreign key column, foreign column name""",
    Content.VALUE: "value, code, value code, column value",
}
_ROLES = {
    frozenset(spelling.split()): (role, rank)
    for role, spellings in _SPELLINGS.items()
    for rank, spelling in enumerate(spellings.split(","))
}
# Headers that stay clear with one unknown word added, as in "Extract field name".
_LOOSE = {
    frozenset({"other", *spelling.split()})
    for spelling in (
        *("column name", "table name", "description", "column description", "table description"),
        *("column label", "type"),
    )
}
_LOOSE_RANK = 100
_DATABASE = re.compile(r"(source|table)?(database|db|catalog|datenbank)(name)?")
_NAME = re.compile(r"[^\W\d][\w$#.]*")
_TYPE = re.compile(
    r"char|tekst|string|int|num|dec|float|double|real|dat[eu]|time|bool|bit|categor|binary|"
    r"uuid|enum|factor|continuous",
    re.IGNORECASE,
)


def role_of(header: str) -> tuple[Content, int] | None:
    """A header's role, and its rank among the headers that have that role."""
    found = meanings(header)
    core = found - {"source", "physical"}
    if core in _LOOSE:
        return _ROLES[core - {"other"}][0], _LOOSE_RANK
    if core not in _ROLES:
        # A header in two languages.
        first, *others = re.split(r"[/\n]", header, maxsplit=1)
        return role_of(first) if others and (not found or "other" in found) else None
    role, rank = _ROLES[core]
    return (role, -1) if "physical" in found and role is not Content.DESCRIPTION else (role, rank)


def share(test: Callable[[str], object], rows: Sequence[Row], position: int) -> float:
    """The share of the filled cells at `position` that pass `test`; 0 where none is filled."""
    filled = [cell for row in rows if (cell := row.at(position))]
    return sum(bool(test(cell)) for cell in filled) / max(len(filled), 1)


def is_name(cell: str) -> bool:
    """Whether a cell looks like a name in a database, and not like prose or a number."""
    return _NAME.fullmatch(cell) is not None


def is_type(cell: str) -> bool:
    """Whether a cell has part of a data type's name in it. The everyday word "text" is not one."""
    return len(cell) < 40 and _TYPE.search(cell) is not None


@dataclass(frozen=True)
class Layout:
    header: Row
    positions: dict[Content, list[int]]
    """The columns that are read for each role."""
    named: Mapping[int, str] = field(default_factory=dict)
    """The roles that the user gave, by position."""

    def position(self, role: Content) -> int | None:
        return self.positions[role][0] if role in self.positions else None

    def cell(self, row: Row, role: Content) -> str:
        return row.at(self.position(role))

    def cells(self, row: Row, role: Content) -> list[str]:
        return [cell for i in self.positions.get(role, ()) if (cell := row.at(i))]

    def without(self, positions: Collection[int]) -> "Layout":
        """The layout that does not read the columns at `positions`."""
        kept = {role: [i for i in at if i not in positions] for role, at in self.positions.items()}
        return replace(self, positions={role: at for role, at in kept.items() if at})

    def with_role(self, role: Content, position: int) -> "Layout":
        """The layout that reads the column at `position` for `role`."""
        return replace(self, positions=self.positions | {role: [position]})

    @property
    def roles(self) -> dict[int, str]:
        """The role of each column that is read, by position."""
        return {i: role.value for role, at in self.positions.items() for i in at}

    @property
    def unread(self) -> dict[int, str]:
        """The headers of the columns that have no role, by position."""
        read = {*self.roles, *self.named}
        return {i: cell for i, cell in enumerate(self.header.cells) if cell and i not in read}


def find_layout(sheet: Sheet, hints: Hints = NO_HINTS) -> Layout | None:
    """The layout of a sheet that lists columns or tables; None for any other sheet."""
    for header in filter(None, _possible_headers(sheet, hints)):
        layout = layout_of(header, sheet.sample(header), named_roles(header, hints))
        if layout.positions.keys() & {Content.COLUMN, Content.TABLE}:
            return layout
    return None


def _possible_headers(sheet: Sheet, hints: Hints) -> Iterator[Row | None]:
    yield named_header(sheet, hints)
    yield _with_second_row(_find_header(sheet.head), sheet.head)
    if any(role == Content.COLUMN for _, role in hints.columns):
        yield likely_header(sheet)


def _find_header(rows: Sequence[Row]) -> Row | None:
    seen, widths = [], [len(row.filled) for row in rows]
    for i, row in enumerate(rows):
        # A row of data may look like a header. Full rows above it give it away.
        full = sum(width >= max(widths[i], 3) for width in widths[:i])
        if full <= 2 and (roles := _roles(row)) and not (full and _is_like_next(rows, i)):
            if Content.COLUMN in roles and len(roles) > 1:
                return row
            seen.append((i, roles))
    described = {Content.TABLE_DESCRIPTION, Content.DESCRIPTION, Content.NOTE}
    lesser = [i for i, roles in seen if Content.TABLE in roles and roles.keys() & described]
    # A title such as "Variables" is not the header of a list of bare names: the widest row is.
    bare = [i for i, roles in seen if Content.COLUMN in roles]
    lesser += sorted(bare, key=lambda i: -widths[i])
    return rows[lesser[0]] if lesser else None


def _with_second_row(header: Row | None, rows: Sequence[Row]) -> Row | None:
    """Join a header to the row below it, where "Column" stands over "Name", "Type" and so on."""
    below = next((row for row in rows if header and row.number == header.number + 1), None)
    if header is None or below is None:
        return header
    # A cell that spans several columns is followed by blanks, or is written in each.
    spanned = [
        c for at, c in enumerate(below.cells[1:]) if header.at(at + 1) in ("", header.at(at))
    ]
    if not any(map(role_of, spanned)) or len(_roles(below)) < 2:
        return header
    if 3 * sum(map(is_understood, below.filled)) < 2 * len(below.filled):
        return header
    group, joined = "", []
    for at, cell in enumerate(below.cells):
        group = header.at(at) or group
        both = f"{group} {cell}"
        joined.append(both if cell not in ("", group) and role_of(both) else cell or header.at(at))
    return below._replace(cells=joined)


def _is_like_next(rows: Sequence[Row], i: int) -> bool:
    """Whether a row has a number where the next has one, or the same cell, as rows of data do."""
    below = rows[i + 1].cells if i + 1 < len(rows) else ()
    return rows[i].cells != below and any(
        (cells.is_number(own) and cells.is_number(other)) or (own == other and role_of(own))
        for own, other in zip(rows[i].cells, below, strict=False)
    )


def layout_of(header: Row, sample: Sequence[Row], named: Mapping[int, str]) -> Layout:
    """Work out what each column holds, other than those whose roles the user `named`.

    Among headers of one role, the cells of `sample` decide.
    """
    unnamed = ["" if i in named else cell for i, cell in enumerate(header.cells)]
    roles = _roles(header._replace(cells=unnamed))
    for role, label, test in (
        (Content.TABLE, Content.TABLE_DESCRIPTION, is_name),
        (Content.COLUMN, Content.DESCRIPTION, is_name),
        (Content.TYPE, None, is_type),
    ):
        if role in roles:
            lesser = _lesser(role, roles[role], header, sample)
            best, *others = sorted(
                roles[role], key=lambda i: (share(test, sample, i) < 0.6, i in lesser)
            )
            roles[role] = [best]
            # Beside a technical name, a name in words is a label.
            labels = [
                i
                for i in others
                if share(lambda cell: " " in cell or not cell.isascii(), sample, i) > 0.5
                and not meanings(header.cells[i]) & {"group", "code"}
            ]
            if label and labels:
                roles[label] = labels[:1] + roles.get(label, [])
    _leave_out_second_list(roles, header)
    _split_descriptions(roles, header)
    _leave_out_value_labels(roles, sample)
    notes = roles.pop(Content.NOTE, [])
    if notes and Content.DESCRIPTION not in roles:
        roles[Content.DESCRIPTION] = notes[:1]
    texts = roles.get(Content.DESCRIPTION, [])
    # A "Long name" such as MEMBER_HOME_COUNTY adds nothing to a description.
    if worded := [i for i in texts if share(lambda c: "_" in c and is_name(c), sample, i) < 0.8]:
        roles[Content.DESCRIPTION] = worded
    # Example values are a patient's, whatever the user calls them.
    named = {i: IGNORE if "example" in known_meanings(header.at(i)) else named[i] for i in named}
    for role in map(Content, set(named.values()) - {IGNORE}):
        roles[role] = [i for i in named if named[i] == role]
    return Layout(header, roles, named)


def _lesser(role: Content, rivals: list[int], header: Row, sample: Sequence[Row]) -> set[int]:
    """The rivals for a role that give way: short names, a logical model's, and SAS's two types."""
    if role is Content.TYPE:
        return {i for i in rivals if "sas" in plain(header.cells[i])}
    counts = {i: len({row.at(i) for row in sample} - {""}) for i in rivals}
    most = max((n for i, n in counts.items() if share(is_name, sample, i) >= 0.6), default=0)
    short = {i for i in rivals if "short" in plain(header.cells[i])}
    technical = {i for i in rivals if "physical" in meanings(header.cells[i])}
    lesser = {i for i in technical if counts[i] < most} | short
    if any(plain(header.cells[i]).removesuffix("name") in ("table", "column") for i in rivals):
        lesser |= {i for i in rivals if plain(header.cells[i]).startswith(("entity", "attribute"))}
    return lesser


def _roles(row: Row) -> dict[Content, list[int]]:
    ranked = [(found, i) for i, cell in enumerate(row.cells) if cell and (found := role_of(cell))]
    roles: dict[Content, list[int]] = {}
    for (role, rank), i in sorted(ranked, key=lambda entry: entry[0][1]):
        if rank < _LOOSE_RANK or role not in roles or role is Content.TYPE:
            roles.setdefault(role, []).append(i)
    if Content.COLUMN not in roles:
        roles |= _branded(row)
    # Left of the table's name, "Database name" is not a column's name in the database.
    for i, cell in enumerate(row.cells[: roles.get(Content.TABLE, [0])[0]]):
        others = [at for at in roles.get(Content.COLUMN, ()) if at != i]
        if others and _DATABASE.fullmatch(plain(cell)):
            roles |= {Content.DATABASE: [i], Content.COLUMN: others}
    codes = [i for i in roles.get(Content.VALUE, ()) if meanings(row.cells[i]) == {"code"}]
    if codes and Content.COLUMN not in roles and Content.TYPE in roles:
        del roles[Content.VALUE]
        roles[Content.COLUMN] = codes[:1]
    return roles


def _branded(row: Row) -> dict[Content, list[int]]:
    """Find a table and a column that are headed with one product's name: "Acme Field"."""
    for (at, table), (i, column) in pairwise(enumerate(row.cells)):
        both = meanings(table) == {"other", "table"} and meanings(column) == {"other", "column"}
        if both and table[:3] == column[:3]:
            return {Content.TABLE: [at], Content.COLUMN: [i]}
    return {}


def _leave_out_second_list(roles: dict[Content, list[int]], header: Row) -> None:
    """Drop texts that follow a repeat of the names' header: they describe other columns."""
    if Content.COLUMN not in roles:
        return
    name = roles[Content.COLUMN][0]
    again = [at for at, cell in enumerate(header.cells) if at > name and cell == header.cells[name]]
    for role in (Content.DESCRIPTION, Content.NOTE):
        if again and (own := [at for at in roles.get(role, ()) if at < again[0]]):
            roles[role] = own


def _split_descriptions(roles: dict[Content, list[int]], header: Row) -> None:
    """Given "Table, Description, Column, Description", assign the first description to tables."""
    texts = roles.get(Content.DESCRIPTION, [])
    if {Content.TABLE, Content.COLUMN} <= roles.keys() and len(texts) == 2:
        first, second = sorted(texts)
        between = roles[Content.TABLE][0] < first < roles[Content.COLUMN][0] < second
        if between and meanings(header.cells[first]) in ({"description"}, {"label"}):
            roles.setdefault(Content.TABLE_DESCRIPTION, [first])
            roles[Content.DESCRIPTION] = [second]


def _leave_out_value_labels(roles: dict[Content, list[int]], sample: Sequence[Row]) -> None:
    """Drop text columns that label values, in a sheet with a row for each value of a column."""
    if Content.VALUE not in roles or Content.COLUMN not in roles:
        return
    name, value = roles[Content.COLUMN][0], roles[Content.VALUE][0]
    runs = [(a, b) for a, b in pairwise(sample) if b.at(value) and b.at(name) in ("", a.at(name))]

    def labels_values(i: int) -> bool:
        changes = sum(row.at(i) not in ("", above.at(i)) for above, row in runs)
        described = [row for row in sample if row.at(i)]
        return 5 * changes >= len(described) > 0 and all(row.at(value) for row in described)

    for role in (Content.DESCRIPTION, Content.NOTE):
        if kept := [i for i in roles.pop(role, ()) if not labels_values(i)]:
            roles[role] = kept
