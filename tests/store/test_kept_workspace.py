"""Workspaces that released versions made. Each must open for ever: add to them, never remake one.

`python -m tests.store.test_kept_workspace` keeps one of the installed version.
"""

import json
import shutil
import tempfile
from collections import Counter
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml

from omopmap.errors import OmopmapError
from omopmap.readers.dictionary import read_dictionary
from omopmap.readers.mapping import read_mapping
from omopmap.schema.mapping import Kind, Pair, Status
from omopmap.service.drafts import publish, refresh_draft, stale_drafts
from omopmap.service.history import compare_versions
from omopmap.service.mapping import map_source
from omopmap.service.sources import import_pairs
from omopmap.store import ingested
from omopmap.store.drafts import load_draft
from omopmap.store.releases import load_release
from omopmap.store.sources import get_source
from omopmap.training.reviews import released_sources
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


@pytest.mark.parametrize("archive", sorted(KEPT.glob("*[0-9].tar.xz")), ids=lambda path: path.name)
def test_a_kept_workspace_opens_with_all_its_work_and_can_be_carried_on(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path, filter="data")
    workspace = new_workspace(tmp_path)
    source = get_source(workspace, "clinic")
    release = load_release(workspace, source, 1)
    born = next(pair for pair in release.pairs if pair.source_column == "born")
    assert (born.probability, born.logic, born.decided_by) == (0.8, "The year.", "steward1")
    assert load_draft(workspace, source).digest == release.digest
    assert ingested.list_labelled(workspace) == released_sources(workspace)
    assert [column.name for column in compare_versions(workspace, "clinic").added] == ["reason"]

    draft = map_source(workspace, "clinic", Believer("later"), Credulous())
    reviewed = {pair for pair in release.pairs if pair.status is Status.REVIEWED}
    assert {pair for pair in draft.pairs if pair.status is Status.REVIEWED} == reviewed
    assert (len(reviewed), draft.progress.disputes) == (4, 1)
    Desk(workspace).decide("patient.sex", GENDER, by=LEAD)
    seen = refresh_draft(workspace, "clinic", Credulous())
    assert publish(workspace, "clinic", LEAD, seen.digest).release == 2


@pytest.fixture
def rules(tmp_path):
    """A workspace of 0.1.0 whose signed release has every meaning that `logic` then had."""
    shutil.unpack_archive(KEPT / "0.1.0-rules.tar.xz", tmp_path, filter="data")
    return Desk(new_workspace(tmp_path))


def test_constants_the_domain_rule_and_derived_values_move_out_of_the_notes(rules):
    release = load_release(rules.workspace, rules.review.source, 1)
    said = {
        (p.source_column, p.target_column): (p.group, p.expression, p.by_domain, p.logic)
        for p in release.pairs
    }
    assert said["born", "year_of_birth"] == ("birth", "", False, "Take the year.\nIn UTC.")
    assert said["dx1", "drug_source_value"] == ("dx1", "", True, "ICD-10.")
    assert said["sbp", "measurement_source_value"] == ("sbp", "'sbp'", False, "")
    assert said["", "race_concept_id"] == ("", "0", False, "")
    assert said["", "state"] == ("", "'MA'", False, "")
    assert said["", "ethnicity_concept_id"] == ("", "", False, "Ask the registry.")
    reviewed = [pair for pair in release.pairs if pair.status is Status.REVIEWED]
    assert [pair for pair in rules.draft.pairs if pair.status is Status.REVIEWED] == reviewed


def test_an_old_releases_hash_still_verifies_and_its_files_stay_as_they_were(rules, tmp_path):
    folder = tmp_path / "files/sources/clinic/releases/1"
    before = {file.name: file.read_bytes() for file in folder.iterdir()}
    refresh_draft(rules.workspace, "clinic", Credulous())
    after = {file.name: file.read_bytes() for file in folder.glob("[!.]*")}
    assert after == before | {"mapping.yaml": after["mapping.yaml"]}
    signed = load_release(rules.workspace, rules.review.source, 1, as_signed=True)
    assert signed.digest == json.loads(before["manifest.json"])["draft_hash"]


def test_an_old_releases_mapping_file_reads_as_the_release_does(rules, tmp_path):
    review, file = rules.review, tmp_path / "files/sources/clinic/releases/1/mapping.csv"
    read = read_mapping(file, review.dictionary, review.cdm)
    signed = load_release(rules.workspace, review.source, 1).pairs
    assert [(p.details, p.by_domain) for p in read] == [(p.details, p.by_domain) for p in signed]


def test_an_old_release_gets_a_yaml_file_that_holds_all_of_it(rules, tmp_path):
    review, file = rules.review, tmp_path / "files/sources/clinic/releases/1/mapping.yaml"
    refresh_draft(rules.workspace, "clinic", Credulous())
    signed = load_release(rules.workspace, review.source, 1)
    dictionary = read_dictionary([file]).dictionary
    assert dictionary.digest == signed.manifest.dictionary_hash
    read = read_mapping(file, dictionary, review.cdm)
    assert Counter(read) == Counter(signed.pairs)
    assert yaml.safe_load(file.read_bytes())["release"]["signed_by"] == signed.manifest.signed_by


@pytest.mark.parametrize("edited", [False, True])
def test_an_old_drafts_mapping_is_copied_only_if_it_was_edited(rules, tmp_path, edited):
    folder = tmp_path / "files/sources/clinic/draft"
    mapping, report = (folder / "mapping.csv").read_bytes(), (folder / "report.html").read_bytes()
    if edited:
        (folder / "mapping.csv").write_bytes(mapping := mapping.replace(b"UTC", b"CET"))
    refresh_draft(rules.workspace, "clinic", Credulous())
    assert [copy.read_bytes() for copy in folder.glob("[mr]*-2*")] == [mapping] * edited
    assert [copy.read_bytes() for copy in folder.glob(".earlier/*")] == [report]


def test_a_release_that_was_altered_in_the_database_is_refused(rules):
    with rules.workspace.database.write("test") as connection:
        connection.exec_driver_sql("DROP TRIGGER releases_no_update")
        connection.exec_driver_sql("UPDATE releases SET content = replace(content, 'UTC', 'CET')")
    with pytest.raises(OmopmapError, match="not as it was signed"):
        load_release(rules.workspace, rules.review.source, 1)


def test_a_draft_of_an_earlier_version_is_worked_out_again_before_it_is_signed(rules):
    assert stale_drafts(rules.workspace) == ["clinic"]
    assert rules.review.source.drafted < rules.review.source.revision


def test_the_loader_that_registered_models_name_is_still_there():
    assert callable(import_module("omopmap.training.registry.pyfunc")._load_pyfunc)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(Path(folder))
        shutil.make_archive(str(KEPT / version("omopmap")), "xztar", folder)
