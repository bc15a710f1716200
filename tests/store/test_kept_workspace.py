"""Workspaces that released versions made. Each must open for ever: add to them, never remake one.

`python -m tests.store.test_kept_workspace` keeps one of the installed version.
"""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import pytest

from omopmap.review.changes import compare_versions
from omopmap.review.imports import import_pairs
from omopmap.review.lessons import released_sources
from omopmap.schema.mapping import Kind, Pair, Status
from omopmap.service.drafts import publish, refresh_draft
from omopmap.service.mapping import map_source
from omopmap.store import ingested
from omopmap.store.drafts import load_draft
from omopmap.store.releases import load_release
from omopmap.store.sources import get_source
from tests.workspaces import (
    ADMITTED,
    GENDER,
    LEAD,
    TWO,
    YEAR,
    Believer,
    Credulous,
    Desk,
    dictionary_of,
    new_workspace,
)

KEPT = Path(__file__).with_name("kept")
COLUMNS = ["patient.id", "patient.born", "patient.sex", "stay.origin", "audit.reason"]


def make(home):
    desk = Desk(new_workspace(home)).load(dictionary_of(COLUMNS[:-1]))
    desk.load(dictionary_of(COLUMNS))
    workspace, review = desk.workspace, desk.review
    imported = Pair("stay", "origin", *ADMITTED.split("."), Status.REVIEWED, Kind.COPY)
    import_pairs(workspace, review.source, review.ledger.items.version, [imported], "lead")
    desk.step("audit")
    desk.decide("patient.born", YEAR, logic="The year.", confidence=0.8)
    desk.decide("patient.id")
    desk.undo()
    desk.constant("person.race_concept_id", "0")
    publish(workspace, "clinic", LEAD, refresh_draft(workspace, "clinic", Credulous()).digest)
    ingested.save_labelled(workspace, released_sources(workspace)[0])
    desk.reject("patient.sex", GENDER)
    desk.decide("patient.sex", GENDER, by=TWO)
    workspace.database.engine.dispose()


@pytest.mark.parametrize("archive", sorted(KEPT.glob("*.tar.xz")), ids=lambda path: path.name)
def test_a_kept_workspace_opens_with_all_its_work_and_can_be_carried_on(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path, filter="data")
    workspace = new_workspace(tmp_path)
    source = get_source(workspace, "clinic")
    release = load_release(workspace, source, 1)
    born = next(pair for pair in release.pairs if pair.source_column == "born")
    assert (born.probability, born.logic, born.decided_by) == (0.8, "The year.", "steward1")
    assert load_draft(workspace, source).digest == release.manifest.draft_hash
    assert ingested.list_labelled(workspace) == released_sources(workspace)
    assert [column.name for column in compare_versions(workspace, "clinic").added] == ["reason"]

    draft = map_source(workspace, "clinic", Believer("later"), Credulous())
    reviewed = {pair for pair in release.pairs if pair.status is Status.REVIEWED}
    assert {pair for pair in draft.pairs if pair.status is Status.REVIEWED} == reviewed
    assert (len(reviewed), draft.progress.disputes) == (4, 1)
    Desk(workspace).decide("patient.sex", GENDER, by=LEAD)
    seen = refresh_draft(workspace, "clinic", Credulous())
    assert publish(workspace, "clinic", LEAD, seen.digest).release == 2


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(Path(folder))
        shutil.make_archive(str(KEPT / version("omopmap")), "xztar", folder)
