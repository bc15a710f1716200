import json
import resource
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from omopmap.errors import StoreError
from omopmap.review import actions
from omopmap.review.requests import ticket
from omopmap.schema.decision import Scope
from omopmap.service.drafts import publish, stale_drafts
from omopmap.settings import load_settings
from omopmap.store.releases import list_releases
from omopmap.store.sources import get_source, list_sources
from omopmap.store.workspace import open_workspace
from tests.store.processes import decide_three, killed, processes, review_together, sign
from tests.workspaces import GENDER, LEAD, YEAR, Desk, dictionary_of, new_workspace


def test_a_kill_during_a_decision_leaves_all_of_it_or_none_and_a_retry_doubles_nothing(desk):
    desk.decide("audit.reason")
    page, counts = ticket(desk.review), []
    for step in count(1):
        died = killed(step, decide_three, desk.workspace.settings, page)
        counts.append(len(desk.review.ledger.decisions))
        if not died:
            break
    assert counts == [1, 1, 4, 4]


def test_a_kill_during_a_publish_leaves_a_whole_release_or_none_and_a_retry_makes_one(desk):
    workspace, source = desk.workspace, desk.review.source
    folder = Path(workspace.files.locate("sources/clinic/releases/1"))
    whole, states = ["manifest.json", "mapping.csv", "mapping.yaml", "open.csv"], []
    for step in count(1):
        died = killed(step, sign, workspace.settings, desk.draft.digest)
        written = sorted(path.name for path in folder.glob("[a-z]*"))
        assert written == whole or "manifest.json" not in written
        states.append((len(list_releases(workspace, source)), bool(stale_drafts(workspace))))
        if not died:
            break
    assert list(dict.fromkeys(states)) == [(0, False), (1, True), (1, False)]
    assert written == whole
    assert json.loads((folder / "manifest.json").read_text())["draft_hash"] == desk.draft.digest


def test_a_kill_during_a_migration_leaves_a_workspace_that_opens(tmp_path, database_url):
    settings = replace(load_settings(tmp_path), database_url=database_url)
    assert all(killed(step, open_workspace, settings) for step in (1, 6, 14))
    desk = Desk(open_workspace(settings)).load()
    assert [source.name for source in list_sources(desk.workspace)] == ["clinic"]


@contextmanager
def full_disk():
    """The system refuses this process any write to a file."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_on_a_full_disk_a_decision_is_refused_with_a_remedy_and_nothing_is_lost(tmp_path):
    desk = Desk(new_workspace(tmp_path)).load()
    desk.decide("patient.born", YEAR)
    with pytest.raises(StoreError, match="disk has space"), full_disk():
        desk.decide("patient.sex", GENDER)
    assert (desk.draft.progress.reviewed, desk.is_open("patient.sex")) == (1, True)
    desk.decide("patient.sex", GENDER)
    assert desk.draft.progress.reviewed == 2


def test_on_a_full_disk_a_new_version_or_a_release_leaves_nothing_half_made(desk):
    workspace, files = desk.workspace, Path(desk.workspace.files.locate(""))
    before = [path for path in files.rglob("*") if path.is_file()]
    with pytest.raises(StoreError, match="has space"), full_disk():
        desk.load(dictionary_of(["a.b"]))
    with pytest.raises(StoreError, match="has space"), full_disk():
        publish(workspace, "clinic", LEAD, desk.draft.digest)
    assert [path for path in files.rglob("*") if path.is_file()] == before
    assert get_source(workspace, "clinic").version == 1
    assert publish(workspace, "clinic", LEAD, desk.draft.digest).release == 1
    assert workspace.files.exists("sources/clinic/releases/1/manifest.json")


def test_twenty_stewards_at_once_lose_no_decision_and_answer_no_card_twice(workspace):
    columns = [f"log.{a}{b}" for a in "abcdef" for b in "abcdefghij"]
    desk = Desk(workspace).load(dictionary_of(["audit.changed_by", *columns]))
    desk.step("log", "note", by=LEAD)
    # Reopened, so that each column is a card and not a row of the table's screen.
    desk.do(actions.reopen, desk.review, desk.request(LEAD), Scope.COLUMN, range(1, 61))
    names = [f"steward{n}" for n in range(20)]
    start, results = processes.Barrier(20), processes.Queue()
    workers = [
        processes.Process(
            target=review_together, args=(workspace.settings, names[n::4], start, results)
        )
        for n in range(4)
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * 4
    acknowledged = sorted(answer for _ in workers for answer in results.get())
    ledger = desk.review.ledger
    assert len({column for column, _ in acknowledged}) == len(acknowledged) >= 20
    assert [(i, ledger.columns[i].targets[0].logic) for i, _ in acknowledged] == acknowledged
    assert sorted(pair.logic for pair in desk.pairs("audit.changed_by")) == sorted(names)
    assert [d.number for d in ledger.decisions] == list(range(1, len(acknowledged) + 82))
    assert desk.review.queue == []
