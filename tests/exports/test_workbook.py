import csv
import io

import openpyxl
import pytest

from omopmap.errors import OmopmapError
from omopmap.readers.mapping import read_mapping
from tests.exports.mappings import AWKWARD, awkward, example, exported, pair, small


def opened(spec):
    return openpyxl.load_workbook(io.BytesIO(exported("xlsx", spec)))


def test_each_fed_table_has_a_filtered_sheet_under_a_frozen_header():
    book = opened(example())
    tables = [table.name for table in example().fed_tables]
    assert book.sheetnames == [
        "Summary",
        *tables,
        "Filters and joins",
        "Maps to nothing",
        "No answer yet",
    ]
    for sheet in book:
        assert sheet.freeze_panes == "B2"
        assert sheet.auto_filter.ref == sheet.dimensions
    assert book["death"].max_row == 1 + 7


def test_users_text_is_never_a_formula():
    cells = [cell for row in opened(awkward())["observation"] for cell in row if cell.value]
    assert {cell.data_type for cell in cells} == {"s"}
    assert {"=1+1", "{=A1}", "007", "<r>a & b</r>"} <= {cell.value for cell in cells}


@pytest.mark.parametrize(("format", "delimiter"), [("csv", ","), ("sssom", "\t")])
def test_nor_is_it_in_delimited_text(format, delimiter):
    rows = list(csv.reader(io.StringIO(exported(format, awkward()).decode()), delimiter=delimiter))
    assert len(rows) > len(AWKWARD)
    assert not [cell for row in rows for cell in row if cell.startswith(("=", "+", "-", "@"))]


def test_a_pair_typed_beside_a_field_reads_back(tmp_path):
    spec = small(pair("t.id", "person.person_id"))
    book = opened(spec)
    row = next(row for row in book["person"] if row[0].value == "person_source_value")
    row[2].value, row[3].value, row[4].value = "t", "id", "reviewed"
    book.save(tmp_path / "edited.xlsx")
    pairs = read_mapping(tmp_path / "edited.xlsx", spec.dictionary, spec.cdm)
    assert pairs == [*spec.pairs, pair("t.id", "person.person_source_value")]


def test_logic_too_long_for_a_cell_is_refused_rather_than_cut():
    with pytest.raises(OmopmapError, match=r"logic of t\.id is longer"):
        exported("xlsx", small(pair("t.id", "person.person_id", logic="x" * 32_768)))
