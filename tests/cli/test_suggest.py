import csv
import os
import shutil
import subprocess
import sys

import pytest

from omopmap.matching.matcher import Matcher
from omopmap_models.smat.hub import encoder_folder
from tests.conftest import ROOT
from tests.unprivileged import COMMAND, make_read_only, python

EXAMPLE = ROOT / "examples" / "dictionary.csv"
HEAVY = {"torch", "transformers", "airflow", "mlflow", "great_expectations", "pandas", "sklearn"}
NO_NETWORK = """
import sys
def refuse(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit("used the network")
sys.addaudithook(refuse)
"""


def omopmap(*arguments, first="", **environment):
    program = f"{first}\nfrom omopmap.cli.app import main\nmain()"
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("file", "columns"),
    [
        ("omap/omop_mimic_data.xlsx", 240),
        ("omap/omop_synthea_data.xlsx", 111),
        ("omap/omop_cms_data.xlsx", 96),
        ("rematch/MIMIC_III_Schema.csv", 298),
    ],
)
def test_real_dictionaries_are_mapped(data, tmp_path, file, columns):
    assert omopmap("suggest", data / file, "--out", tmp_path, "--top", 3).returncode == 0
    assert [row["rank"] for row in rows(tmp_path / "candidates.csv")] == ["1", "2", "3"] * columns
    mapping = rows(tmp_path / "mapping.csv")
    assert "person_id" in {row["target_column"] for row in mapping}
    assert {row["status"] for row in mapping} <= {"proposed", "auto"}
    assert {"queue.csv", "report.html"} <= {path.name for path in tmp_path.iterdir()}


def test_known_answers_settle_their_columns_and_guesses_do_not(tmp_path):
    (tmp_path / "known.csv").write_text(
        "source_table,source_column,target_table,target_column,status\n"
        "PATIENTS,Sex,observation,value_as_string,reviewed\n"
        "patients,mrn,,,reviewed\n"
        "patients,dob,note,note_date,proposed\n"
    )
    done = omopmap("suggest", EXAMPLE, "--known", tmp_path / "known.csv", "--out", tmp_path)
    assert "Passed over 1 " in done.stdout
    mapping = rows(tmp_path / "mapping.csv")
    settled = [row for row in mapping if row["source_column"] in ("sex", "mrn")]
    assert [(row["target_column"], row["status"]) for row in settled] == [
        ("", "reviewed"),
        ("value_as_string", "reviewed"),
    ]
    assert sum(row["status"] == "reviewed" for row in mapping) == 2
    assert not {"sex", "mrn"} & {row["source_column"] for row in rows(tmp_path / "queue.csv")}


def test_a_faulty_input_leaves_no_output(tmp_path):
    (tmp_path / "empty.csv").write_text("")
    done = omopmap("suggest", tmp_path / "empty.csv", "--out", tmp_path / "out")
    assert (done.returncode, "empty.csv" in done.stderr) == (2, True)
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_dictionary_is_never_overwritten(tmp_path):
    own = shutil.copy(EXAMPLE, tmp_path / "queue.csv")
    done = omopmap("suggest", own, "--out", tmp_path)
    assert (done.returncode, own.read_bytes()) == (2, EXAMPLE.read_bytes())


def test_a_mapping_that_was_edited_in_place_is_learnt_from_and_kept(tmp_path):
    mapping = tmp_path / "mapping.csv"
    omopmap("suggest", EXAMPLE, "--out", tmp_path)
    edited = mapping.read_bytes().replace(b",proposed,", b",reviewed,", 1)
    mapping.write_bytes(edited)
    omopmap("suggest", EXAMPLE, "--known", mapping, "--out", tmp_path)
    assert [row["status"] for row in rows(mapping)].count("reviewed") == 1
    omopmap("suggest", EXAMPLE, "--out", tmp_path)
    assert [file.read_bytes() for file in tmp_path.glob("mapping-*")] == [edited]


def test_an_air_gapped_machine_needs_only_the_encoder_folder_and_no_cache_to_write(tmp_path):
    encoder = Matcher().model.config.encoder
    places = {"OMOPMAP_ENCODERS": "encoders", "OMOPMAP_CACHE": "cache", "HF_HOME": "hub"}
    environment = {name: str(tmp_path / place) for name, place in places.items()}
    arguments = "suggest", EXAMPLE, "--out", tmp_path / "out"
    missing = omopmap(*arguments, first=NO_NETWORK, **environment)
    assert missing.returncode == 2
    assert f"huggingface.co/{encoder.name}" in missing.stderr

    shutil.copytree(encoder_folder(encoder), tmp_path / "encoders" / encoder.name.split("/")[1])
    (tmp_path / "cache").mkdir(exist_ok=True)
    make_read_only(tmp_path / "cache")
    assert python(NO_NETWORK + COMMAND, *arguments, **environment).returncode == 0
    assert rows(tmp_path / "out" / "mapping.csv")
    assert not list((tmp_path / "cache").rglob("*.sqlite"))


@pytest.mark.parametrize("command", ["--help", "inspect", "status", "suggest"])
def test_everyday_commands_import_nothing_heavy(tmp_path, command):
    home = {"OMOPMAP_HOME": str(tmp_path / "home")}
    if command == "status":
        from omopmap.settings import load_settings
        from omopmap.store.workspace import open_workspace

        open_workspace(load_settings(tmp_path / "home"))
    more = {"inspect": [EXAMPLE], "suggest": [EXAMPLE, "--out", tmp_path]}.get(command, [])
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    done = omopmap(command, *more, first=listing, **home)
    modules = set(done.stderr.split())
    assert (done.returncode, "typer" in modules, HEAVY & modules) == (0, True, set())


def test_evaluate_measures_a_source_of_ones_own_beside_the_baselines():
    own = "--dictionary", EXAMPLE, "--mapping", ROOT / "examples" / "mapping.csv"
    lines = omopmap("evaluate", *own, "--family", "example").stdout.splitlines()
    hits = {
        cells[1].strip(): float(cells[2].split()[0])
        for cells in (line.split("|") for line in lines[4:8])
    }
    assert hits["mapping (unseen)"] > hits["untrained embedding"] > 0
    assert hits["mapping (unseen)"] > hits["string similarity"] > 0
