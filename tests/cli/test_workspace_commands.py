import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest
from sqlalchemy import create_engine, make_url

from omopmap.cli.app import main
from omopmap.errors import InputError
from omopmap.registry import champion
from omopmap.service.sources import register
from omopmap.store.ingested import list_labelled
from omopmap.store.workspace import open_workspace
from omopmap.training.reviews import released_sources
from tests.postgres import new_database
from tests.workspaces import LEAD, YEAR, Believer, Desk

DICTIONARY = "table,column,type\npatient,born,date\npatient,sex,text\naudit,changed_by,text\n"
MAPPING = (
    "source_table,source_column,target_table,target_column\npatient,born,person,year_of_birth\n"
)
MARKER = "Zq7Marker"


@pytest.fixture
def omopmap(tmp_path, monkeypatch, capsys):
    """Runs a command beside a dictionary and a mapping, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMOPMAP_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(champion, "load_matcher", lambda workspace: Believer())
    Path("dictionary.csv").write_text(DICTIONARY)
    Path("mapping.csv").write_text(MAPPING)

    def run(arguments, *, fails=False, typed=""):
        monkeypatch.setattr(sys, "argv", ["omopmap", *arguments.split()])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = "".join(capsys.readouterr())
        assert stopped.value.code == (2 if fails else 0), printed
        return printed

    return run


def test_a_source_goes_from_its_files_to_two_releases_and_their_difference(omopmap):
    added = omopmap("add clinic dictionary.csv --mapping mapping.csv --by lead")
    assert "version 1 added, 3 columns" in added
    assert "Imported 1 as decided" in added
    assert "not run yet" in omopmap("status")
    assert "omopmap run clinic" in omopmap("publish clinic --yes", fails=True)
    assert "3 columns: 1 reviewed, 1 auto, 0 disputed, 1 open" in omopmap("run clinic")

    shown = omopmap("publish clinic", fails=True)
    assert "audit.changed_by -> nothing" in shown
    assert "Still open (1):\n  patient.sex" in shown
    assert "Release 1 of clinic, signed by lead" in omopmap("publish clinic --by lead", typed="y\n")
    assert "Nothing has changed since release 1" in omopmap("publish clinic --yes")

    Path("dictionary.csv").write_text(DICTIONARY.replace("born,date", "born,integer"))
    assert "patient.born: type 'date' -> 'integer'" in omopmap("add clinic dictionary.csv")
    assert "version 2 waits" in omopmap("status clinic")
    omopmap("run clinic")
    Desk(open_workspace()).decide("patient.sex", by=LEAD)
    assert "Decisions since this count: 1" in omopmap("status")
    omopmap("publish clinic --yes")
    assert omopmap("diff clinic").splitlines() == [
        "Release 1 to 2: 1 added, 1 removed, 0 changed.",
        *("Added (1):", "  patient.sex -> nothing", "Removed (1):", f"  patient.born -> {YEAR}"),
    ]
    assert "Reopened (1):\n  patient.born" in omopmap("diff clinic --dictionary")


def test_a_source_keeps_its_cdm_and_its_opt_out_until_told_otherwise(omopmap):
    omopmap("add clinic dictionary.csv --cdm 5.3 --no-train")
    assert "version 1 unchanged" in omopmap("add clinic dictionary.csv")
    Path("dictionary.csv").unlink()
    assert "CDM 5.3 to 5.4" in omopmap("add clinic --cdm 5.4")
    assert "models never see it" in omopmap("status clinic")
    omopmap("add clinic --train")
    assert "models may learn" in omopmap("status clinic")


def test_a_labelled_source_is_training_data_and_not_under_review(omopmap):
    command = "add old dictionary.csv --mapping mapping.csv --labelled --family Clinics"
    assert "answers for 1 of 3 columns" in omopmap(command)
    [labelled] = list_labelled(open_workspace())
    assert (labelled.family, list(labelled.answers)) == ("clinics", [("patient", "born")])
    assert released_sources(open_workspace()) == []
    assert "for training: old" in omopmap("status")
    omopmap("add old --no-train")
    assert list_labelled(open_workspace()) == []
    omopmap(command)
    omopmap("add old dictionary.csv --no-train")
    assert list_labelled(open_workspace()) == []


def test_an_error_that_quotes_a_name_cannot_drive_the_terminal(omopmap):
    assert omopmap("inspect a\x1bcb.csv", fails=True).startswith("a cb.csv: ")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("add clinic absent.csv", "absent.csv"),
        ("add ../clinic dictionary.csv", "cannot be a source's name"),
        ("add dictionary.csv mapping.csv", "Put a name first"),
        ("add clinic dictionary.csv --labelled", "--mapping"),
        ("add clinic dictionary.csv --cdm 4.9", "4.9"),
        ("add clinic dictionary.csv --mapping dictionary.csv", "dictionary.csv"),
        *(
            (f"{command} clinic", "no workspace")
            for command in ("run", "status", "publish", "diff")
        ),
    ],
)
def test_a_faulty_command_says_why_and_adds_nothing(omopmap, command, message):
    assert message in omopmap(command, fails=True)
    open_workspace()
    assert omopmap("status").splitlines() == [
        "No sources yet. `omopmap add NAME FILE` registers one."
    ]


def test_status_imports_nothing_heavy(desk):
    desk.sign()
    script = """import atexit, sys
atexit.register(lambda: print(*sys.modules))
from omopmap.cli.app import main
main()"""
    home = {"OMOPMAP_HOME": str(desk.workspace.settings.home)}
    command = [sys.executable, "-c", script, "status", "clinic"]
    printed = subprocess.check_output(command, env=home, text=True)
    assert "Release 1" in printed
    heavy = "torch airflow mlflow great_expectations pandas pyarrow numpy alembic"
    assert not set(heavy.split()) & set(printed.split())


def plant_markers():
    """Dictionaries that hold a patient's value wherever their format can; returns their names."""
    book = openpyxl.Workbook()
    book.active.title = "Field Overview"
    book.active.append(["Table", "Field", "Description", "Type", "N rows", "Min", "Median", "Max"])
    book.active.append(["scanned", "born", "", "VARCHAR", 9, MARKER, MARKER, MARKER])
    values = book.create_sheet("scanned")
    values.append(["born", "Frequency"])
    values.append([MARKER, 9])
    book.save("scan.xlsx")
    Path("dump.sql").write_text(
        f"CREATE TABLE dumped (born text);\nINSERT INTO dumped VALUES ('{MARKER}');\n"
        f"COPY dumped (born) FROM stdin;\n{MARKER}\n\\.\n"
    )
    Path("examples.csv").write_text(
        f"table,column,type,Example values\nlisted,born,text,{MARKER}\n"
    )
    counts = {"valueCounts": [{"value": MARKER, "frequency": 9}], "mostFrequentValue": MARKER}
    fields = [{"name": "born", "type": "text", "valueCounts": counts}]
    specification = {
        "@type": "org.ohdsi.rabbitInAHat.dataModel.ETL",
        "sourceDb": {"tables": [{"name": "specified", "fields": fields}]},
        "cdmDb": {"dbName": "CDMV5.4", "tables": []},
    }
    Path("spec.json.gz").write_bytes(gzip.compress(json.dumps(specification).encode()))
    return "scan.xlsx dump.sql examples.csv spec.json.gz"


def everything_in(folder):
    """The bytes of every file, with the compressed ones unpacked."""
    content = []
    for path in filter(Path.is_file, folder.rglob("*")):
        content.append(path.read_bytes())
        if path.suffix == ".parquet":
            content.append(str(pq.read_table(path).to_pydict()).encode())
    return b"".join(content).decode("latin-1").casefold()


def test_no_patient_value_reaches_the_workspace_the_terminal_or_a_log(omopmap, tmp_path, caplog):
    rows = (f"{n},{MARKER}{n},19{50 + n}-03-0{n},F,{MARKER} Road" for n in range(1, 9))
    Path("extract.csv").write_text("\n".join(["patient_id,surname,dob,sex,address", *rows]))
    printed = omopmap(f"add clinic dictionary.csv {plant_markers()} --mapping mapping.csv")
    printed += omopmap("add clinic extract.csv", fails=True)
    printed += omopmap("add clinic --mapping extract.csv", fails=True)
    with pytest.raises(InputError):
        register(open_workspace(), "dropped", ["extract.csv"])
    for command in ("run clinic", "publish clinic --yes", "status", "diff clinic --dictionary"):
        printed += omopmap(command)
    kept = everything_in(tmp_path / "home")
    assert "dropped stopped at its dictionary" in printed
    assert all(table in kept for table in ("scanned", "dumped", "listed", "specified"))
    assert MARKER.casefold() not in kept + (printed + caplog.text).casefold()


@pytest.mark.services
def test_a_databases_password_is_neither_kept_nor_shown(omopmap, tmp_path, postgres_url):
    url = make_url(new_database(postgres_url))
    engine = create_engine(url)
    with engine.begin() as connection:
        connection.exec_driver_sql(f"CREATE TABLE patient AS SELECT '{MARKER}' AS born")
    engine.dispose()
    secret = url.set(password=MARKER, query={"sslpassword": MARKER, "schema": "public"})
    printed = omopmap(f"add clinic {secret.render_as_string(hide_password=False)}")
    printed += omopmap(f"add {secret.render_as_string(hide_password=False)}", fails=True)
    printed += omopmap("status clinic")
    assert f"{url}?schema=public" in printed
    assert MARKER.casefold() not in printed.casefold() + everything_in(tmp_path / "home")
