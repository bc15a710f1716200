from omopmap.service.watching import Watch
from tests.workspaces import YEAR, new_workspace


def looks(watch, count=3):
    return [watch.look() for _ in range(count)]


def test_a_file_is_announced_once_and_not_while_it_grows(tmp_path):
    watch = Watch(new_workspace(tmp_path / "home", inbox=tmp_path / "inbox"), "inbox")
    assert looks(watch) == [False, False, False]
    (tmp_path / "inbox").mkdir()
    for size in (1, 2, 3):
        (tmp_path / "inbox" / "ward.csv").write_text("x" * size)
        assert not watch.look()
    assert looks(watch) == [True, False, False]


def test_decisions_are_announced_each_time_there_are_more(desk):
    watch = Watch(desk.workspace, "decisions")
    assert looks(watch) == [False, False, False]
    desk.decide("patient.born", YEAR)
    assert looks(watch) == [False, True, False]
    desk.undo()
    assert looks(watch) == [False, True, False]


def test_each_change_of_the_lexicon_is_announced_even_a_faulty_one(desk, tmp_path, monkeypatch):
    monkeypatch.setenv("OMOPMAP_LEXICON", str(tmp_path / "ours.txt"))
    watch = Watch(desk.workspace, "champion")
    for line in ("patient: klnt", "patient: psid", "psid = patient", "patient: psid"):
        (tmp_path / "ours.txt").write_text(line)
        assert looks(watch) == [False, True, False]
