import json

import pytest

from omopmap.exports.formats import FORMATS, export
from omopmap.exports.specification import Specification
from omopmap.store.releases import list_releases, load_release
from tests.workspaces import ADMITTED, BELIEFS, GENDER, LEAD, TWO, YEAR, dictionary_of


def releases(desk):
    return list_releases(desk.workspace, desk.review.source)


@pytest.fixture
def signed(desk, lead):
    desk.decide("patient.born", YEAR, by=LEAD)
    return lead.open("draft").press("Sign release 1")


def test_a_lead_sees_the_auto_pairs_and_the_open_columns_then_signs(desk, lead):
    desk.decide("patient.born", YEAR, by=LEAD)
    page = lead.open("draft")
    assert page.texts("#auto + div .name")[:2] == ["patient.id", "person.person_id"]
    assert "patient.sex" in page.texts(".names li")
    page = page.press("Sign release 1")
    assert page.title == "Release 1"
    assert desk.review.dictionary.digest in page.text
    assert [manifest.signed_by for manifest in releases(desk)] == ["lead"]
    assert "already signed" in lead.open("draft").text


def test_a_steward_cannot_sign(desk, one, lead):
    digest = lead.open("draft").html.select_one("[name=digest]")["value"]
    assert not one.open("draft").html.select("[name=digest]")
    assert one.post("sign", digest=digest).status == 403
    assert releases(desk) == []


def test_a_dispute_blocks_signing(desk, lead):
    desk.decide("patient.born", YEAR)
    desk.decide("patient.born", by=TWO)
    assert not lead.open("draft").html.select("[name=digest]")
    assert "in dispute" in lead.post("sign", digest=desk.draft.digest).text
    assert releases(desk) == []


def test_a_draft_that_changed_since_it_was_shown_is_not_signed(desk, lead):
    page = lead.open("draft")
    desk.decide("patient.born", YEAR, by=LEAD)
    assert page.press("Sign").status == 409
    assert releases(desk) == []


def test_every_export_of_a_release_is_a_download(desk, signed):
    review = desk.review
    release = load_release(desk.workspace, review.source)
    about = "clinic", review.dictionary, review.cdm, release.pairs
    desk.decide("patient.sex", GENDER)
    for name, kind in FORMATS.items():
        if kind.values_only:  # This release has no value map.
            assert kind.title not in signed.text
            continue
        answer = signed.press(kind.title, dialect="duckdb").response
        own = export(name, Specification(*about, release=release.manifest), dialect="duckdb")
        assert answer.content == own
        assert answer.headers["Content-Disposition"] == (
            f"attachment; filename*=utf-8''clinic-release-1{kind.suffix}"
        )
    assert json.loads(signed.follow("The manifest").response.content)["signed_by"] == "lead"
    assert "patient,sex" in signed.follow("The open columns").response.text


def test_the_drafts_downloads_have_the_latest_decisions(desk, signed, viewer):
    page = viewer.open("draft")
    desk.decide("patient.sex", by=LEAD)
    assert "patient,sex" not in page.follow("The queue").response.text
    rows = page.press("Mapping as CSV").response.text.splitlines()
    assert "reviewed,none" in next(row for row in rows if row.startswith("patient,sex"))
    report = page.follow("The matcher's report").response
    assert report.headers["Content-Disposition"].startswith("attachment")
    assert page.press("SQL script", dialect="none").status == 400


def test_two_releases_are_compared(desk, lead, signed):
    desk.decide("patient.born", "person.birth_datetime", by=LEAD)
    page = lead.open("draft").press("Sign release 2").follow("Compare with release 1")
    rows = [row for row in page.texts("tbody tr") if "patient.born" in row]
    assert [row.split()[1:4] for row in rows] == [
        ["added", "patient.born", "person.birth_datetime"],
        ["removed", "patient.born", YEAR],
    ]
    assert "the same pairs" in page.press("Compare", old=2).text
    assert lead.open("releases").texts("[data-main]") == ["Release 2", "Release 1"]


def test_a_new_dictionary_and_cdm_show_what_was_kept_reopened_and_renamed(desk, viewer):
    assert viewer.open("changes/versions").title == "No change yet"
    desk.load(cdm="5.3")
    desk.decide("patient.born", YEAR)
    desk.decide("patient.sex", GENDER)
    desk.load(dictionary_of(born="Now the mother's"))
    page = viewer.open("changes/versions")
    assert "Answers: 1 kept, 1 reopened" in page.text
    assert page.texts("[data-row]")[0].startswith("patient.born Now the mother's Reopened its desc")
    assert f"visit_occurrence.admitting_source_value → {ADMITTED}" in page.text


def test_the_ticked_answers_stand_above_the_lost_ones_and_are_counted_by_kind(desk, one):
    desk.decide("patient.born", YEAR)
    desk.decide("stay.origin", ADMITTED)
    desk.step("stay", "visit_occurrence")
    kept = [name.replace("stay.", "visit.") for name in BELIEFS if name != "patient.born"]
    desk.load(dictionary_of(kept))
    page = one.open("changes/versions")
    listed = page.texts("form [data-row] > :first-child .name")
    assert listed == ["visit.origin", "table visit", "patient.born"]
    assert "visit and 1 column answered" in page.press("Accept the ticked").texts("#last")[0]


def test_the_last_action_tells_a_rule_from_a_table_step(desk, one):
    desk.step("patient", "person")
    page = one.open("rules/0").type("Filter for", "sex <> 'x'").press("Save")
    assert "a rule of patient → person" in page.texts("#last")[0]


def test_a_renamed_tables_rules_are_offered_on_its_rules_page(desk, one):
    desk.step("patient", "person")
    one.open("rules/0").type("Filter for", "patient.sex <> 'x'").press("Save")
    desk.load(dictionary_of([name.replace("patient.", "client.") for name in BELIEFS]))
    page = one.open("rules/0")
    assert "Filter: client.sex <> 'x'" in page.text
    assert desk.pairs("client.") == []
    assert page.press("Accept these rules").value("Filter for") == "client.sex <> 'x'"
