"""Where a mapping sheet's header is, and which of its columns holds what.

The user's hints come first, then the header's words. Where those do not give both ends of a pair,
the cells do: the column that names the CDM's fields is the target, whatever its header.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from omopmap.readers.mappings.cells import is_undecided, listed_names, says_nothing
from omopmap.readers.mappings.names import KnownNames
from omopmap.readers.mappings.verdicts import is_tentative
from omopmap.readers.sheets.extracts import identifies_people
from omopmap.readers.sheets.grid import Row, Sheet
from omopmap.readers.sheets.header_words import known_meanings, meanings, plain
from omopmap.readers.sheets.hinting import WIDEST, likely_header, named_header, named_roles
from omopmap.schema.attributes import ATTRIBUTES, ENDS
from omopmap.schema.hints import IGNORE, Hints

_NAMED = {plain(name): name for name in ATTRIBUTES} | {
    **{f"{name}s": name for name in ("expression", "filter", "join")},
    **dict.fromkeys(("vocabularies", "vocabularyid"), "vocabulary"),
    **dict.fromkeys(("reviewstatus", "mappingstatus"), "status"),
    **dict.fromkeys(("transformation", "rule", "etllogic", "mappinglogic"), "logic"),
    **dict.fromkeys(
        ("comments", "commentfield", "mappingcomments", "mappingnotes", "note", "notes", "remarks"),
        "comment",
    ),
    **dict.fromkeys(("mapsto", "mappedto", "to", "tocolumn", "tofield"), "target_column"),
    "totable": "target_table",
    "from": "source_column",
    "rank": "rank",
}
_BOTH_ENDS = {"source_column", "target_column"}
_SIDES = {"source", "target"}
_NO_END = {"foreign", "key", "primary", "description", "note", "type", "example", "group"}
"""Header words of columns that may name fields or tables, and yet are no end of a pair."""
_SAMPLE = 500


@dataclass(frozen=True)
class MappingLayout:
    """A mapping sheet's header, and the position of each attribute of a pair."""

    header: Row
    positions: dict[str, int]
    named: dict[int, str]
    """The roles that the user gave, by position."""
    by_cells: bool = False
    """Whether an end was found by its cells, and not by its header."""


def find_mapping_layout(sheet: Sheet, hints: Hints, names: KnownNames) -> MappingLayout | None:
    """The layout of a sheet of pairs; None for any other sheet."""
    doubtful = None
    for header in filter(None, _possible_headers(sheet, hints, names)):
        rows = [row for row in islice(sheet.below(header), _SAMPLE) if row.cells != header.cells]
        # A list of patients' transfers also has the headers "Source" and "Destination".
        if identifies_people(header, rows):
            return None
        above = next((row for row in reversed(sheet.head) if row.number < header.number), None)
        named = named_roles(header, hints)
        positions = _positions(header, above or Row(0, ()), named)
        if positions.keys() >= _BOTH_ENDS:
            layout = MappingLayout(header, positions, named)
            if _share(names.is_field, rows, positions["target_column"]):
                return layout
            # Faults quote unknown names, so the user's word is not enough to read on.
            if not named or _share(names.is_column, rows, positions["source_column"]):
                doubtful = doubtful or layout
        if ends := _ends_by_cells(header, rows, named, names):
            others = {
                name: at
                for name, at in positions.items()
                if name not in ENDS and at not in ends.values()
            }
            return MappingLayout(header, others | ends, named, by_cells=True)
        if hints.header_row == header.number:
            break
    return doubtful


def _possible_headers(sheet: Sheet, hints: Hints, names: KnownNames) -> Iterator[Row | None]:
    yield named_header(sheet, hints)
    yield _worded_header(sheet.head)
    # Of the rows above the first that names a field, the header has the most known words.
    above = takewhile(lambda row: not _has_field(row, names), sheet.head)
    rows = [row for row in above if len(row.filled) > 1]
    yield max(rows, key=lambda row: _header_likeness(row, names), default=None)
    if hints.columns:
        yield likely_header(sheet)


def _has_field(row: Row, names: KnownNames) -> bool:
    # The fields "Source description" and "State" could be headers too.
    return any(
        ("_" in cell or "." in cell) and names.is_field(cell) for cell in row.filled[:WIDEST]
    )


def _header_likeness(row: Row, names: KnownNames) -> tuple[int, int]:
    filled = [cell for cell in row.filled[:WIDEST] if len(cell) < 40 and not names.is_column(cell)]
    return sum(bool(known_meanings(cell)) for cell in filled), len(filled)


def _worded_header(rows: Sequence[Row]) -> Row | None:
    """The first row whose words name both a source column and a target column."""
    for i, row in enumerate(rows):
        positions = _positions(row, rows[i - 1] if i else Row(0, ()), {})
        if positions.keys() >= _BOTH_ENDS:
            # A row with only "Source" and "Target" may be a heading above the real header.
            below = _positions(rows[i + 1], row, {}) if i + 1 < len(rows) else {}
            if not (below.keys() > _BOTH_ENDS and len(below) > len(positions)):
                return row
    return None


def _positions(header: Row, above: Row, named: dict[int, str]) -> dict[str, int]:
    """Find each attribute's column. A model's name may span several, in the row above."""
    ranked, over = [], frozenset[str]()
    for i, cell in enumerate(header.cells[:WIDEST]):
        over = known_meanings(above.at(i)) & _SIDES if above.at(i) else over
        words = meanings(cell) - {"name", "physical"}
        sides, parts = words & _SIDES, words - _SIDES
        if i in named and plain(cell) != "rank":
            ranked.append((-1, i, named[i]))
        elif plain(cell) in _NAMED:
            ranked.append((1, i, _NAMED[plain(cell)]))
        elif words and len(sides) < 2 and parts <= {"table", "column"}:
            side = min(sides or (over if len(over) == 1 else {"source"}))
            part = "table" if parts == {"table"} else "column"
            ranked.append((0 if sides and parts else 1 if parts else 2, i, f"{side}_{part}"))
    return {name: i for _, i, name in sorted(ranked, reverse=True) if name != IGNORE}


def _ends_by_cells(
    header: Row, rows: Sequence[Row], named: dict[int, str], names: KnownNames
) -> dict[str, int]:
    """Find the ends of the pairs by what the cells name. Empty if that could go two ways."""
    free = [
        i
        for i, cell in enumerate(header.cells[:WIDEST])
        if (cell or not header.number) and i not in named
        if _NAMED.get(plain(cell), "source_column") in ENDS
        if not (known_meanings(cell) & _NO_END or is_tentative(cell))
    ]

    def candidates(role: str, is_known: Callable[[str], object]) -> list[int]:
        side = role.partition("_")[0]
        found = [
            i
            for i in free
            if known_meanings(header.cells[i]) & _SIDES != _SIDES - {side}
            and _share(is_known, rows, i) >= 0.5
        ]
        return [i for i in named if named[i] == role][:1] or found

    sources = candidates("source_column", names.is_column)
    targets = candidates("target_column", names.is_field)
    choices = [(source, target) for source in sources for target in targets if source != target]
    if len(choices) != 1 or not _share(names.is_field, rows, choices[0][1]):
        return {}
    ends = {"source_column": choices[0][0], "target_column": choices[0][1]}
    for side, tables in (("target", names.cdm_tables), ("source", names.tables)):
        found = [
            i for i in candidates(f"{side}_table", tables.find_typed) if i not in ends.values()
        ]
        if found:
            # A table's name stands just left of its column's.
            ends[f"{side}_table"] = min(found, key=lambda i: (ends[f"{side}_column"] - i) % WIDEST)
    return ends


def _share(is_known: Callable[[str], object], rows: Sequence[Row], position: int) -> float:
    """The share of a column's distinct names that are known, without words such as "Ignore"."""
    cells = {row.at(position) for row in rows}
    said = [cell for cell in cells if not (says_nothing(cell) or is_undecided(cell))]
    known = [cell for cell in said if any(map(is_known, [cell, *listed_names(cell)[:1]]))]
    return len(known) / max(len(said), 1)
