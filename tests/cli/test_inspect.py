import os
import subprocess
import sys

from tests.readers.files import MARKER, write

DICTIONARY = f"""Table,Field,Type,Key,Label,Example
people,id,int,PK,=Who it is,{MARKER}
people,氏名,text,,"Name,
\x1b[31min full",{MARKER}
"""
MAIN = """
import sys
from omopmap.cli.app import main
try:
    main()
finally:
    heavy = {"torch", "airflow", "mlflow", "great_expectations", "pandas", "sqlglot", "sqlalchemy"}
    assert not heavy & sys.modules.keys()
"""


def inspect(*arguments):
    command = [sys.executable, "-c", MAIN, "inspect", *arguments]
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=narrow)


def test_inspect_shows_what_was_read_and_passed_over(tmp_path):
    path = write(tmp_path / "a.csv", DICTIONARY)
    result = inspect(path)
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines() == [
        "people",
        "  id  int   [key] =Who it is",
        "  氏名  text  Name, [31min full",
        "",
        f"Read {path} (spreadsheet)",
        "1 table, 2 columns, 2 with a description",
        f"{path}: passed over columns: Example",
    ]


def test_the_csv_is_harmless_in_a_spreadsheet_and_reads_back_the_same(tmp_path):
    first = inspect("--csv", write(tmp_path / "a.csv", DICTIONARY))
    assert first.stdout.startswith(
        "table,column,type,table_description,column_description\npeople,id,int,,'=Who it is\n"
    )
    assert "Example" in first.stderr
    assert inspect("--csv", write(tmp_path / "b.csv", first.stdout)).stdout == first.stdout


def test_a_patient_extract_exits_2_with_no_output_and_no_cell(tmp_path):
    result = inspect(write(tmp_path / "a.csv", f"{MARKER},1980-01-02\n{MARKER},1975-03-04"))
    assert (result.returncode, result.stdout) == (2, "")
    assert "not a data dictionary" in result.stderr
    assert MARKER not in result.stderr
    assert "Traceback" not in result.stderr
