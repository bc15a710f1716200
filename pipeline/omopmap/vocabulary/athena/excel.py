"""Finding what Excel destroys in a table: its later rows, and codes that look like numbers."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from omopmap.vocabulary.athena.file import AthenaFile

_SHEET_ROWS = 1_048_576
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DATE = rf"\d\d?-{_MONTH}|{_MONTH}-\d\d"
_SPOILED = {
    r".* \d([.,]\d+)?E\+\d\d": "turned it into a rounded number",
    rf".* ({_DATE}|\d\d?[/.]\d\d?[/.]\d{{4}})": "turned it into a date",
    r"ICD9\w+ \d+,\d+": "turned it into a number",
    r"NDC (\d{5,8}|\d{10})|ICD9CM \d\d?(\.\d+)?|ICD9Proc \d(\.\d+)?|CPT4 \d{3,4}|CVX \d": (
        "dropped its leading zeros"
    ),
}
"""Patterns of a vocabulary_id and a code, and what Excel did to such a code."""
_FRAGILE = r".* (\d{12,}|0\d+(\.\d+)?|\d+\.\d*0)"
"""Codes that never come out of Excel whole."""


def checked_for_excel(file: AthenaFile, blocks: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Pass on a file's blocks, and raise InputError at their end if Excel has spoiled them."""
    count, codes = 0, []
    for rows in blocks:
        count += len(rows)
        if "concept_code" in rows.column_names and count < _SHEET_ROWS:
            labelled = pc.binary_join_element_wise(rows["vocabulary_id"], rows["concept_code"], " ")
            columns = [rows["concept_id"], labelled, rows["concept_name"]]
            codes.append(pa.table(columns, names=["id", "code", "name"]))
        yield rows
    if count == _SHEET_ROWS - 1:
        raise file.error(f"It has {_SHEET_ROWS:,} rows, so Excel has cut it short.")
    # A longer file never was in Excel, so its odd codes are Athena's own.
    if codes and count < _SHEET_ROWS:
        _check_codes(file, pa.concat_tables(codes))


def _check_codes(file: AthenaFile, codes: pa.Table) -> None:
    """Refuse a file that Excel saved. One that has only some rows from Excel gets a note."""
    spoiled = [(_matching(codes, pattern), how) for pattern, how in _SPOILED.items()]
    whole = len(_matching(codes, _FRAGILE)) > 0
    if not whole:
        icd = _matching(codes, r"ICD9\w+ [\d.]+").group_by("code", use_threads=False)
        uses = icd.aggregate([("id", "max"), ("id", "count_distinct")])
        shared = uses.filter(pc.field("id_count_distinct") > 1).rename_columns({"id_max": "id"})
        spoiled.append((shared, "dropped its trailing zeros, so that two concepts have it"))
        if renamed := _matching(codes, rf"{_DATE}|#NAME\?", "name"):
            concept, name = renamed["id"][0], renamed["name"][0]
            raise file.error(f"Concept {concept} has the name {name}: Excel has replaced its own.")
    for found, how in spoiled:
        if len(found):
            problem = f"Concept {found['id'][0]} has the code {found['code'][0]}: Excel has {how}."
            if not whole:
                raise file.error(problem)
            file.notes.append(f"{problem} Codes like it match nothing ({len(found):,} in all).")


def _matching(codes: pa.Table, pattern: str, column: str = "code") -> pa.Table:
    return codes.filter(pc.match_substring_regex(codes[column], f"^({pattern})$"))
