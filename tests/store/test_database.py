from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from omopmap.errors import OmopmapError, StoreError
from omopmap.settings import load_settings
from omopmap.store.sources import list_sources
from omopmap.store.tables import REVISION, VERSION_TABLE, metadata
from omopmap.store.workspace import open_workspace
from tests.workspaces import YEAR, new_workspace


def test_the_migrations_make_the_tables_that_the_code_expects(workspace):
    with workspace.database.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == REVISION


def test_a_new_workspace_can_be_opened_by_many_at_once(tmp_path, database_url):
    with ThreadPoolExecutor(6) as pool:
        opened = list(pool.map(lambda _: new_workspace(tmp_path, database_url), range(6)))
    assert [list_sources(workspace) for workspace in opened] == [[]] * 6


def test_a_workspace_of_a_later_version_is_refused(workspace):
    with workspace.database.write("test") as connection:
        connection.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(OmopmapError, match="Upgrade omopmap"):
        open_workspace(workspace.settings)


def test_the_database_itself_refuses_to_rewrite_the_record(desk):
    desk.decide("patient.born", YEAR)
    desk.sign()
    for table in ("versions", "decisions", "releases"):
        for statement in (f"DELETE FROM {table}", f"UPDATE {table} SET number = 7"):
            with (
                pytest.raises(StoreError, match="append-only"),
                desk.workspace.database.write("test") as connection,
            ):
                connection.execute(text(statement))


def test_a_file_that_is_no_database_is_named_as_the_cause(tmp_path):
    (tmp_path / "omopmap.db").write_text("not a database, though long enough to have a header")
    with pytest.raises(StoreError, match="not a database"):
        new_workspace(tmp_path)


@pytest.mark.parametrize("url", ["hunter2", "nosuch://me:hunter2@/x", "sqlite://"])
def test_an_unusable_database_url_is_refused_without_being_shown(tmp_path, url):
    with pytest.raises(StoreError, match="OMOPMAP_DATABASE_URL") as raised:
        new_workspace(tmp_path, url)
    assert "hunter2" not in str(raised.value)


def test_looking_for_a_workspace_does_not_make_one(tmp_path):
    with pytest.raises(OmopmapError, match="no workspace"):
        open_workspace(load_settings(tmp_path / "absent"), create=False)
    assert not (tmp_path / "absent").exists()


def test_a_home_with_url_characters_in_its_name_holds_the_whole_workspace(tmp_path):
    home = tmp_path / "a b?c%20d#e::f"
    workspace = open_workspace(load_settings(home))
    workspace.files.write({"note": b"x"})
    assert [path.name for path in tmp_path.iterdir()] == [home.name]
    assert (home / "omopmap.db").exists()
    assert (home / "files" / "note").exists()


@pytest.mark.parametrize("share", ["-1", "1.5", "nan", "a tenth"])
def test_a_share_must_be_from_0_to_1(monkeypatch, share):
    monkeypatch.setenv("OMOPMAP_SECOND_OPINIONS", share)
    with pytest.raises(OmopmapError, match="OMOPMAP_SECOND_OPINIONS"):
        load_settings()
