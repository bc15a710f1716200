"""The home page's findings, the scoring page, and the Manage page."""

import shutil
from dataclasses import replace

import pytest

from omopmap.errors import OmopmapError
from omopmap.schema.catalogue import load_cdm
from omopmap.service import reviews
from omopmap.service.mapping import map_source, stale_sources
from omopmap.service.watching import Watch
from omopmap.store.findings import set_findings
from omopmap.store.sources import add_version, find_source
from tests.app.user import User
from tests.workspaces import YEAR, Believer, Desk, dictionary_of, new_workspace


def test_an_empty_home_offers_an_upload_and_gives_the_inbox(tmp_path):
    workspace = new_workspace(tmp_path)
    page = User(workspace, "lead").open("/review/")
    assert str(workspace.settings.inbox) in page.texts("code")
    assert page.follow("Upload a data dictionary").title == "New source"


def test_findings_stand_first_and_with_their_source(desk, viewer):
    Desk(desk.workspace, "ward").load()
    set_findings(desk.workspace, "WARD", "dictionary", ["The new version is empty."])
    set_findings(desk.workspace, "stray", "dictionary", ["It is no dictionary."])
    page = viewer.open("/review/")
    assert page.texts(".source h2") == ["ward", "clinic"]
    assert page.texts(".source .findings li") == ["The new version is empty."]
    assert page.text.index("It is no dictionary.") < page.text.index("ward")


def test_a_lost_score_grid_troubles_only_its_source_and_can_be_made_again(desk, lead):
    Desk(desk.workspace, "ward").load()
    desk.decide("patient.born", YEAR)
    shutil.rmtree(desk.workspace.settings.home / "files/sources/clinic/scores")
    reviews._reviews.clear()
    page = lead.open("/review/")
    assert (page.status, page.texts(".source h2")) == (200, ["clinic", "ward"])
    assert "The scores of clinic cannot be read" in page.texts(".source")[0]
    assert lead.open("manage").status == 200
    assert "Waiting for a worker" in page.press("Score again").text
    assert stale_sources(desk.workspace, "first") == ["clinic"]
    map_source(desk.workspace, "clinic", Believer())
    assert "cannot be read" not in lead.open("/review/").text


def test_scoring_shows_its_step_or_its_failure_and_can_be_asked_for_again(desk):
    add_version(desk.workspace, "ward", dictionary_of(), load_cdm())
    lead, watch, seen = (
        User(desk.workspace, "lead", "ward"),
        Watch(desk.workspace, "dictionaries"),
        [],
    )
    assert [watch.look(), watch.look()] == [False, True]

    class Failing(Believer):
        def score(self, dictionary, cdm):
            seen.append(lead.open("scoring").text)
            raise OmopmapError("The encoder is missing.")

    with pytest.raises(OmopmapError):
        map_source(desk.workspace, "ward", Failing())
    page = lead.open("next")
    assert "Scoring every column" in seen[0]
    assert "Scoring failed. The encoder is missing." in page.text
    assert "Waiting for a worker" in page.press("Score again").text
    assert [watch.look(), watch.look()] == [False, True]
    set_findings(desk.workspace, "omop_map", "task plan", ["The model cannot be loaded."])
    assert "Scoring failed. The model cannot be loaded." in lead.open("scoring").text


def test_a_lead_renames_archives_and_restores(desk, lead):
    desk.decide("patient.born", YEAR)
    page = lead.open("manage").type("New name", "main ward").press("Rename")
    assert page.title == "Manage main ward"
    assert "cannot be deleted. Archive it instead." in page.text
    steward = User(desk.workspace, "steward1", "main ward")
    assert steward.open("columns").status == 200
    page = page.press("Archive")
    leading = User(desk.workspace, "lead", "main ward")
    assert "Undo" not in steward.open("columns").text
    assert not steward.open("columns/1").html.select("#card fieldset:not([disabled]) button")
    assert "once the source is restored" in leading.open("draft").text
    assert steward.open("/review/").texts(".source, .archived a") == ["main ward"]
    assert "is archived" in steward.open("columns").text
    assert steward.post("undo", ticket=_ticket(steward)).status == 409
    page.press("Restore")
    assert steward.post("undo", ticket=_ticket(steward)).status == 200
    assert not replace(desk, name="main ward").verdict("patient.born").answers


def _ticket(user):
    return user.open("columns/1").html.select_one("[name=ticket]")["value"]


def test_a_lead_deletes_only_the_source_that_the_page_showed(desk, lead):
    stale = lead.open("manage")
    assert "No source yet" in stale.press("Delete").text
    desk.load()
    assert stale.press("Delete").status == 409
    assert find_source(desk.workspace, "clinic")


def test_an_open_card_and_a_link_outlast_a_new_name(desk, one, lead):
    card = one.open(f"columns/{desk.column('patient.born')}")
    lead.open("manage").type("New name", "main ward").press("Rename")
    assert card.press("Accept").status == 200
    assert replace(desk, name="main ward").mapped("patient.born") == {YEAR: "reviewed"}
    assert str(one.open("columns?table=1").response.url).endswith("/main%20ward/columns?table=1")


def test_a_card_of_a_deleted_source_saves_nothing_to_another_of_its_name(desk, one, lead):
    card = one.open(f"columns/{desk.column('patient.born')}")
    lead.open("manage").press("Delete")
    assert "It may have been deleted" in card.press("Accept").text
    desk.load(dictionary_of(born="Something else."))
    assert (card.press("Accept").status, desk.review.ledger.decisions) == (409, ())


def test_a_lead_opts_a_source_out_of_training(desk, lead):
    assert "Models never learn" in lead.open("manage").press("Opt out").text
    assert not desk.review.source.trains


def test_only_a_lead_manages(one):
    assert one.open("manage").status == 403
    for action in ("rename", "archive", "restore", "delete", "training", "scoring"):
        assert one.post(action, new_name="x", source_id="x", allowed="false").status == 403
