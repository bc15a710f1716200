"""A connection string is never echoed, whichever command or option it is given to."""

import sys
from pathlib import Path

import pytest

from omopmap.cli.app import main
from omopmap.errors import OmopmapError
from omopmap.store.findings import list_findings, recording
from omopmap.store.workspace import open_workspace

DICTIONARY = str(Path(__file__).parents[2] / "examples" / "dictionary.csv")
SECRET = "Zq7pw"
# No driver is installed for `nodb`, so nothing is ever connected to.
STRINGS = [
    "nodb://ann:S@db/clinic",
    " nodb://ann:S@db/clinic",
    "nodb//ann:S@db/clinic",
    "nodb:ann:S@db/clinic",
    "nodb://ann:S/clinic",
    "nodb://ann:S S/S@S@db/clinic",
    "'nodb://ann:S@db/clinic'",
    "URL=nodb://ann:S@db/clinic",
    "ann:S@db:5432/clinic",
    "ann/S@orcl",
    "jdbc:nodb://db/clinic?user=ann&password=S",
    "jdbc:nodb://db;user=ann;password=S;encrypt=true",
    "jdbc:oracle:thin:ann/S@db:1521:orcl",
    "host=db user=ann password=S",
    "host=db password = 'S \\' S' dbname=clinic",
    "Driver={ODBC Driver 18};Server=db;UID=ann;PWD={S; S}",
    "Data Source=db;User Id=ann;Password=S S;",
    "nodb:///?odbc_connect=UID%3Dann%3BPWD%3DS",
]
COMMANDS = [
    "X",
    "inspect X",
    "run X",
    "status X",
    "status a X",
    "add X",
    "add a X",
    "export X --format csv --out a.csv",
    "export a --format csv --out a.csv --release X",
    "export --dictionary D --mapping X --format csv --out a.csv",
    "export --dictionary D --mapping D --cdm X --format csv --out a.csv",
    "suggest D --cdm=X",
    "suggest D --known X",
    "suggest D --out X",
    "dag omop_ingest --inbox X",
]


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMOPMAP_HOME", str(tmp_path / "home"))
    return open_workspace()


@pytest.mark.parametrize("command", COMMANDS)
def test_no_command_echoes_a_password(command, workspace, tmp_path, monkeypatch, capfd):
    for string in STRINGS:
        given = string.replace("S", SECRET).replace(f"{SECRET}e", "Se").replace(f"{SECRET}o", "So")
        words = [DICTIONARY if w == "D" else w.replace("X", given) for w in command.split()]
        monkeypatch.setattr(sys, "argv", ["omopmap", *words])
        with pytest.raises(SystemExit) as stopped:
            main()
        said = "".join(capfd.readouterr())
        assert SECRET.lower() not in said.lower(), string
        assert stopped.value.code == 2, said
    assert not [path for path in tmp_path.rglob("*") if SECRET in path.name]


@pytest.mark.parametrize(
    "string",
    [
        f"s3://key:{SECRET}@bucket/files",
        f"nodb://ann:{SECRET} {SECRET}@db",
        f"host=db password='{SECRET} {SECRET}'",
        f"{{'password': '{SECRET}'}}",
        f"https://db/files?token={SECRET}",
    ],
)
def test_a_finding_keeps_no_password(workspace, string):
    with pytest.raises(OmopmapError), recording(workspace, "a", "ingest"):
        raise OmopmapError(f"Cannot open {string} now.\nTry again.")
    ((first, second),) = [found.messages for found in list_findings(workspace)]
    assert SECRET not in first
    assert (first[:11], first[-4:], second) == ("Cannot open", "now.", "Try again.")


@pytest.mark.parametrize(
    "message",
    [
        "Give postgresql+psycopg://USER@HOST/DATABASE.",
        "Nothing answers at http://127.0.0.1:8080/review.",
        "/home/ann@example.org/a.csv, row 3: Ask ann@example.org.",
        "users.password is a duplicate: row 3 defines it otherwise.",
    ],
)
def test_other_messages_are_left_whole(message):
    assert str(OmopmapError(message)) == message
