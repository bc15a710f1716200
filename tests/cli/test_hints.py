"""Every command that reads a spreadsheet takes the user's word on how to read it."""

from pathlib import Path

import pytest

from tests.readers.files import write

DICTIONARY = "--sheet New --header-row 2 --column Bereich=table --column B=column"
MAPPING = "--mapping-sheet New --mapping-header-row 0 --mapping-column A=source_column"
FILES = "--dictionary d.xlsx --mapping m.xlsx"


@pytest.fixture
def omopmap(cli):
    rows = "Codeboek\nBereich|Kenmerk|Type\npts|pat_id|int\npts|born_on|date"
    write(Path("d.xlsx"), {"Old": "Column\nx", "New": rows})
    write(Path("m.xlsx"), {"Old": "Source|Target\nx|y", "New": "born_on|person.birth_datetime"})
    return cli


def test_export_follows_the_hints(omopmap):
    code, _ = omopmap(f"export --format csv --out a.csv {FILES} {DICTIONARY} {MAPPING}")
    assert code == 0
    assert "pts,born_on,person,birth_datetime" in Path("a.csv").read_text("utf-8")


@pytest.mark.parametrize(
    "command",
    [
        "suggest d.xlsx --out out --known m.xlsx",
        f"export --format csv --out a.csv {FILES}",
        f"build --data . --out a.duckdb {FILES}",
        f"evaluate {FILES}",
    ],
)
def test_each_command_hands_its_hints_to_the_readers(omopmap, command):
    code, text = omopmap(f"{command} --sheet Nwe")
    assert (code, "d.xlsx: There is no sheet 'Nwe'" in text) == (2, True)
    code, text = omopmap(f"{command} {DICTIONARY} --mapping-column Z=status")
    assert (code, "m.xlsx: There is no column 'Z'" in text) == (2, True)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("prompts d.xlsx --out out --sheet Nwe", "There is no sheet"),
        ("suggest d.xlsx --out out --column type", "is not HEADER=ROLE"),
        ("suggest d.xlsx --out out --mapping-sheet New", "about --known"),
        ("export ward --format csv --out a.csv --sheet New", "Give either NAME"),
    ],
)
def test_hints_that_cannot_apply_are_refused(omopmap, command, said):
    code, text = omopmap(command)
    assert (code, said in text) == (2, True)
