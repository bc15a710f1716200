"""Renaming, archiving and deleting, and what must survive each."""

import json
from dataclasses import replace

import pytest
from sqlalchemy import delete

from omopmap.errors import ArchivedError, OmopmapError, StoreError
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.labelled import to_labelled
from omopmap.service import lifecycle, mapping, release_builds
from omopmap.service.batches import Outcome
from omopmap.service.history import read_release
from omopmap.service.watching import Watch
from omopmap.store.builds import LastBuild, save_last_build
from omopmap.store.findings import list_findings, set_findings
from omopmap.store.ingested import list_labelled, save_labelled
from omopmap.store.scores import has_scores
from omopmap.store.sources import add_version, find_source, get_source, set_trains
from omopmap.store.tables import versions
from omopmap.training.reviews import released_sources
from tests.workspaces import GENDER, YEAR, Believer, Desk, dictionary_of, new_workspace


@pytest.fixture
def stored(tmp_path, database_url):
    """As `desk`, on each kind of database."""
    desk = Desk(new_workspace(tmp_path, database_url)).load()
    yield desk
    desk.workspace.database.engine.dispose()


def test_a_renamed_source_keeps_its_releases_builds_family_and_labels(stored, tmp_path):
    workspace, out = stored.workspace, tmp_path / "cdm.duckdb"
    stored.decide("patient.born", YEAR)
    manifest, source = stored.sign(), stored.review.source
    save_labelled(workspace, to_labelled("clinic", "clinic", dictionary_of(), stored.draft.settled))
    out.touch()
    save_last_build(workspace, source, LastBuild(1, str(out), "report.html"))
    set_findings(workspace, "clinic", "codes", ["No vocabulary."])
    [labels] = released_sources(workspace)

    lifecycle.rename_source(workspace, "clinic", "Ward")
    assert find_source(workspace, "clinic") is None
    assert read_release(workspace, "ward").manifest == manifest
    assert replace(stored, name="ward").sign() == manifest
    assert released_sources(workspace) == [replace(labels, name="Ward")]
    assert [each.name for each in list_labelled(workspace)] == ["Ward"]
    assert [found.name for found in list_findings(workspace)] == ["Ward"]
    assert list(release_builds.last_builds(workspace)) == ["Ward"]
    configured = json.dumps({"clinic": {"data": str(tmp_path), "out": str(out)}})
    assert release_builds.build_new_releases(workspace, configured, str) == Outcome((), ())
    set_trains(workspace, "ward", False)
    set_trains(workspace, "ward", True)
    assert list_labelled(workspace) == []


def test_a_new_source_may_take_a_former_name_but_not_its_files(desk):
    lifecycle.rename_source(desk.workspace, "clinic", "ward")
    Desk(desk.workspace, "Clinic").load(dictionary_of(["lab.code"]))
    with pytest.raises(OmopmapError, match="already a source named Clinic"):
        lifecycle.rename_source(desk.workspace, "ward", "clinic")
    lifecycle.delete_source(desk.workspace, "clinic")
    assert has_scores(desk.workspace, get_source(desk.workspace, "ward"))
    assert lifecycle.rename_source(desk.workspace, "ward", "clinic").name == "clinic"
    assert lifecycle.rename_source(desk.workspace, "clinic", "CLINIC").name == "CLINIC"


def test_an_archived_source_is_read_but_not_changed_scored_or_learned_from(desk):
    workspace = desk.workspace
    desk.decide("patient.born", YEAR)
    desk.sign()
    add_version(workspace, "clinic", dictionary_of(sex="Changed"), load_cdm())
    lifecycle.archive_source(workspace, "clinic")
    watch = Watch(workspace, "dictionaries")
    assert not any([watch.look(), watch.look(), mapping.stale_sources(workspace, "first")])
    assert (released_sources(workspace), read_release(workspace, "clinic").manifest.release) == (
        [],
        1,
    )
    for change in (
        lambda: desk.decide("patient.sex", GENDER),
        lambda: mapping.map_source(workspace, "clinic", Believer()),
        desk.load,
    ):
        with pytest.raises(ArchivedError, match="omopmap restore clinic"):
            change()
    lifecycle.restore_source(workspace, "clinic")
    assert [watch.look(), watch.look()] == [False, True]
    assert len(released_sources(workspace)) == 1


def test_a_source_is_deleted_whole_but_only_before_any_decision(stored, tmp_path):
    workspace, other = stored.workspace, Desk(stored.workspace, "ward").load()
    other.decide("patient.born", YEAR)
    other.undo()
    with pytest.raises(OmopmapError, match="has decisions"):
        lifecycle.delete_source(workspace, "ward")
    with pytest.raises(StoreError, match="append-only"), workspace.database.write("") as connection:
        connection.execute(delete(versions))
    set_findings(workspace, "clinic", "codes", ["No vocabulary."])
    lifecycle.delete_source(workspace, "clinic")
    assert (find_source(workspace, "clinic"), list_findings(workspace)) == (None, [])
    assert [path.name for path in (tmp_path / "files" / "sources").iterdir()] == ["ward"]
    assert stored.load().review.source.version == 1
    stored.sign()
    with pytest.raises(OmopmapError, match="has a release"):
        lifecycle.delete_source(workspace, "clinic")


@pytest.mark.parametrize("action", ["rename", "archive", "replace"])
def test_scoring_follows_what_happens_to_its_source_meanwhile(desk, monkeypatch, action):
    workspace = desk.workspace
    add_version(workspace, "ward", dictionary_of(), load_cdm())

    class Interrupted(Believer):
        def score(self, dictionary, cdm):
            if action == "rename":
                lifecycle.rename_source(workspace, "ward", "lab")
            elif action == "archive":
                lifecycle.archive_source(workspace, "ward")
            else:
                lifecycle.delete_source(workspace, "ward")
                add_version(workspace, "ward", dictionary_of(["lab.code"]), load_cdm())
            return super().score(dictionary, cdm)

    monkeypatch.setattr(mapping.champion, "load_matcher", lambda *_: Interrupted())
    assert mapping.map_sources(workspace, ["ward"], "1").stopped == ()
    source = get_source(workspace, "lab" if action == "rename" else "ward")
    assert (source.scored_version, list_findings(workspace)) == (action == "rename", [])
