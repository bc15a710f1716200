"""A mapping in rows: our own CSV and workbook, or one that a team made by hand."""

import re
from collections.abc import Iterator

from omopmap.readers.formulas import requote
from omopmap.readers.listing import Faults
from omopmap.readers.mappings.raw_pair import RawPair, parse_raw_pair
from omopmap.readers.mappings.verdicts import verdict_rows
from omopmap.readers.sheets.extracts import identifies_people
from omopmap.readers.sheets.grid import MISSING, Row, Sheet
from omopmap.readers.sheets.header_words import meanings, plain
from omopmap.readers.sheets.opening import sheets_of
from omopmap.schema.attributes import ATTRIBUTES, RULES
from omopmap.schema.mapping import Kind

_NAMED = {plain(name): name for name in ATTRIBUTES} | {
    **{f"{name}s": name for name in ("expression", "filter", "join")},
    **dict.fromkeys(("vocabularies", "vocabularyid"), "vocabulary"),
    **dict.fromkeys(("reviewstatus", "mappingstatus"), "status"),
    **dict.fromkeys(("transformation", "rule", "etllogic", "mappinglogic"), "logic"),
    **dict.fromkeys(("comments", "commentfield", "note", "notes"), "comment"),
    **dict.fromkeys(("mapsto", "mappedto", "to", "tocolumn", "tofield"), "target_column"),
    "totable": "target_table",
    "from": "source_column",
    "rank": "rank",
}
_WIDEST = 200
_ENDS = {"source_column", "target_column"}
_NOTHING = {"", "na", "nan", "none", "null", "0", "unmapped", "notmapped", "nomatch"}
_COLUMNLESS = Kind.CONSTANT, Kind.TABLE
_SEVERAL = re.compile(r"[,;|\n]| (?=\w+\.\w)")


def sheet_pairs(findings: Faults) -> Iterator[RawPair]:
    """Yield the raw pairs of every sheet that has a mapping's header."""
    sheets = [sheet for sheet in sheets_of(findings.document) if not sheet.hidden]
    headed = [(sheet, found) for sheet in sheets if (found := _header(sheet))]
    if not headed:
        raise findings.document.error(
            "This is not a mapping: no header names both a source column and a target column.",
            "Head its columns source_table, source_column, target_table and target_column.",
        )
    for sheet, (header, positions) in headed:
        if "rank" in positions and "status" not in positions:
            raise findings.document.error(
                "These are ranked candidates, which are guesses and not a mapping.",
                "Give mapping.csv, or keep the right rows and delete the rank column.",
            )
        _refuse_verdicts(findings, sheet, header, positions)
        yield from _MappingRows(findings, sheet, header, positions).raw_pairs()


def _refuse_verdicts(
    findings: Faults, sheet: Sheet, header: Row, positions: dict[str, int]
) -> None:
    """Record a fault for each unread column that holds verdicts, such as "approved".

    The comment column is checked too, but only where there is no status column.
    """
    read = {i for name, i in positions.items() if name != "comment" or "status" in positions}
    rows = list(sheet.below(header))
    width = min(max(len(row.cells) for row in (header, *rows)), _WIDEST)
    for i, number in verdict_rows(header, rows, (i for i in range(width) if i not in read)):
        title = repr(header.at(i)) if header.at(i) else f"number {i + 1}"
        findings.fault(
            f"The column {title} seems to hold verdicts on the rows, and would not be read.",
            "Put them in one column headed status, as reviewed, rejected or proposed; "
            "or delete the column.",
            number,
            sheet.name,
        )


def _header(sheet: Sheet) -> tuple[Row, dict[str, int]] | None:
    rows = sheet.head
    for i, row in enumerate(rows):
        positions = _positions(row, rows[i - 1] if i else Row(0, ()))
        if positions.keys() >= _ENDS:
            # A row with only "Source" and "Target" may be a heading above the real header.
            below = _positions(rows[i + 1], row) if i + 1 < len(rows) else {}
            if below.keys() > _ENDS and len(below) > len(positions):
                continue
            # A list of patients' transfers also has the headers "Source" and "Destination".
            return None if identifies_people(row, rows[i + 1 :]) else (row, positions)
    return None


def _positions(header: Row, above: Row) -> dict[str, int]:
    """Find each attribute's column. "Source" and "Target" may span several, in the row above."""
    ranked, over = [], frozenset[str]()
    for i, cell in enumerate(header.cells[:_WIDEST]):
        over = meanings(above.at(i)) & {"source", "target"} if above.at(i) else over
        words = meanings(cell) - {"name", "physical"}
        sides, parts = words & {"source", "target"}, words - {"source", "target"}
        if plain(cell) in _NAMED:
            ranked.append((1, i, _NAMED[plain(cell)]))
        elif words and len(sides) < 2 and parts <= {"table", "column"}:
            side = min(sides or (over if len(over) == 1 else {"source"}))
            part = "table" if parts == {"table"} else "column"
            ranked.append((0 if sides and parts else 1 if parts else 2, i, f"{side}_{part}"))
    return {name: i for _, i, name in sorted(ranked, reverse=True)}


class _MappingRows:
    def __init__(
        self, findings: Faults, sheet: Sheet, header: Row, positions: dict[str, int]
    ) -> None:
        self.findings, self.sheet, self.header, self.positions = findings, sheet, header, positions
        # A table may be named only on its first row, and the CDM table by the sheet's name.
        self.source_table, self.target_table = "", sheet.name

    def raw_pairs(self) -> Iterator[RawPair]:
        for row in self.sheet.below(self.header):
            cell = {name: row.at(i) for name, i in self.positions.items()}
            if row.filled == self.header.filled or not "".join(row.cells).strip("-:| "):
                continue
            source, targets = self._source(row, cell), self._targets(cell)
            cell |= _rules(row, cell, has_column=bool(source[1]))
            cell |= {
                n: _verbatim(cell[n], row.raw[i])
                for n, i in self.positions.items()
                if n in RULES and cell[n]
            }
            if not source[1]:
                # Such a row may be for every source table, so it takes none from the rows above.
                table = cell.get("source_table", "")
                source = "" if table in {"-", "N/A", *MISSING, cell["source_column"]} else table, ""
                targets = self._without_column(row, cell, source[0], targets)
            elif not cell["target_column"] and _table(cell.get("target_table", "")):
                remedy = 'Name the field, or empty both cells for "maps to nothing".'
                self._fault(row, "The row has a target table but no target column.", remedy)
            elif not targets:
                targets = [("", "")]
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

    def _source(self, row: Row, cell: dict[str, str]) -> tuple[str, str]:
        """Return the row's source table and column; both are empty for a row such as a note."""
        table, name = cell.get("source_table", ""), cell["source_column"]
        is_note = len(row.filled) == 1 and " " in row.filled[0]
        says_nothing = (name == table and plain(name) in _NOTHING) or name in ("-", "N/A")
        says_nothing |= name in MISSING and name == cell["target_column"]
        if is_note or (says_nothing and cell.get("kind", "") in ("", name, *_COLUMNLESS)):
            return "", ""
        self.source_table = table or self.source_table
        if not name:
            return "", ""
        return (self.source_table, name) if self.source_table else _split("", name)

    def _targets(self, cell: dict[str, str]) -> list[tuple[str, str]]:
        """A row's fields, of which one cell may list several."""
        table, names = cell.get("target_table", ""), cell["target_column"]
        if plain(names) in _NOTHING and "?" not in names:
            return []
        self.target_table = table or self.target_table
        listed = [name.strip() for name in _SEVERAL.split(names) if name.strip()]
        return [_split(self.target_table, name) for name in listed]

    def _is_constant(self, row: Row, cell: dict[str, str]) -> bool:
        """Whether a row with a field but no column is a constant.

        If not, it is either a field that nothing feeds yet, or a fault, which is recorded.
        """
        if plain(cell.get("kind", "")) == Kind.CONSTANT or cell.get("expression"):
            return True
        by_field = self.positions["target_column"] < self.positions["source_column"]
        may_be_unfed = by_field or ("status" in cell and not cell["status"])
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
    return "" if plain(cell) in _NOTHING else cell


def _split(table: str, name: str) -> tuple[str, str]:
    """A table and a name, where `name` may be written as `table.name`."""
    before, _, after = name.rpartition(".")
    return (before, after) if before and after else (table, name)
