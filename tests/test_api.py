"""The Python API, as a notebook uses it."""

import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

import omopmap
from omopmap.cli.app import app
from tests.conftest import ROOT
from tests.workspaces import LEAD, YEAR

DICTIONARY, MAPPING = "examples/dictionary.csv", "examples/mapping.csv"


@pytest.fixture(autouse=True)
def clone(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("clone")
    shutil.copytree(ROOT / "examples", folder / "examples")
    monkeypatch.chdir(folder)
    monkeypatch.delenv("OMOPMAP_HOME", raising=False)


def test_the_manuals_code_runs_from_top_to_bottom(capsys):
    page, made = (ROOT / "docs" / "python.md").read_text(), {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), made)
    assert (len(made["columns"]), len(made["candidates"])) == (68, 68 * 5)
    reviewed = [row for row in made["suggested"].rows if row["status"] == "reviewed"]
    assert len(reviewed) == len(made["answers"]) > 0
    assert made["progress"].to_dict("records")[0]["reviewed"] == 68
    assert all(Path(name).stat().st_size for name in re.findall(r'"(\S+)", format=', page))
    with duckdb.connect("omop.duckdb", read_only=True) as cdm:
        [(people,)] = cdm.execute("SELECT count(*) FROM cdm.person").fetchall()
    assert people == made["people"] > 0
    assert "absent.csv" in capsys.readouterr().out


def test_importing_loads_nothing_of_the_product_and_turns_telemetry_off():
    program = "import os, sys, omopmap; print(os.environ['ORT_DISABLE_TELEMETRY'], *sys.modules)"
    variables = {"PYTHONPATH": ":".join(filter(None, sys.path))}
    off, *modules = subprocess.check_output([sys.executable, "-c", program], env=variables).split()
    assert off == b"1"
    assert not [name for name in modules if name.startswith((b"omopmap.", b"numpy", b"pydantic"))]


def test_every_public_name_loads_and_no_other():
    assert [getattr(omopmap, name).__name__ for name in dir(omopmap)] == omopmap.__all__
    assert not hasattr(omopmap, "sugest")


def test_it_writes_the_same_files_as_the_command():
    CliRunner().invoke(app, f"suggest {DICTIONARY} --out cli --top 3", catch_exceptions=False)
    for path in omopmap.suggest(Path(DICTIONARY)).save("api", top=3):
        assert path.read_bytes() == Path("cli", path.name).read_bytes()


def test_an_export_replaces_no_input_and_no_edit():
    mapping = omopmap.read_mapping(MAPPING, [DICTIONARY])
    with pytest.raises(omopmap.OmopmapError, match="one of the inputs"):
        omopmap.export(mapping, MAPPING, format="csv", force=True)
    omopmap.export(mapping, "ours.csv", format="csv").write_text("mine")
    with pytest.raises(omopmap.OmopmapError, match="has been edited"):
        omopmap.export(mapping, "ours.csv", format="csv")


def test_a_notebook_shows_the_first_rows_with_a_users_text_escaped():
    lines = (f"t,c{n},<b>bold</b>" for n in range(30))
    Path("d.csv").write_text("\n".join(["table,column,description", *lines]))
    shown = BeautifulSoup(omopmap.read_dictionary("d.csv")._repr_html_(), "html.parser")
    assert [cell.text.strip() for cell in shown.select("tbody tr")[0]] == ["t", "c0", "<b>bold</b>"]
    assert "20 of 30 rows" in shown.text
    assert "0 of 0 rows" in omopmap.open_workspace(create=True)._repr_html_()


def test_only_the_draft_that_was_read_is_signed(desk):
    workspace = omopmap.open_workspace(desk.workspace.settings.home)
    seen = workspace.draft("clinic")
    desk.decide("patient.born", YEAR, by=LEAD)
    with pytest.raises(omopmap.OmopmapError, match="changed since you saw it"):
        workspace.publish(seen, by="lead")
    with pytest.raises(omopmap.OmopmapError, match="no release yet"):
        workspace.release("clinic")
    assert workspace.publish(workspace.draft("clinic"), by="lead") == 1
    with pytest.raises(omopmap.OmopmapError, match="Only a draft"):
        workspace.publish(workspace.release("clinic"), by="lead")


def test_a_tilde_is_the_home_folder(monkeypatch):
    monkeypatch.setenv("HOME", str(Path("examples").absolute()))
    mapping = omopmap.read_mapping("~/mapping.csv", Path("~/dictionary.csv"))
    assert omopmap.export(mapping, "~/m.csv", format="csv").samefile("examples/m.csv")
    assert not Path("~").exists()


FRAME = pd.DataFrame({"name": ["Zebedee"]})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: omopmap.read_dictionary(FRAME), "`dictionary` cannot be of type DataFrame"),
        (lambda _: omopmap.read_dictionary(FRAME.to_csv()), "text of several lines"),
        (lambda _: omopmap.suggest(FRAME), "`dictionary` cannot be of type DataFrame"),
        (lambda _: omopmap.suggest(DICTIONARY, known=FRAME), "`known` .* `to_csv`"),
        (lambda read: omopmap.suggest(DICTIONARY, known=read), "`known` .* `omopmap.export`"),
        (lambda _: omopmap.export(FRAME, "a.csv", format="csv"), "`mapping` .* `read_mapping`"),
        (lambda _: omopmap.export(MAPPING, "a.csv", format="csv"), "`mapping` .* `read_mapping`"),
        (lambda read: omopmap.build(read, FRAME, "a.duckdb"), "`data` cannot be of type"),
        (lambda read: omopmap.open_workspace(create=True).add("m", mapping=read), "`mapping`"),
        (lambda _: omopmap.open_workspace(MAPPING, create=True), "is a file"),
    ],
)
def test_a_wrong_argument_is_named_and_never_quoted(call, message):
    with pytest.raises(omopmap.OmopmapError, match=message) as raised:
        call(omopmap.read_mapping(MAPPING, DICTIONARY))
    assert "Zebedee" not in str(raised.value)


def test_a_workspace_is_made_only_on_request_and_takes_a_dictionary_that_was_read():
    with pytest.raises(omopmap.OmopmapError, match="create=True"):
        omopmap.open_workspace("typo")
    assert not Path("typo").exists()
    omopmap.open_workspace("new", create=True).add("n", omopmap.read_dictionary([DICTIONARY]))
    assert [row["source"] for row in omopmap.open_workspace("new").status()] == ["n"]


def test_a_slice_shows_as_a_table_and_a_long_list_prints_its_first_rows():
    rows = omopmap.read_dictionary(DICTIONARY).rows
    assert "3 of 3 rows" in rows[:3]._repr_html_()
    assert repr(rows).splitlines()[19:] == [f" {rows[19]},", " ... 48 more]"]


def test_the_version_is_the_installed_one():
    assert omopmap.__version__ == version("omopmap")
    assert CliRunner().invoke(app, "--version").output == f"omopmap {version('omopmap')}\n"


def test_a_yaml_mapping_gives_the_default_cdm():
    Path("m.csv").write_text(
        "source_table,source_column,target_table,target_column\npatients,pat_id,person,person_id\n"
    )
    omopmap.export(omopmap.read_mapping("m.csv", DICTIONARY, cdm=5.3), "m.yaml", format="yaml")
    workspace = omopmap.open_workspace(create=True)
    workspace.add("n", DICTIONARY, mapping="m.yaml")
    assert "CDM 5.3" in repr(workspace.run("n"))
    assert "CDM 5.3" in repr(omopmap.suggest(DICTIONARY, known="m.yaml"))
    assert "CDM 5.3" in repr(omopmap.read_mapping("m.yaml", DICTIONARY))
    assert "CDM 5.4" in repr(omopmap.read_mapping("m.yaml", DICTIONARY, cdm="5.4"))
