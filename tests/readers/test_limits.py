"""Input past a limit is refused, in a process that has little memory and processor time."""

import gzip
import subprocess
import sys
import zipfile

import pytest
import xlsxwriter

from omopmap.readers import limits
from tests.readers.files import outline, refusal, write

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (600_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from omopmap.errors import InputError
from omopmap.readers.dictionary import read_dictionary
try:
    read_dictionary(sys.argv[1:])
except InputError as error:
    print(error)
"""


def large_file(path):
    with path.open("wb") as file:
        file.truncate(50 * limits.FILE_BYTES)


def gzip_bomb(path):
    write(path, gzip.compress(bytes(10 * limits.MEGABYTE)) * 500)


def zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(limits.UNPACKED_BYTES + 1))


def stray_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "column")
        sheet.write("CL1048576", "stray")


def many_columns(path):
    write(path, "table,column\n" + "".join(f"t,c{i}\n" for i in range(5 * limits.COLUMNS)))


def alias_bomb(path):
    levels = [f"l{i}: &l{i} {{<<: [{', '.join([f'*l{i - 1}'] * 9)}]}}" for i in range(1, 20)]
    write(path, "\n".join(["models:", "l0: &l0 {a: b}", *levels]))


def nested(start, level):
    return lambda path: write(path, start + level * 200_000)


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (large_file, "larger than 100 MB"),
        (gzip_bomb, "unpacks to more than 100 MB"),
        (zip_bomb, "unpacks to more than 250 MB"),
        (stray_cell, "more than 30,000,000 cells"),
        (many_columns, "more than 200,000 columns"),
        (alias_bomb, "expands to more than"),
        (nested('{"sourceDb":', "["), "nested more than 100 deep"),
        (nested("models:\n  ", "- "), "nested more than 100 deep"),
        (nested("CREATE TABLE a ", "("), "nested more than 100 deep"),
    ],
)
def test_input_past_a_limit_is_refused_under_a_cap(tmp_path, make, said):
    make(path := tmp_path / "input")
    result = subprocess.run([sys.executable, "-c", CAPPED, path], capture_output=True, text=True)
    assert said in result.stdout, result.stderr


def test_the_column_limit_is_exact_and_holds_over_all_files(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "COLUMNS", 3)
    first = write(tmp_path / "a.csv", "table,column\nt,a\nt,b\nt,c")
    assert len(outline(first)) == 3
    assert "more than 3 columns" in str(refusal(first, write(tmp_path / "b.csv", "column\nd")))


def test_a_file_full_of_faults_is_not_read_to_its_end(tmp_path):
    error = refusal(write(tmp_path / "a.csv", "table,column,type\n" + "t,,int\n" * 5000))
    assert len(error.faults) == limits.FAULTS + 1
