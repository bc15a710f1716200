"""Finding what Excel destroys in a table: its later rows, and codes that look like numbers."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from omopmap.errors import InputError
from omopmap.vocabulary.athena.file import AthenaFile

_SHEET_ROWS = 1_048_576
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_RESPELLED = {
    r"\d([.,]\d+)?E\+\d\d": "a rounded number",
    rf"\d\d?-{_MONTH}|{_MONTH}-\d\d|\d\d?[/.]\d\d?[/.]\d{{4}}": "a date",
}
_TOO_SHORT = r"NDC (\d{5,8}|\d{10})|ICD9CM \d\d?(\.\d+)?|ICD9Proc \d(\.\d+)?|CPT4 \d{3,4}|CVX \d"
_OUTER_ZERO = r"0\d+(\.\d+)?|\d+\.\d*0"


def checked_for_excel(file: AthenaFile, blocks: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Pass on a file's blocks, and raise InputError at their end if Excel has spoiled them."""
    count, codes = 0, []
    for rows in blocks:
        count += len(rows)
        if "concept_code" in rows.column_names and count < _SHEET_ROWS:
            codes.append(rows.select(["concept_id", "vocabulary_id", "concept_code"]))
        yield rows
    if count == _SHEET_ROWS - 1:
        raise file.error(f"It has {_SHEET_ROWS:,} rows, so Excel has cut it short.")
    # A longer file never was in Excel, so its odd codes are Athena's own.
    if codes and count < _SHEET_ROWS:
        _check_codes(file, pa.concat_tables(codes))


def _check_codes(file: AthenaFile, rows: pa.Table) -> None:
    def matching(texts: pa.Array, pattern: str) -> pa.Table:
        return rows.filter(pc.match_substring_regex(texts, f"^({pattern})$"))

    def spoiled(found: pa.Table, how: str) -> InputError:
        concept, vocabulary, code = found.slice(0, 1).to_pylist()[0].values()
        return file.error(f"The {vocabulary} code of concept {concept} is {code}: Excel has {how}.")

    codes = rows["concept_code"]
    for pattern, result in _RESPELLED.items():
        if found := matching(codes, pattern):
            raise spoiled(found, f"turned it into {result}")
    labelled = pc.binary_join_element_wise(rows["vocabulary_id"], codes, " ")
    if found := matching(labelled, r"ICD9\w+ \d+,\d+"):
        raise spoiled(found, "turned it into a number")
    if matching(codes, _OUTER_ZERO):  # Excel would have left none.
        return
    if found := matching(labelled, _TOO_SHORT):
        raise spoiled(found, "dropped its leading zeros")
    uses = matching(labelled, r"ICD9\w+ [\d.]+").group_by(["vocabulary_id", "concept_code"])
    counted = uses.aggregate([("concept_id", "max"), ("concept_id", "count_distinct")])
    if found := counted.filter(pc.greater(counted["concept_id_count_distinct"], 1)):
        twice = found.select(["concept_id_max", "vocabulary_id", "concept_code"])
        raise spoiled(twice, "dropped its trailing zeros, so that another concept has it too")
