"""A mapping in rows: our own CSV and workbook, or one that a team made by hand."""

from collections.abc import Iterator
from dataclasses import replace

from omopmap.readers.formulas import requote
from omopmap.readers.listing import Faults, some
from omopmap.readers.mappings.cells import is_undecided, listed_names, says_nothing
from omopmap.readers.mappings.headers import MappingLayout, find_mapping_layout
from omopmap.readers.mappings.names import KnownNames, split_name
from omopmap.readers.mappings.raw_pair import RawPair, parse_raw_pair
from omopmap.readers.mappings.struck import struck_cells
from omopmap.readers.mappings.verdicts import is_tentative, verdict_rows
from omopmap.readers.sheets.grid import MISSING, Row, Sheet
from omopmap.readers.sheets.header_words import plain
from omopmap.readers.sheets.hinting import WIDEST, how_to_name, named_sheets, report_sheet
from omopmap.readers.sheets.opening import sheets_of
from omopmap.readers.sheets.side_sheets import is_aside
from omopmap.readers.sheets.titles import read_title
from omopmap.schema.attributes import ENDS, RULES
from omopmap.schema.hints import IGNORE
from omopmap.schema.mapping import Kind, Status

_COLUMNLESS = Kind.CONSTANT, Kind.TABLE


def sheet_pairs(findings: Faults, names: KnownNames) -> Iterator[RawPair]:
    """Yield the raw pairs of every sheet that holds a mapping."""
    document = findings.document
    for sheet, layout in _layouts(findings, names).items():
        roles = {at: name for name, at in layout.positions.items()}
        report_sheet(document, sheet, layout.header, roles, "pairs")
        if "rank" in layout.positions and "status" not in layout.positions:
            raise document.error(
                "These are ranked candidates, which are guesses and not a mapping.",
                "Give mapping.csv, or keep the right rows and delete the rank column.",
            )
        if layout.by_cells:
            ends = (
                f"{roles[at]} from {layout.header.at(at)!r}"
                for at in sorted(roles)
                if roles[at] in ENDS
            )
            findings.note(f"going by the names in the cells, read {some(ends)}", sheet.name)
        _refuse_verdicts(findings, sheet, layout)
        yield from _MappingRows(findings, sheet, layout, names).raw_pairs()


def _layouts(findings: Faults, names: KnownNames) -> dict[Sheet, MappingLayout]:
    """Choose the sheets to read: those that the user named, or else those that hold pairs."""
    document, how = findings.document, how_to_name("target_column", "mapping-")
    for sheet in sheets_of(document):
        report_sheet(document, sheet, None, {}, "")
    named = named_sheets(document)
    sheets = named or [sheet for sheet in sheets_of(document) if not sheet.hidden]
    layouts = {s: it for s in sheets if (it := find_mapping_layout(s, document.hints, names))}
    layouts = _with_lookalikes(layouts, sheets)
    headed = not all(layout.by_cells for layout in layouts.values())
    for sheet in [] if named else [s for s in layouts if layouts[s].by_cells]:
        # Other sheets name columns and fields too, such as a change log.
        if headed or is_aside(sheet) or is_tentative(sheet.name):
            findings.note(f"passed over, though it names columns and fields. {how}", sheet.name)
            del layouts[sheet]
    outdated = [] if named else [s for s in layouts if _is_not_current(s, layouts[s], names)]
    for sheet in outdated if len(outdated) < len(layouts) else []:
        findings.note(f"passed over, as its name says that it is not current. {how}", sheet.name)
        del layouts[sheet]
    if not layouts or (unread := [sheet.name for sheet in named if sheet not in layouts]):
        raise document.error(
            "This is not a mapping: no header names both a source column and a target column.",
            f"Head its columns source_table, source_column, target_table and target_column. {how}",
            sheet=unread[0] if layouts else "",
        )
    return layouts


def _is_not_current(sheet: Sheet, layout: MappingLayout, names: KnownNames) -> bool:
    """Whether a sheet is called "Old" or "Rejected", and its rows would be read as decisions."""
    if "status" in layout.positions or names.table_of_sheet(sheet.name):
        return False
    return is_tentative(sheet.name)


def _with_lookalikes(
    layouts: dict[Sheet, MappingLayout], sheets: list[Sheet]
) -> dict[Sheet, MappingLayout]:
    """Add the sheets that have a mapping sheet's header, but too few known names to be told."""
    known = {tuple(it.header.cells): it for it in layouts.values() if it.by_cells}
    found = {}
    for sheet in sheets:
        if sheet in layouts:
            found[sheet] = layouts[sheet]
        elif header := next((row for row in sheet.head if tuple(row.cells) in known), None):
            found[sheet] = replace(known[tuple(header.cells)], header=header)
    return found


def _refuse_verdicts(findings: Faults, sheet: Sheet, layout: MappingLayout) -> None:
    """Record a fault for each unread column that holds verdicts, such as "approved".

    Without a status column, the comments are checked too. So is any column that the user gave
    another role than an end or the status: naming a column must not hide its verdicts.
    """
    header, positions = layout.header, layout.positions
    read = {
        at
        for name, at in positions.items()
        if name in (*ENDS, "status", "by_domain")
        or (at not in layout.named and (name != "comment" or "status" in positions))
    }
    rows = list(sheet.below(header))
    width = min(max(len(row.cells) for row in (header, *rows)), WIDEST)
    ignored = {at for at, role in layout.named.items() if role == IGNORE}
    for i, number in verdict_rows(
        header, rows, (i for i in range(width) if i not in read), ignored
    ):
        title = repr(header.at(i)) if header.at(i) else f"number {i + 1}"
        findings.fault(
            f"The column {title} seems to hold verdicts on the rows, and would not be read.",
            "Put them in one column headed status, as reviewed, rejected or proposed; "
            f"or delete the column. {how_to_name('status', 'mapping-')}",
            number,
            sheet.name,
        )


class _MappingRows:
    """Reads the rows of one sheet. A table that a row names holds for the rows below it."""

    def __init__(
        self, findings: Faults, sheet: Sheet, layout: MappingLayout, names: KnownNames
    ) -> None:
        self.findings, self.sheet, self.names = findings, sheet, names
        self.header, self.positions = layout.header, layout.positions
        self.by_field = self.positions["target_column"] < self.positions["source_column"]
        """Whether the sheet goes through the CDM's fields, and not the source's columns."""
        title = read_title([row for row in sheet.head if row.number < self.header.number])
        titled = self._cdm_table_over(title.name) if title else ""
        self.source_table, self.target_table = "", names.cdm_table_of(sheet.name) or titled

    def raw_pairs(self) -> Iterator[RawPair]:
        struck, withdrawn = struck_cells(self.findings.document, self.sheet.name), []
        ends = self.positions["source_column"], self.positions["target_column"]
        for row in self.sheet.below(self.header):
            blank = not "".join(row.cells).strip("-:| ")
            if blank or row.filled == self.header.filled or self._enters_table(row):
                continue
            is_struck = any((row.number, at) in struck for at in ends)
            if is_struck and plain(row.at(self.positions.get("status"))) != Status.REJECTED:
                withdrawn.append(str(row.number))
                cell = {name: row.at(i) for name, i in self.positions.items()}
                self._sources(row, cell)  # Its tables still hold for the rows below.
                self._targets(cell)
            else:
                yield from self._pairs(row)
        if withdrawn:
            note = f"passed over rows that are struck out: {some(withdrawn)}"
            self.findings.note(note, self.sheet.name)

    def _enters_table(self, row: Row) -> bool:
        """Whether a row is only the name of the table that the rows below it are about."""
        if len(row.filled) > 1 or self.names.is_column(text := row.filled[0]):
            return False
        if table := self._cdm_table_over(text):
            self.target_table = table
            return True
        if not self.by_field and (table := self.names.tables.find_typed(text) or ""):
            self.source_table = table
            return True
        return False

    def _cdm_table_over(self, heading: str) -> str:
        """The CDM table that a heading names, or "". "Note" starts a remark, not that table."""
        return self.names.cdm_table_of(heading) if self.by_field and heading != "Note" else ""

    def _pairs(self, row: Row) -> Iterator[RawPair]:
        cell = {name: row.at(i) for name, i in self.positions.items()}
        sources, targets = self._sources(row, cell), self._targets(cell)
        cell |= _rules(row, cell, has_column=bool(sources))
        cell |= {
            n: _verbatim(cell[n], row.raw[i])
            for n, i in self.positions.items()
            if n in RULES and cell[n]
        }
        if not sources:
            # Such a row may be for every source table, so it takes none from the rows above.
            table = cell.get("source_table", "")
            table = "" if table in {"-", "N/A", *MISSING, cell["source_column"]} else table
            sources, targets = [(table, "")], self._without_column(row, cell, table, targets)
        elif not cell["target_column"] and is_undecided(cell.get("target_table", "")):
            targets = [("", cell["target_table"])]
        elif not cell["target_column"] and _table(cell.get("target_table", "")):
            remedy = 'Name the field, or empty both cells for "maps to nothing".'
            self._fault(row, "The row has a target table but no target column.", remedy)
        elif len(sources) > 1 and len(targets) > 1:
            problem = "The row lists several columns and several fields."
            self._fault(row, problem, "Give each field a row of its own.")
        elif not targets:
            targets = [("", "")]
        for source in sources:
            for target in targets:
                yield parse_raw_pair(
                    self.findings, source, target, cell, row.number, self.sheet.name
                )

    def _without_column(
        self, row: Row, cell: dict[str, str], source: str, fields: list[tuple[str, str]]
    ) -> list[tuple[str, str]]:
        """The targets of a row with no source column: a constant's fields, a table, or none."""
        if fields:
            return fields if self._is_constant(row, cell) else []
        if cell.get("expression") or cell.get("vocabulary"):
            problem = "The row has an expression or a vocabulary, but no target column."
            self._fault(row, problem, "Name the field that it is for.")
        elif cell.get("filter") or cell.get("join") or plain(cell.get("kind", "")) == Kind.TABLE:
            self.target_table = _table(cell.get("target_table", "")) or self.target_table
            if source and self.target_table:
                return [(self.target_table, "")]
            problem = "A filter or join needs a source table and a target table."
            self._fault(row, problem, "Name both on this row.")
        return []

    def _sources(self, row: Row, cell: dict[str, str]) -> list[tuple[str, str]]:
        """A row's columns, of which one cell may list several. A note has none."""
        table, name = cell.get("source_table", ""), cell["source_column"]
        is_note = len(row.filled) == 1 and " " in row.filled[0] and not self.names.is_column(name)
        none = (name == table and says_nothing(name)) or name in ("-", "N/A")
        none |= name in MISSING and name == cell["target_column"]
        if is_note or (none and cell.get("kind", "") in ("", name, *_COLUMNLESS)):
            return []
        self.source_table = table or self.source_table
        whole = self.names.is_column(name) or self.names.column(self.source_table, name)
        if not name or (self.by_field and not whole and (says_nothing(name) or is_undecided(name))):
            return []
        listed = [] if whole else listed_names(name)
        several = len(listed) > 1 and any(map(self.names.is_column, listed))
        return [self._source(n, has_table=bool(table)) for n in (listed if several else [name])]

    def _source(self, name: str, *, has_table: bool) -> tuple[str, str]:
        """Split `table.column`, unless the dot is part of a column's own name."""
        own_table = has_table or self.names.column(self.source_table, name)
        if own_table or self.names.tables_with_column(name):
            return self.source_table, name
        return split_name(self.source_table, name)

    def _targets(self, cell: dict[str, str]) -> list[tuple[str, str]]:
        """A row's fields, of which one cell may list several."""
        table, names = cell.get("target_table", ""), cell["target_column"]
        if self.by_field and not names:
            self.target_table = _table(table) or self.target_table
        if says_nothing(names):
            return []
        if is_undecided(names):
            return [("", names)]
        self.target_table = table or self.target_table
        return [
            split_name(self.target_table or self._only_table(n), n) for n in listed_names(names)
        ]

    def _only_table(self, field: str) -> str:
        """The one table that has a field; empty if several or none do."""
        tables = self.names.tables_with_field(field)
        return tables[0] if len(tables) == 1 else ""

    def _is_constant(self, row: Row, cell: dict[str, str]) -> bool:
        """Whether a row with a field but no column is a constant.

        If not, it is either a field that nothing feeds yet, or a fault, which is recorded.
        """
        if plain(cell.get("kind", "")) == Kind.CONSTANT or cell.get("expression"):
            return True
        may_be_unfed = self.by_field or ("status" in cell and not cell["status"])
        if may_be_unfed and not any(cell.get(name) for name in RULES):
            return bool(cell.get("logic"))
        remedy = "Name the column on every row, or write `constant` in a column headed kind."
        self._fault(row, "The row has a target but no source column.", remedy)
        return False

    def _fault(self, row: Row, problem: str, remedy: str) -> None:
        self.findings.fault(problem, remedy, row.number, self.sheet.name)


def _rules(row: Row, cell: dict[str, str], *, has_column: bool) -> dict[str, str]:
    """Return the row's SQL and vocabulary, blanking words for an empty cell, such as NULL or NA.

    Such a word is kept as the expression (SQL's NULL, or a constant) if no other cell has it.
    """
    rules = {name: cell[name] for name in RULES if name in cell}
    value = rules.get("expression", "")
    meant = (value == "NULL" or not has_column) and row.cells.count(value) == 1
    return {
        name: requote(text) if text not in MISSING or (name == "expression" and meant) else ""
        for name, text in rules.items()
    }


def _verbatim(sql: str, raw: object) -> str:
    """`sql` with the quoted texts that cleaning changed, such as a no-break space, put back."""
    cleaned, written = sql.split("'"), str(raw).split("'")
    # Skip the apostrophe that guards against formulas.
    written = written[len(written) > len(cleaned) :]
    if len(written) == len(cleaned):
        cleaned[1:-1:2] = written[1:-1:2]
    return "'".join(cleaned)


def _table(cell: str) -> str:
    """The table that a cell names; empty where it says that there is none."""
    return "" if says_nothing(cell) else cell
