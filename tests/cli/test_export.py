import gzip
import json
import shutil
import sys

import pytest

from omopmap.cli.app import main
from omopmap.exports.formats import DIALECTS, FORMATS
from tests.exports.mappings import EXAMPLES
from tests.workspaces import GENDER, YEAR

FILES = "--dictionary dictionary.csv --mapping mapping.csv"


@pytest.fixture
def omopmap(tmp_path, monkeypatch, capsys):
    """Runs `omopmap export` beside a copy of the example; gives its exit code and output."""
    shutil.copytree(EXAMPLES, tmp_path / "here")
    monkeypatch.chdir(tmp_path / "here")
    monkeypatch.setenv("OMOPMAP_HOME", str(tmp_path))

    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["omopmap", "export", *arguments.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, "".join(capsys.readouterr())

    return run


def test_the_help_names_every_format_and_dialect(omopmap):
    _, text = omopmap("--help")
    assert not [name for name in (*FORMATS, *DIALECTS) if name not in text]


def test_the_name_decides_how_an_export_is_packed(omopmap, tmp_path):
    for format, out in (
        ("riah", "a.json.gz"),
        ("riah", "a.json"),
        ("dbt", "etl"),
        ("dbt", "e.zip"),
    ):
        assert omopmap(f"--format {format} --out {out} {FILES}")[0] == 0
    here = tmp_path / "here"
    assert gzip.decompress((here / "a.json.gz").read_bytes()) == (here / "a.json").read_bytes()
    assert "cdmDb" in json.loads((here / "a.json").read_bytes())
    assert (here / "etl/models/staging/stg_measurement__vitals.sql").is_file()
    assert (here / "e.zip").is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"--format word --out a {FILES}", "Choose from csv"),
        (f"--format riah --out a.gz {FILES}", "would not open"),
        (f"--format csv --out mapping.csv {FILES}", "one of the inputs"),
        (f"--format csv --out . {FILES}", "is a folder"),
        (f"--format dbt --out . {FILES}", "may hold edited models"),
        (f"--format csv --out a {FILES} --cdm 9", "built-in version"),
        (f"--format csv --out a {FILES} clinic", "Give either NAME"),
        ("--format csv --out a --dictionary dictionary.csv", "Give either NAME"),
        ("--format csv --out a clinic --draft --release 1", "Give either NAME"),
    ],
)
def test_a_mistake_exits_2_and_writes_nothing(omopmap, tmp_path, arguments, message):
    def contents():
        return {path: path.read_bytes() for path in (tmp_path / "here").iterdir()}

    before = contents()
    code, text = omopmap(arguments)
    assert (code, message in text, contents()) == (2, True, before)


def test_a_source_gives_its_newest_release_and_else_its_draft(omopmap, desk, tmp_path):
    def exported(options=""):
        code, text = omopmap(f"clinic --format csv --out a.csv {options}")
        assert code == 0, text
        return text, (tmp_path / "here/a.csv").read_text()

    said, mapping = exported()
    assert "from the draft" in said
    assert ",proposed," in mapping
    desk.decide("patient.born", YEAR)
    desk.sign()
    desk.decide("patient.sex", GENDER)
    said, mapping = exported()
    assert "release 1 (the draft has later decisions)" in said
    assert (mapping.count(",reviewed,"), mapping.count(",proposed,")) == (1, 0)
    desk.sign()
    assert exported()[1].count(",reviewed,") == 2
    assert exported("--release 1")[1] == mapping
    assert omopmap("clinic --format csv --out a.csv --release 3")[0] == 2
