"""`rename`, `archive`, `restore` and `delete`, and what `add` says and remembers."""

from pathlib import Path

import pytest

import omopmap

ODD = "Our export\nTafel,Ding,Wat\npatient,birth_date,Day of birth\n"
SAID = "--header-row 2 --column Tafel=table --column Ding=column --column Wat=description"


def test_a_source_is_renamed_archived_restored_and_deleted(cli, desk):
    assert cli("rename clinic ward") == (0, "clinic is now ward.\n")
    assert cli("archive ward")[0] == 0
    assert cli("status") == (0, "Archived: ward\n")
    for refused in ("run ward", "add ward dictionary.csv"):
        code, said = cli(refused)
        assert (code, "omopmap restore ward" in said) == (2, True)
    assert cli("restore ward")[0] == 0
    assert cli("delete ward --yes")[0] == 0
    assert "No sources yet" in cli("status")[1]


def test_the_python_api_does_the_same(desk, tmp_path):
    workspace = omopmap.open_workspace(tmp_path)
    workspace.rename("clinic", "ward")
    workspace.archive("ward")
    assert (workspace.status(), workspace.status(archived=True)[0]["source"]) == ([], "ward")
    workspace.restore("ward")
    workspace.delete("ward")
    with pytest.raises(omopmap.OmopmapError, match="no source named"):
        workspace.delete("ward")


def test_add_says_when_it_starts_a_workspace(cli, tmp_path):
    assert f"Started a new workspace in {tmp_path}." in cli("add ward dictionary.csv")[1]
    assert "new workspace" not in cli("add lab dictionary.csv")[1]


def test_a_source_remembers_how_to_read_its_next_version_until_told_to_guess(cli):
    Path("odd.csv").write_text(ODD)
    assert "header in row 2; " in cli(f"inspect odd.csv {SAID}")[1]
    assert "version 1 added, 1 columns" in cli(f"add odd odd.csv {SAID}")[1]
    Path("next.csv").write_text(ODD + "patient,sex_code,Sex at birth\n")
    said = cli("add odd next.csv")[1]
    assert "version 2 added, 2 columns" in said and "named before" in said
    code, said = cli("add odd dictionary.csv")
    assert (code, "--guess" in said) == (2, True)
    assert "version 3 added" in cli("add odd dictionary.csv --guess")[1]
    assert "version 3 unchanged" in cli("add odd dictionary.csv")[1]
