import uuid
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from omopmap.errors import OmopmapError, StoreError
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.labelled import LabelledSource
from omopmap.store import ingested
from omopmap.store.drafts import load_draft, load_progress, save_draft
from omopmap.store.findings import list_findings, recording
from omopmap.store.scores import has_scores, load_scores
from omopmap.store.sources import add_version, check_name, get_source, load_version, set_trains
from tests.workspaces import YEAR, Believer, Desk, dictionary_of, new_workspace


def test_only_a_different_dictionary_or_cdm_makes_a_version(workspace):
    first, second = dictionary_of(born="Né(e) le \0 誕生日"), dictionary_of()
    steps = [(first, "5.3"), (first, "5.3"), (first, "5.4"), (second, "5.4")]
    made = [add_version(workspace, "Klinik Süd", d, load_cdm(cdm))[1] for d, cdm in steps]
    assert made == [True, False, True, True]
    source = get_source(workspace, "KLINIK SÜD")
    version = load_version(workspace, source, 1)
    assert (source.name, source.version) == ("Klinik Süd", 3)
    assert (version.dictionary, version.cdm) == (first, load_cdm("5.3"))


@pytest.mark.parametrize("name", ["", "..", "../x", "a/b", "a\\b", " a", "a.", "a\n", "x" * 65])
def test_a_name_that_could_not_be_a_folders_is_refused(name):
    with pytest.raises(OmopmapError, match="cannot be a source's name"):
        check_name(name)


def test_an_opt_out_outlasts_new_versions(desk):
    set_trains(desk.workspace, "clinic", False)
    assert not desk.load(dictionary_of(["a.b"])).review.source.trains


def test_the_whole_grid_comes_back_and_any_parquet_reader_can_read_it(desk):
    stored = desk.review.scores
    made = Believer().score(stored.dictionary, stored.cdm)
    for field in fields(made):
        np.testing.assert_equal(getattr(stored, field.name), getattr(made, field.name))
    path = desk.workspace.files.locate("sources/clinic/scores/1-first/probability.parquet")
    grid = pd.read_parquet(path).set_index(["source_table", "source_column"])
    assert grid.loc[("patient", "born"), YEAR] == pytest.approx(0.6)


def test_a_damaged_grid_is_noticed_and_the_remedy_named(tmp_path):
    desk = Desk(new_workspace(tmp_path)).load()
    review = desk.review
    path = Path(desk.workspace.files.locate("sources/clinic/scores/1-first/nothing.parquet"))
    content = bytearray(path.read_bytes())
    content[90] ^= 0xFF
    path.write_bytes(content)
    assert not has_scores(desk.workspace, review.source)
    with pytest.raises(OmopmapError, match="omopmap run clinic") as raised:
        load_scores(desk.workspace, review.source, review.ledger.items.version)
    assert not isinstance(raised.value, StoreError)  # That would stop a batch's other sources.


def test_files_can_be_in_a_store_that_fsspec_reaches(tmp_path):
    url = f"memory://{uuid.uuid4().hex}"
    desk = Desk(new_workspace(tmp_path, files_url=url)).load()
    assert desk.mapped("patient.born") == {YEAR: "proposed"}
    assert desk.workspace.files.locate("sources").startswith("memory://")
    assert not (tmp_path / "files").exists()


def test_a_saved_draft_is_the_same_draft_and_a_slower_run_does_not_replace_it(desk):
    source, old = desk.review.source, desk.draft
    desk.decide("patient.born", YEAR)
    new = desk.draft
    for draft in (new, old, replace(new, model="another")):
        outputs = {"mapping.csv": draft.digest.encode()}
        save_draft(desk.workspace, source, draft, outputs, scored=False)
    saved = load_draft(desk.workspace, source)
    assert (saved, saved.digest) == (new, new.digest)
    assert load_progress(desk.workspace, source) == new.progress
    assert desk.workspace.files.read("sources/clinic/draft/mapping.csv") == new.digest.encode()


def test_labelled_sources_and_cdms_come_back_whole_and_are_kept_once(workspace):
    answers = {("patient", "born"): frozenset({("person", "year_of_birth")})}
    answers["patient", "sex"] = frozenset()
    considered = frozenset({("person", "year_of_birth")})
    labelled = LabelledSource("Old", "olds", dictionary_of(), answers, considered, complete=False)
    earlier = replace(labelled, answers={})
    assert [ingested.save_labelled(workspace, s) for s in (earlier, labelled, labelled)] == [
        1,
        1,
        0,
    ]
    assert ingested.list_labelled(workspace) == [labelled]
    assert [ingested.save_cdm(workspace, load_cdm()) for _ in range(2)] == [True, False]
    assert ingested.find_cdm(workspace, "5.4") == load_cdm()
    set_trains(workspace, "old", False)
    assert ingested.list_labelled(workspace) == []


def test_findings_are_kept_until_the_stage_passes(workspace):
    with pytest.raises(OmopmapError), recording(workspace, "Ward", "dictionary"):
        raise OmopmapError("One.\nTwo.")
    assert [found.messages for found in list_findings(workspace, "ward")] == [("One.", "Two.")]
    with recording(workspace, "ward", "dictionary"):
        pass
    assert list_findings(workspace) == []
