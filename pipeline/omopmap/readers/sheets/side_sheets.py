"""Telling the sheets that define a workbook's columns from those that only speak of them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from omopmap.readers.sheets.extracts import is_typed
from omopmap.readers.sheets.grid import Sheet
from omopmap.readers.sheets.header_words import known_meanings, plain
from omopmap.readers.sheets.layout import Content, Layout

_ASIDE = re.compile(
    r"\b(notes?|read ?me|about|cover|intro\w*|legend|keys?|guide|overview|instructions?|help|"
    r"glossary|change ?log|changes|history|versions?|revisions?|values?|value ?(sets?|lists?)|"
    r"codes|code ?lists?|look ?ups?|examples?|samples?|relationships?|indexes|constraints|"
    r"triggers|deprecated|removed|retired|obsolete)\b",
    re.IGNORECASE,
)
_KEYS = {Content.KEY, Content.PRIMARY_KEY, Content.FOREIGN_KEY}
_TEXTS = {Content.TYPE, Content.DESCRIPTION, Content.TABLE_DESCRIPTION}


@dataclass(frozen=True, slots=True)
class SheetChoice:
    """The sheets of a workbook that are read, with their layouts."""

    defining: dict[Sheet, Layout]
    adding: dict[Sheet, Layout]
    """Sheets about columns that others define, such as their constraints. They add no column."""


def is_aside(sheet: Sheet) -> bool:
    """Whether a sheet has a name such as "Notes" or "Change log"."""
    return _ASIDE.search(sheet.name.replace("_", " ")) is not None


def choose_sheets(layouts: Mapping[Sheet, Layout]) -> SheetChoice:
    """Sort the sheets that list columns. Legends, change logs and the like are left out."""
    if len(layouts) < 2:
        return SheetChoice(dict(layouts), {})
    headers = {frozenset(map(plain, layout.header.filled)) for layout in layouts.values()}
    main = _main({s: it for s, it in layouts.items() if not _is_legend(s, it, headers)} or layouts)
    adding = {sheet: main.pop(sheet) for sheet in _repeating(main)}
    for sheet, layout in layouts.items():
        has_keys = layout.positions.keys() & _KEYS and Content.TABLE in layout.positions
        if has_keys and sheet not in main and sheet not in adding:
            # The description and type on such a sheet are a constraint's, not a column's.
            texts = [at for at, role in layout.roles.items() if role in _TEXTS]
            adding[sheet] = layout.without(texts)
    return SheetChoice(main, adding)


def names_tables(layout: Layout) -> bool:
    """Whether the table column is surely one, and not a "Form" or "Domain" within a table."""
    at = layout.position(Content.TABLE)
    return at is not None and (
        at in layout.named or "table" in known_meanings(layout.header.at(at))
    )


def _is_legend(sheet: Sheet, layout: Layout, headers: set[frozenset[str]]) -> bool:
    """Whether most of the names that a sheet lists are the headers of another sheet."""
    rows = sheet.sample(layout.header)
    names = {plain(layout.cell(row, Content.COLUMN)) for row in rows} - {""}
    if len(names) < 2 or is_typed(layout, rows):
        return False
    others = headers - {frozenset(map(plain, layout.header.filled))}
    return any(2 * len(names & other) > len(names) for other in others)


def _main(layouts: Mapping[Sheet, Layout]) -> dict[Sheet, Layout]:
    """Leave out the sheets with a name such as "Notes", unless they are laid out like the rest."""
    sure = [it for sheet, it in layouts.items() if not is_aside(sheet)]
    usual = {tuple(layout.header.filled) for layout in sure}
    by_column = any(map(names_tables, sure))

    def is_main(sheet: Sheet, layout: Layout) -> bool:
        one_table = Content.TYPE in layout.positions and Content.TABLE not in layout.positions
        if one_table and (not is_aside(sheet) or is_typed(layout, sheet.sample(layout.header))):
            return True
        return tuple(layout.header.filled) in usual and (names_tables(layout) or not by_column)

    return {s: layout for s, layout in layouts.items() if not sure or is_main(s, layout)}


def _repeating(layouts: Mapping[Sheet, Layout]) -> list[Sheet]:
    """The sheets that mostly name the tables and columns of a fuller sheet with other headers."""
    by_table = {sheet: it for sheet, it in layouts.items() if Content.TABLE in it.positions}
    if len(layouts) < 2 or not by_table:
        return []
    listed = {sheet: _listed(sheet, layout) for sheet, layout in layouts.items()}

    def fullness(sheet: Sheet) -> tuple[bool, bool, bool, int]:
        layout = layouts[sheet]
        typed = is_typed(layout, sheet.sample(layout.header))
        described = Content.DESCRIPTION in layout.positions
        return typed, sheet not in by_table, described, len(listed[sheet][1])

    tables, names, headers, repeating = set[str](), set[str](), [], []
    for sheet in sorted(layouts, key=fullness, reverse=True):
        own_tables, own_names = listed[sheet]
        known = 2 * len(own_tables & tables) > len(own_tables)
        known &= 2 * len(own_names & names) > len(own_names)
        if known and sheet in by_table and layouts[sheet].header.filled not in headers:
            repeating.append(sheet)
        else:
            tables |= own_tables
            names |= own_names
            headers.append(layouts[sheet].header.filled)
    return repeating


def _listed(sheet: Sheet, layout: Layout) -> tuple[set[str], set[str]]:
    """The tables and the column names on a sheet."""
    tables, names = set(), set()
    for row in sheet.below(layout.header):
        tables.add(layout.cell(row, Content.TABLE).casefold())
        names.add(layout.cell(row, Content.COLUMN).casefold())
    return tables - {""} or {sheet.name.casefold()}, names - {""}
