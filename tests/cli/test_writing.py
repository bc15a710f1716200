"""The rule for writing files, as each command keeps it."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from omopmap.service.drafts import refresh_draft, stale_drafts
from omopmap.store.sources import add_version
from tests.workspaces import GENDER, YEAR, Desk, new_workspace

FILES = "--dictionary dictionary.csv --mapping mapping.csv"
SQL, DBT = f"export {FILES} --format sql --out", f"export {FILES} --format dbt --out etl"
SUGGEST = "suggest dictionary.csv --out out"
KILLED_AT_RENAME = """
import os, sys
renames = []
def kill(event, arguments):
    if event == "os.rename" and os.path.abspath(arguments[1]).startswith(os.getcwd()):
        renames.append(event)
        if len(renames) == {}:
            os.kill(os.getpid(), 9)
sys.addaudithook(kill)
from omopmap.cli.app import main
main()
"""


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def edit(path):
    """Review one guess, and set the file's time back as a copy or an unzip may."""
    edited = Path(path).read_bytes().replace(b",proposed,", b",reviewed,", 1) + b"\r\n"
    Path(path).write_bytes(edited)
    os.utime(path, (0, 0))
    return edited


def forget_records():
    for record in Path("..").rglob(".omopmap-written.json"):
        record.unlink()


def kill(command, rename):
    program = [sys.executable, "-c", KILLED_AT_RENAME.format(rename), *command.split()]
    assert subprocess.run(program).returncode == -signal.SIGKILL


@pytest.mark.parametrize("ours", [True, False])
def test_an_edited_or_foreign_file_is_replaced_only_by_force(cli, ours):
    if ours:
        assert cli(f"{SQL} etl.sql")[0] == 0
    Path("etl.sql").write_text("mine")
    before = contents()
    code, text = cli(f"{SQL} etl.sql")
    assert (code, "--force" in text, contents()) == (2, True, before)
    assert cli(f"{SQL} etl.sql --force")[0] == 0
    assert "INSERT" in Path("etl.sql").read_text()


def test_our_own_file_is_replaced_after_a_copy_and_keeps_its_mode(cli):
    cli(f"{SQL} first/etl.sql")
    shutil.copytree("first", "second", copy_function=shutil.copyfile)
    Path("second/etl.sql").chmod(0o600)
    assert cli(f"{SQL} second/etl.sql --dialect tsql")[0] == 0
    assert "tsql" in Path("second/etl.sql").read_text()
    assert Path("second/etl.sql").stat().st_mode & 0o777 == 0o600


def test_a_read_only_file_is_not_replaced_unasked(cli):
    cli(f"{SQL} etl.sql")
    Path("etl.sql").chmod(0o444)
    code, text = cli(f"{SQL} etl.sql --dialect tsql")
    assert (code, "read-only" in text) == (2, True)


def test_a_link_is_written_through(cli):
    Path("link.sql").symlink_to("real.sql")
    assert [cli(f"{SQL} link.sql")[0], cli(f"{SQL} link.sql --dialect tsql")[0]] == [0, 0]
    assert (Path("link.sql").is_symlink(), "tsql" in Path("real.sql").read_text()) == (True, True)


@pytest.mark.parametrize("link", [None, Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize(
    "place",
    [
        "mapping.csv",
        "registered.csv",
        "../omopmap.db",
        "../other/omopmap.db",
        "../elsewhere.sqlite",
    ],
)
def test_an_input_a_sources_dictionary_or_a_database_is_never_replaced(cli, desk, place, link):

    registered = str(Path(shutil.copy("dictionary.csv", "registered.csv")).absolute())
    add_version(
        desk.workspace, "b", desk.review.dictionary, desk.review.cdm, locations=[registered]
    )
    new_workspace(Path("../other").resolve())
    new_workspace(Path("../third").resolve(), "sqlite:///../elsewhere.sqlite")
    out = Path("link" if link else place)
    if link:
        link(out, place)
    for force in ("", "--force"):
        code, text = cli(f"{SQL} {out} {force}")
        assert (code, "Choose another --out." in text) == (2, True)
    assert out.samefile(place)
    assert b"INSERT INTO cdm" not in out.read_bytes()


@pytest.mark.parametrize(
    "out",
    [
        "../files/sources/clinic/releases/1/mapping.csv",
        "../omopmap.db-wal",
        "../other/new.sql",
        "../store/sources/clinic/new.sql",
        "shortcut/new.sql",
    ],
)
def test_nothing_is_written_inside_any_workspace(cli, desk, tmp_path, out):
    desk.sign()
    refresh_draft(desk.workspace, "clinic")
    Desk(new_workspace(tmp_path / "other", files_url=str(tmp_path / "store"))).load()
    Path("shortcut").symlink_to("../store")
    before = contents("../files") | contents("../store")
    assert cli(f"export clinic --format sql --out {out}")[0] == 2
    assert "inside a workspace" in cli(f"export clinic --format sql --out {out} --force")[1]
    assert contents("../files") | contents("../store") == before


def test_exports_that_run_at_once_in_one_folder_are_all_recorded(tmp_path):
    from omopmap.service.output import Output

    with ThreadPoolExecutor(8) as pool:
        for content in (b"first", b"second"):
            files = [{f"{n}.sql": content} for n in range(16)]
            list(pool.map(Output(tmp_path).write, files))
    assert {path.read_bytes() for path in tmp_path.glob("*.sql")} == {b"second"}


def test_a_dbt_project_is_renewed_but_for_edited_models(cli):
    cli(DBT)
    model, own = Path("etl/models/staging/rows_measurement_vitals.sql"), Path("etl/models/own.sql")
    own.write_text("mine")
    lines = Path("mapping.csv").read_text().splitlines(keepends=True)
    Path("mapping.csv").write_text("".join(line for line in lines if "measurement" not in line))
    written = model.read_bytes()
    model.write_text("mine")
    assert (cli(DBT)[0], model.read_text()) == (2, "mine")
    model.write_bytes(written)
    assert (cli(DBT)[0], model.exists(), own.exists()) == (0, False, True)


@pytest.mark.parametrize("rename", [1, 4])
def test_a_killed_export_blocks_no_retry_and_leaves_nothing_behind(cli, rename):
    kill(DBT, rename)
    assert cli(DBT)[0] == 0
    retried = contents("etl")
    shutil.rmtree("etl")
    cli(DBT)
    assert retried == contents("etl")


def test_suggest_notices_an_edit_whatever_the_files_time(cli):
    cli(SUGGEST)
    edited = edit("out/mapping.csv")
    before = contents()
    code, text = cli(SUGGEST)
    assert edited in contents("out").values()
    assert (code, "--known out/mapping.csv" in text, contents()) == (2, True, before)


@pytest.mark.parametrize("recorded", [True, False])
def test_suggest_goes_on_from_its_edited_mapping_and_keeps_it_even_if_killed(cli, recorded):
    cli(SUGGEST)
    edited = edit("out/mapping.csv")
    Path("out/mapping.csv").chmod(0o600)
    if not recorded:
        forget_records()
    kill(f"{SUGGEST} --known out/mapping.csv", 6 if not recorded else 3)
    assert cli(f"{SUGGEST} --known out/mapping.csv")[0] == 0
    kept = {(p.read_bytes(), p.stat().st_mode & 0o777) for p in Path("out").glob("mapping-*.csv")}
    assert kept == {(edited, 0o600)}
    assert Path("out/mapping.csv").read_text().count(",reviewed,") == 1


def test_suggest_does_not_replace_a_teams_own_mapping(cli):
    before = contents()
    assert cli("suggest dictionary.csv --out . --known mapping.csv")[0] == 2
    assert cli("suggest dictionary.csv --out . --known mapping.csv --force")[0] == 2
    assert (cli("suggest dictionary.csv --out .")[0], contents()) == (2, before)


@pytest.mark.parametrize("recorded", [True, False])
def test_an_edited_draft_is_kept_and_stops_nothing(cli, desk, recorded):
    folder = Path("../files/sources/clinic/draft")
    for column, field in (("patient.born", YEAR), ("patient.sex", GENDER)):
        if not recorded:
            forget_records()
        desk.decide(column, field)
        refresh_draft(desk.workspace, "clinic")
    assert not list(folder.glob("mapping-*"))
    edited = edit(folder / "mapping.csv")
    if not recorded:
        forget_records()
    code, text = cli("run clinic")
    assert (code, edited in contents(folder).values()) == (0, True)
    assert (folder / "mapping.csv").read_bytes() != edited
    assert "An edited draft is kept as" in text


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize("name", ["mapping.csv", "mapping.yaml", "open.csv", "manifest.json"])
def test_a_releases_changed_or_lost_file_is_noticed_and_mended(cli, desk, name, recorded):
    desk.decide("patient.born", YEAR)
    cli("publish clinic --yes")
    file = Path("../files/sources/clinic/releases/1", name)
    signed = file.read_bytes()
    if not recorded:
        forget_records()
    file.write_bytes(b"changed")
    assert stale_drafts(desk.workspace) == ["clinic"]
    assert (cli("publish clinic --yes")[0], file.read_bytes()) == (0, signed)
    assert [path.read_bytes() for path in file.parent.glob("*-2*")] == [b"changed"]
    file.unlink()
    cli("run clinic")
    assert (file.read_bytes(), stale_drafts(desk.workspace)) == (signed, [])


@pytest.mark.parametrize("command", [f"{SQL} pipe", f"{SQL} pipe/a.sql", f"{DBT}/../pipe"])
def test_a_pipe_is_refused_in_words(cli, command):
    os.mkfifo("pipe")
    Path("etl").mkdir()
    code, text = cli(command)
    assert (code, "pipe is not a" in text, "Choose another --out." in text) == (2, True, True)
