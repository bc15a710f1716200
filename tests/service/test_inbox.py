import pytest

from omopmap.service.inbox import list_inbox


def listed(inbox, *paths):
    for path in paths:
        (inbox / path).parent.mkdir(exist_ok=True)
        (inbox / path).touch()
    return {
        name: [file.relative_to(inbox).as_posix() for file in files]
        for name, files in list_inbox(inbox).items()
    }


def test_files_and_folders_of_one_name_make_one_source(tmp_path):
    assert listed(tmp_path, "Ward.sql", "ward.xlsx", "ward/more.csv", "lab v1.2.json.gz") == {
        "Ward": ["Ward.sql", "ward/more.csv", "ward.xlsx"],
        "lab v1.2": ["lab v1.2.json.gz"],
    }


@pytest.mark.parametrize(
    "name", [".DS_Store", "~$ward.xlsx", "ward.csv.part", "ward.csv~", "Thumbs.db", "ward/.lock"]
)
def test_what_other_programs_leave_is_no_source(tmp_path, name):
    assert listed(tmp_path, name) == {}


def test_a_missing_inbox_is_empty(tmp_path):
    assert list_inbox(tmp_path / "missing") == {}


@pytest.mark.parametrize(
    "name",
    ["ward.csv.bak", "ward.BAK", "ward.old.csv", "ward.sql.1", "ward.xlsx-2027", "ward/a.csv.orig"],
)
def test_a_backup_is_no_source(tmp_path, name):
    assert listed(tmp_path, name) == {}


@pytest.mark.parametrize(
    "name", ["ward.sql.gz", "ward.sql.txt", "ward.psql", "ward", "old.csv", "a.oldham.csv", "a.mdx"]
)
def test_any_other_file_is(tmp_path, name):
    assert list(listed(tmp_path, name).values()) == [[name]]
