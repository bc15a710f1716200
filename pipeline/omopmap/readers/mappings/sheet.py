"""A mapping in rows: our own CSV and workbook, or one that a team made by hand."""

import re
from collections.abc import Iterator

from omopmap.readers.listing import Findings
from omopmap.readers.mappings.claim import DETAILS, Claim, parse_claim
from omopmap.readers.sheets.grid import Row, Sheet
from omopmap.readers.sheets.opening import sheets_of
from omopmap.readers.sheets.vocabulary import concepts

_DETAILS = {name.replace("_", ""): name for name in DETAILS} | {
    "reviewstatus": "status",
    "mappingstatus": "status",
    "state": "status",
    "transformation": "logic",
    "rule": "logic",
    "comments": "comment",
    "commentfield": "comment",
    "note": "comment",
    "notes": "comment",
}
_NOTHING = {"", "na", "n/a", "#n/a", "nan", "none", "null", "-", "0", "unmapped", "not mapped"}
_SEVERAL = re.compile(r"\s*[,;|\n]\s*|\s+(?=\w+\.\w)")


def sheet_claims(findings: Findings) -> Iterator[Claim]:
    """The claims of every sheet that has a mapping's header."""
    sheets = [sheet for sheet in sheets_of(findings.document) if not sheet.hidden]
    headed = [(sheet, header) for sheet in sheets if (header := _header(sheet))]
    if not headed:
        raise findings.document.error(
            "This is not a mapping: no header names both a source column and a target column.",
            "Head its columns source_table, source_column, target_table and target_column.",
        )
    for sheet, (header, positions) in headed:
        if "rank" in map(str.casefold, header.cells) and "status" not in positions:
            raise findings.document.error(
                "These are ranked candidates, which are guesses and not a mapping.",
                "Give mapping.csv, or keep the right rows and delete the rank column.",
            )
        yield from _claims(findings, sheet, header, positions)


def _header(sheet: Sheet) -> tuple[Row, dict[str, int]] | None:
    above = Row(0, ())
    for row in sheet.head:
        positions = _positions(row, above)
        if {"source_column", "target_column"} <= positions.keys():
            return row, positions
        above = row
    return None


def _positions(header: Row, above: Row) -> dict[str, int]:
    """What each header is. "Source" and "Target" may stand in the row above, over several."""
    ranked, over = [], frozenset[str]()
    for i, cell in enumerate(header.cells):
        over = concepts(above.at(i)) & {"source", "target"} if above.at(i) else over
        letters = re.sub(r"[\W_]", "", cell.casefold())
        words = concepts(cell) | ({"target"} if letters in ("mapsto", "mappedto") else set())
        sides, parts = words & {"source", "target"}, words - {"source", "target", "name"}
        if letters in _DETAILS:
            ranked.append((0, i, _DETAILS[letters]))
        elif words and len(sides) < 2 and parts <= {"table", "column"} and (sides or parts):
            side = min(sides or over or {"source"})
            part = "table" if parts == {"table"} else "column"
            ranked.append((0 if sides and parts else 1 if parts else 2, i, f"{side}_{part}"))
    return {name: i for _, i, name in sorted(ranked, reverse=True)}


def _claims(
    findings: Findings, sheet: Sheet, header: Row, positions: dict[str, int]
) -> Iterator[Claim]:
    table = ""
    for row in sheet.below(header):
        cell = {name: row.at(i) for name, i in positions.items()}
        if row.filled == header.filled or not "".join(row.cells).strip("-: "):
            continue
        table = cell.get("source_table") or table
        source = _split(table, cell["source_column"], "source_table" in cell)
        targets = _targets(cell, sheet.name)
        if not source[1] or (source[1].casefold() in _NOTHING and not cell.get("source_table")):
            source = ("", "")
            constant = cell.get("kind", "").lower() == "constant"
            if not targets[0][1] or not (constant or cell.get("logic")):
                if targets[0][1] and cell.get("source_table"):
                    problem = "The row has a source table but no source column."
                    findings.fault(problem, "Name the column on every row.", row.number, sheet.name)
                continue
        elif len(row.filled) == 1 and "source_table" in cell and " " in source[1]:
            continue
        if targets[0][0] and not targets[0][1]:
            problem = "The row has a target table but no target column."
            remedy = 'Name the field, or empty both cells for "maps to nothing".'
            findings.fault(problem, remedy, row.number, sheet.name)
            continue
        for target in targets:
            yield parse_claim(findings, source, target, cell, row.number, sheet.name)


def _targets(cell: dict[str, str], sheet: str) -> list[tuple[str, str]]:
    """A row's fields, of which one cell may list several; one empty field for none."""
    table, names = (cell.get(name, "") for name in ("target_table", "target_column"))
    table = "" if table.casefold() in _NOTHING else table
    if names.casefold() in _NOTHING:
        return [("" if names else table, "")]
    listed = [name for name in _SEVERAL.split(names) if name] or [names]
    return [_split(table or ("" if "." in name else sheet), name, False) for name in listed]


def _split(table: str, name: str, apart: bool) -> tuple[str, str]:
    """A table and a name, from `table.name` unless they stand `apart`."""
    if apart or "." not in name:
        return table, name
    table, _, name = name.rpartition(".")
    return table, name
