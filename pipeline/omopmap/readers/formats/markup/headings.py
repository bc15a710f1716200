"""Naming each table of a document after the heading above it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from omopmap.readers.formats.markup.blocks import BOLD, CAPTION, PLAIN, Grid, Paragraph
from omopmap.readers.sheets.grid import Row, Sheet
from omopmap.readers.sheets.header_words import is_understood, meanings

_LONGEST_HEADING = 200
_NUMBER = re.compile(
    r"(?i)^(?:(?:tab\w*\.? ?\d[\d.-]*|(?:appendix|annex|chapter|section) [\w.]{1,3}|"
    r"\d\d?(?:\.\d+)*)[.:)]? +(?:[-\u2013\u2014] )?)+"
)
_LONE_WORD = re.compile(r"(?i)(\d[\d.]* )?[\w.]*\w( table)?:?")
_TECHNICAL = re.compile(r"[A-Z][A-Z\d]+|[\w.]+[_.]\w+")
_DECLARED = re.compile(r"(?i)^(?:(?:\w+ )?(?:table|tabelle|tabla|data ?set|file)(?: name)?) ?: *")
_TABLE_WORD = re.compile(r"(?i)^(?:table|tabelle|tabla) (\S+)$|^(?:the )?(.+) table$")
_DASH = re.compile(r" [-\u2013\u2014] |: | (?=\()")
_ABOUT_ANY_TABLE = re.compile(
    r"(?i)(table )?(description|definition|details|schema|structure|overview|mapping)|"
    r"tables|note|.*\b(dictionary|codebook)\b.*"
)
_READING_FROM = re.compile(r"Reading from (.+)")
"""How Rabbit-in-a-Hat's documents name the source table, under the heading of a CDM table."""


@dataclass(eq=False)
class _Heading:
    name: str
    level: int
    description: str = ""
    source_table: str = ""

    @property
    def is_vague(self) -> bool:
        """Whether it could stand over any table, as "Columns" does."""
        says_columns = is_understood(self.name) and "column" in meanings(self.name)
        return not self.name or says_columns or _ABOUT_ANY_TABLE.fullmatch(self.name) is not None


def named_sheets(blocks: Sequence[Paragraph | Grid]) -> list[Sheet]:
    """Make a sheet of each table. The paragraph under its heading becomes its description."""
    placed = list(_under_headings(blocks))
    # Among headings that name tables, "Attributes" is a table's name too.
    named = {_kind(grid, path) for grid, path in placed if path and not path[-1].is_vague}
    paths = [
        [h for h in path[:-1] if not h.is_vague]
        + [h for h in path[-1:] if h.name and _kind(grid, path) in named]
        for grid, path in placed
    ]
    tables_under = Counter(map(_section, paths))
    sheets = []
    for number, ((grid, path), naming) in enumerate(zip(placed, paths, strict=True), 1):
        heading = _choose(naming, alone=tables_under[_section(naming)] == 1)
        rows = _with_source_table(grid.rows, "".join(h.source_table for h in path))
        if heading and heading.description:
            cells = [f"Description: {heading.description}"]
            rows = [Row(0, cells, raw=cells), *rows]
        name = heading.name if heading else f"Table {number}" if placed[1:] else ""
        sheets.append(Sheet(name, partial(iter, rows)))
    return sheets


def _kind(grid: Grid, path: Sequence[_Heading]) -> object:
    return tuple(path[:-1]), tuple(grid.rows[0].cells)


def _section(path: Sequence[_Heading]) -> _Heading | None:
    """The innermost real heading, as opposed to a caption or a bold line."""
    return next((heading for heading in reversed(path) if heading.level < BOLD), None)


def _choose(path: Sequence[_Heading], *, alone: bool) -> _Heading | None:
    """Take the nearest heading. Unless it is like `PAT_DEMO`, a caption yields to one over it."""
    section = _section(path)
    if section and alone:
        technical = _TECHNICAL.fullmatch(path[-1].name) and section.name.istitle()
        if not technical and (" " not in section.name or " " in path[-1].name):
            return section
    return path[-1] if path else None


def _under_headings(blocks: Sequence[Paragraph | Grid]) -> Iterator[tuple[Grid, list[_Heading]]]:
    """Yield each table with the headings that it stands under, the outermost first."""
    path: list[_Heading] = []
    fresh: list[_Heading] = []
    """The headings that have had neither a paragraph nor a table yet."""
    for block in _captions_above(blocks):
        if isinstance(block, Grid):
            yield block, path
            path, fresh = [heading for heading in path if heading.level < CAPTION], []
        elif heading := _heading(block):
            path = [*(each for each in path if each.level < heading.level), heading]
            kept = heading.is_vague and not heading.source_table
            fresh = [*fresh[-1:], heading] if kept else [heading]
        elif fresh:
            for each in fresh:
                each.description = block.text.removeprefix("Description: ")
            fresh = []


def _captions_above(blocks: Sequence[Paragraph | Grid]) -> Iterator[Paragraph | Grid]:
    """Put each caption above its table. A lone word just above a table counts as a caption."""
    captions = {
        i for i, it in enumerate(blocks) if isinstance(it, Paragraph) and it.level == CAPTION
    }
    tables = {i for i, it in enumerate(blocks) if isinstance(it, Grid)}
    below = {i for i in captions if i - 1 in tables}
    if len(below) <= sum(i + 1 in tables for i in captions):
        below = set()  # A document has all its captions on one side.
    for i, block in enumerate(blocks):
        if isinstance(block, Grid):
            if i + 1 in below:
                yield blocks[i + 1]
            elif block.caption:
                yield Paragraph(block.caption, CAPTION)
            yield block
        elif i + 1 in tables and block.level == PLAIN and _LONE_WORD.fullmatch(block.text):
            yield block._replace(level=CAPTION)
        elif i not in below:
            yield block


def _heading(paragraph: Paragraph) -> _Heading | None:
    """Read "3.1 Table: visits (one row a stay)" as a name and a description; None for prose."""
    if len(paragraph.text) > _LONGEST_HEADING:
        return None
    if source := _READING_FROM.fullmatch(paragraph.text):
        return _Heading("", CAPTION, source_table=source[1])
    text, declared = _DECLARED.subn("", _NUMBER.sub("", paragraph.text))
    if paragraph.level >= BOLD and not declared:
        is_sentence = paragraph.level == BOLD and text.endswith((".", "!"))
        if paragraph.level == PLAIN or is_sentence:
            return None
    name, about = [*_DASH.split(text.rstrip(":."), maxsplit=1), ""][:2]
    about = about.strip("() ")
    if name[:1].isupper() and _TECHNICAL.fullmatch(about) and not _TECHNICAL.fullmatch(name):
        name, about = about, name  # As in "Ward stays (ward_stays)".
    name = _TABLE_WORD.sub(r"\1\2", name)
    level = BOLD if paragraph.level == PLAIN else paragraph.level
    return _Heading(name.strip("\"'“”"), level, about)


def _with_source_table(rows: list[Row], table: str) -> list[Row]:
    """Add a column that names the source table on each row."""
    if not table:
        return rows
    width = len(rows[0].cells)
    added: list[Row] = []
    for row in rows:
        cells = [*map(row.at, range(width)), table if added else "Source table"]
        added.append(row._replace(cells=cells, raw=cells))
    return added
