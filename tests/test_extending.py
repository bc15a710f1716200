"""The code of docs/extending.md, run as it is written."""

import re

import openpyxl
import pytest

from omopmap.exports import formats
from omopmap.readers import dictionary
from omopmap.schema.mapping import Status
from tests.conftest import ROOT
from tests.exports import test_formats
from tests.exports.mappings import exported, pair, small


@pytest.fixture
def guide(monkeypatch):
    monkeypatch.setattr(formats, "FORMATS", dict(formats.FORMATS))
    made = {"FORMATS": formats.FORMATS, "Format": formats.Format}
    page = (ROOT / "docs" / "extending.md").read_text()
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), made)
    return made


def test_the_reader_reads_its_format_and_leaves_workbooks_alone(guide, monkeypatch, tmp_path):
    *others, spreadsheet = dictionary.READERS
    monkeypatch.setattr(dictionary, "READERS", (*others, guide["read"], spreadsheet))
    (tmp_path / "d.txt").write_text("#columns\npatient.born\n")
    book = openpyxl.Workbook()
    book.active.append(["table", "column", "type"])
    book.active.append(["stay", "ward", "text"])
    book.save(tmp_path / "d.xlsx")
    read = dictionary.read_dictionary([tmp_path / "d.txt", tmp_path / "d.xlsx"]).dictionary
    assert [column.key for column in read.columns] == [("patient", "born"), ("stay", "ward")]


@pytest.mark.usefixtures("guide")
def test_the_exporter_lists_constants_and_unmapped_columns():
    spec = small(pair(".", "person.race_concept_id", expression="0"), pair("t.x", ".", Status.AUTO))
    assert exported("arrows", spec).decode().splitlines()[1:] == [
        "constant -> person.race_concept_id (reviewed) Expression: 0.",
        "t.x -> nothing (auto)",
    ]


@pytest.mark.usefixtures("guide")
@pytest.mark.parametrize("format", ["arrows"])
class TestTheExporter(test_formats.FormatContract):
    pass
