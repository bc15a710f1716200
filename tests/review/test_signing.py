import pytest

from omopmap.review import actions
from omopmap.review.requests import NotAllowedError, ReviewError, StaleError
from omopmap.schema.catalogue import load_cdm
from omopmap.schema.decision import Scope
from omopmap.service.drafts import sign
from omopmap.store.releases import list_releases, load_release
from omopmap.store.sources import add_version
from tests.workspaces import GENDER, LEAD, ONE, TWO, YEAR, dictionary_of


def test_a_release_holds_settled_pairs_the_open_columns_and_a_manifest(desk):
    desk.load(dictionary_of(["patient.born", "patient.sex", "audit.changed_by"]))
    desk.decide("patient.born", YEAR)
    desk.calibrate()
    manifest = desk.sign()
    release = load_release(desk.workspace, desk.review.source)
    assert [(p.source_column, p.status, p.kind, p.decided_by) for p in release.pairs] == [
        ("born", "reviewed", "derived", "steward1"),
        ("changed_by", "auto", "none", "model first"),
    ]
    assert all(pair.decided_at and pair.probability for pair in release.pairs)
    assert (release.manifest, release.open) == (manifest, (("patient", "sex"),))
    assert (manifest.release, manifest.signed_by, manifest.model) == (1, "lead", "first")
    assert (manifest.dictionary_hash, manifest.cdm) == (desk.review.dictionary.digest, "5.4")


def test_later_decisions_and_models_make_a_new_release_and_leave_the_old(desk):
    desk.sign()
    first = load_release(desk.workspace, desk.review.source)
    desk.load(model="second").decide("patient.id")
    assert desk.sign().release == 2
    assert load_release(desk.workspace, desk.review.source, 1) == first


def test_signing_the_same_draft_twice_makes_one_release(desk):
    first = desk.sign()
    desk.do(actions.skip, desk.review, desk.request(), Scope.COLUMN, 1)
    assert desk.sign() == first


def test_a_steward_cannot_sign(desk):
    with pytest.raises(NotAllowedError):
        sign(desk.workspace, desk.review.source, desk.draft, ONE, desk.draft.digest)


def test_a_dispute_blocks_signing(desk):
    desk.decide("patient.sex", GENDER)
    desk.decide("patient.sex", by=TWO)
    with pytest.raises(ReviewError, match="1 in dispute"):
        desk.sign()


def test_a_lead_signs_only_the_draft_that_they_saw(desk):
    seen, source = desk.draft, desk.review.source
    desk.decide("patient.sex", GENDER)
    for draft in (desk.draft, seen):
        with pytest.raises(StaleError):
            sign(desk.workspace, source, draft, LEAD, seen.digest)
    assert list_releases(desk.workspace, source) == []


def test_a_draft_of_a_superseded_dictionary_cannot_be_signed(desk):
    add_version(desk.workspace, "clinic", dictionary_of(["a.b"]), load_cdm())
    with pytest.raises(ReviewError, match="newer dictionary"):
        desk.sign()


def test_a_draft_with_no_settled_row_cannot_be_signed(desk):
    desk.load(dictionary_of(["patient.sex"]))
    with pytest.raises(ReviewError, match="no settled row"):
        desk.sign()
