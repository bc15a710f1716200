import pytest
from sqlalchemy import create_engine

from omopmap.errors import OmopmapError
from omopmap.readers.document import Upload
from omopmap.schema.codes import Code
from omopmap.schema.hints import Hints
from omopmap.service import ingest, lifecycle
from omopmap.service.batches import Outcome
from omopmap.service.reading import read_source
from omopmap.service.sources import register, register_dictionary
from omopmap.service.watching import Watch
from omopmap.store.codes import load_codes
from omopmap.store.findings import list_findings
from omopmap.store.sources import get_source, list_sources, load_version
from tests.workspaces import new_workspace

GOOD = "table,column\npatient,id\npatient,born\n"
LONGER = GOOD + "patient,sex\n"
NOTHING = Outcome((), ())


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "inbox").mkdir()
    return new_workspace(tmp_path, inbox=tmp_path / "inbox")


def drop(workspace, name, text):
    (workspace.settings.inbox / name).write_text(text)


def run(workspace, **urls):
    return ingest.ingest_dictionaries(workspace, list(urls), urls.get)


def columns(workspace, name):
    source = get_source(workspace, name)
    return load_version(workspace, source, source.version).dictionary.columns


def test_only_a_new_or_changed_file_is_read(workspace, monkeypatch):
    drop(workspace, "ward.csv", GOOD)
    assert run(workspace) == Outcome(("ward",), ())
    with monkeypatch.context() as patch:
        patch.setattr(ingest, "register", lambda *_, **__: pytest.fail("It was read again."))
        assert run(workspace) == NOTHING
    drop(workspace, "ward.csv", LONGER)
    assert run(workspace) == Outcome(("ward",), ())
    assert (get_source(workspace, "ward").version, len(columns(workspace, "ward"))) == (2, 3)


def test_a_registered_file_is_followed_and_may_be_taken_away(workspace, tmp_path):
    file = tmp_path / "elsewhere.csv"
    file.write_text(GOOD)
    register_dictionary(workspace, "ward", read_source([file]), cdm="5.3", trains=False)
    assert run(workspace) == NOTHING
    file.write_text(LONGER)
    assert run(workspace).changed == ("ward",)
    source = get_source(workspace, "ward")
    assert (load_version(workspace, source, 2).cdm.version, source.trains) == ("5.3", False)
    file.unlink()
    assert run(workspace) == NOTHING
    assert len(columns(workspace, "ward")) == 3


def test_bad_sources_stop_no_other_and_their_findings_go_with_them(workspace):
    drop(workspace, "empty.csv", "")
    drop(workspace, "odd (1).csv", GOOD)
    drop(workspace, "ward.csv", GOOD)
    assert run(workspace) == Outcome(("ward",), ("empty", "odd (1)"))
    empty, odd = list_findings(workspace)
    assert "is empty" in empty.messages[0]
    assert "cannot be a source's name" in odd.messages[0]
    for name in ("empty.csv", "odd (1).csv"):
        (workspace.settings.inbox / name).unlink()
    assert (run(workspace), list_findings(workspace)) == (NOTHING, [])


def test_a_broken_file_leaves_the_source_as_it_was_until_it_is_put_back(workspace):
    drop(workspace, "ward.csv", GOOD)
    run(workspace)
    drop(workspace, "ward.csv", "")
    assert run(workspace).stopped == ("ward",)
    assert len(columns(workspace, "ward")) == 2
    drop(workspace, "ward.csv", GOOD)
    assert (run(workspace), list_findings(workspace)) == (NOTHING, [])


def test_a_crash_stops_one_source_and_its_message_is_kept_nowhere(workspace, monkeypatch, caplog):
    value = "-".join(["patient", "value"])

    def crash_on_lab(workspace, name, *inputs, **options):
        if name == "lab":
            raise KeyError(value)
        return register(workspace, name, *inputs, **options)

    monkeypatch.setattr(ingest, "register", crash_on_lab)
    drop(workspace, "lab.csv", GOOD)
    drop(workspace, "ward.csv", GOOD)
    assert run(workspace) == Outcome(("ward",), ("lab",))
    assert "KeyError" in list_findings(workspace)[0].messages[0]
    assert "crash_on_lab" in caplog.text
    assert value not in caplog.text + repr(list_findings(workspace))


def test_the_inbox_never_takes_over_a_source_from_elsewhere(workspace, tmp_path):
    (tmp_path / "own.csv").write_text(GOOD)
    register(workspace, "ward", [tmp_path / "own.csv"])
    drop(workspace, "WARD.csv", LONGER)
    assert run(workspace).stopped == ("WARD",)
    assert len(columns(workspace, "ward")) == 2
    assert "added from elsewhere" in list_findings(workspace)[0].messages[0]


def test_a_connection_is_read_each_time_with_the_inbox_file_of_its_name(workspace, tmp_path):
    url = f"sqlite:///{tmp_path / 'live.db'}"

    def execute(statement):
        with create_engine(url).begin() as connection:
            connection.exec_driver_sql(statement)

    execute("CREATE TABLE patient (id INTEGER)")
    drop(workspace, "live.csv", "table,column,description\npatient,id,Hospital number\n")
    assert run(workspace, live=url).changed == ("live",)
    assert run(workspace, live=url) == NOTHING
    execute("ALTER TABLE patient ADD born DATE")
    assert run(workspace, live=url).changed == ("live",)
    assert [c.description for c in columns(workspace, "live")] == ["Hospital number", ""]
    assert get_source(workspace, "live").locations[0] == "connection:live"


def test_a_missing_connection_is_a_finding(workspace):
    def missing(_):
        raise OmopmapError("No such connection.")

    assert ingest.ingest_dictionaries(workspace, ["live"], missing).stopped == ("live",)
    assert list_findings(workspace)[0].messages == ("No such connection.",)
    assert list_sources(workspace) == []


def names(workspace):
    return [source.name for source in list_sources(workspace)]


def messages(workspace):
    return {found.name: " ".join(found.messages) for found in list_findings(workspace)}


@pytest.mark.parametrize(
    "text",
    [
        "source_table,source_column,target_table,target_column\nlab,x,person,person_id\n",
        "table,column,type,maps_to\npatient,born,date,person.year_of_birth\n",
    ],
)
def test_a_mapping_makes_no_source(workspace, text):
    drop(workspace, "ward.csv", GOOD)
    drop(workspace, "ward_to_omop.csv", text)
    assert run(workspace) == Outcome(("ward",), ("ward_to_omop",))
    assert "This is a mapping" in messages(workspace)["ward_to_omop"]


def test_a_dictionary_that_also_gives_targets_does(workspace):
    drop(workspace, "ward.csv", "table,column,type,maps_to\nlab,born,date,person.year_of_birth\n")
    assert run(workspace) == Outcome(("ward",), ())


def test_a_renamed_file_makes_no_second_source_and_is_followed_once_the_source_matches(workspace):
    drop(workspace, "ward.csv", GOOD)
    run(workspace)
    (workspace.settings.inbox / "ward.csv").rename(workspace.settings.inbox / "clinic.csv")
    assert run(workspace).stopped == ("clinic",)
    assert "omopmap rename ward clinic" in messages(workspace)["clinic"]
    lifecycle.rename_source(workspace, "ward", "clinic")
    drop(workspace, "clinic.csv", LONGER)
    assert (run(workspace).changed, messages(workspace)) == (("clinic",), {})
    assert (names(workspace), len(columns(workspace, "clinic"))) == (["clinic"], 3)


def test_a_renamed_source_follows_the_file_of_its_former_name(workspace):
    drop(workspace, "ward.csv", GOOD)
    run(workspace)
    lifecycle.rename_source(workspace, "ward", "clinic")
    assert run(workspace) == NOTHING
    drop(workspace, "ward.csv", LONGER)
    assert (run(workspace), names(workspace)) == (Outcome(("clinic",), ()), ["clinic"])


def test_a_file_that_an_upload_has_replaced_is_passed_over(workspace):
    drop(workspace, "ward.csv", GOOD)
    run(workspace)
    register_dictionary(workspace, "ward", read_source([Upload("new.csv", LONGER.encode())]))
    assert run(workspace) == NOTHING
    lifecycle.rename_source(workspace, "ward", "clinic")
    assert (run(workspace), len(columns(workspace, "clinic"))) == (NOTHING, 3)


def test_an_archived_source_takes_no_version_until_it_is_restored(workspace):
    drop(workspace, "ward.csv", GOOD)
    run(workspace)
    lifecycle.archive_source(workspace, "ward")
    drop(workspace, "ward.csv", LONGER)
    assert (run(workspace), names(workspace), messages(workspace)) == (NOTHING, [], {})
    lifecycle.restore_source(workspace, "ward")
    assert run(workspace).changed == ("ward",)


def test_a_deleted_source_comes_back_only_from_a_changed_file(workspace, tmp_path):
    url = f"sqlite:///{tmp_path / 'live.db'}"
    with create_engine(url).begin() as connection:
        connection.exec_driver_sql("CREATE TABLE patient (id INTEGER)")
    drop(workspace, "ward.csv", GOOD)
    run(workspace, live=url)
    lifecycle.rename_source(workspace, "ward", "clinic")
    for name in ("clinic", "live"):
        lifecycle.delete_source(workspace, name)
    assert [run(workspace, live=url), run(workspace, live=url)] == [NOTHING, NOTHING]
    drop(workspace, "ward.csv", LONGER)
    assert run(workspace, live=url) == Outcome(("ward",), ())


def test_a_folder_that_is_not_read_is_reported_until_it_is_removed(workspace):
    nested = workspace.settings.inbox / "ward" / "2026"
    nested.mkdir(parents=True)
    watch = Watch(workspace, "inbox")
    assert [watch.look(), watch.look()] == [False, True]
    run(workspace)
    assert "too deep" in messages(workspace)["ward/2026"]
    nested.rmdir()
    assert [watch.look(), watch.look()] == [False, True]  # The inbox is now empty.
    assert (run(workspace), messages(workspace)) == (NOTHING, {})


def test_code_lists_are_added_once_for_each_change(workspace):
    (workspace.settings.inbox / "ward" / "codes").mkdir(parents=True)
    drop(workspace, "ward.csv", LONGER)
    drop(workspace, "ward/codes/list.csv", "code,name\nF,Female\n")
    assert run(workspace) == Outcome(("ward",), ("ward",))
    folder = workspace.settings.inbox / "ward" / "codes"
    (folder / "list.csv").rename(folder / "patient.sex.csv")
    assert [run(workspace), run(workspace)] == [Outcome(("ward",), ()), NOTHING]
    listed = load_codes(workspace, get_source(workspace, "ward"))
    assert (listed, messages(workspace)) == ({("patient", "sex"): (Code("F", "Female"),)}, {})


def test_a_changed_file_is_read_with_the_hints_of_its_source(workspace):
    drop(workspace, "ward.csv", "Tafel,Ding\npatient,patient_id\n")
    hints = Hints(columns=(("Tafel", "table"), ("Ding", "column")))
    file = workspace.settings.inbox / "ward.csv"
    register_dictionary(workspace, "ward", read_source([file], hints=hints))
    drop(workspace, "ward.csv", "Tafel,Ding\npatient,patient_id\npatient,birth_date\n")
    assert (run(workspace).changed, len(columns(workspace, "ward"))) == (("ward",), 2)
