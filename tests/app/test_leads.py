import pytest

from omopmap.schema.mapping import Kind
from tests.workspaces import CONDITION, GENDER, LEAD, ONE, TWO, YEAR


@pytest.mark.parametrize(("side", "mapped"), [(0, YEAR), (1, ".")])
def test_a_lead_settles_a_dispute_by_taking_a_side(desk, lead, side, mapped):
    desk.decide("patient.born", YEAR)
    desk.decide("patient.born", by=TWO)
    assert lead.open("disputes").press("Take this answer", side).title == "No disputes"
    assert desk.mapped("patient.born") == {mapped: "reviewed"}


def test_the_side_that_is_taken_keeps_its_own_kind_group_and_note(desk, lead):
    desk.decide("patient.born", YEAR, kind=Kind.COPY, group="own", logic="Four digits.")
    desk.decide("patient.born", YEAR, GENDER, by=TWO, group="other", logic="Two digits.")
    lead.open("disputes").press("Take this answer")
    (pair,) = desk.pairs("patient.born")
    assert (pair.kind, pair.group, pair.logic) == (Kind.COPY, "own", "Four digits.")


def test_disputes_on_tables_constants_series_and_doubts_are_all_settled(desk, lead, one, two):
    desk.step("patient", "person")
    desk.step("patient", "person", "death", by=TWO)
    for steward, text in ((ONE, "0"), (TWO, "8552")):
        desk.constant("person.race_concept_id", text, by=steward)
    one.open(f"columns/{desk.column('stay.dx1')}").press("Accept", by_domain="on")
    two.open(f"columns/{desk.column('stay.dx1')}").press("Maps to nothing")
    desk.decide("patient.sex", GENDER, confidence=0.3)
    desk.calibrate()
    page = lead.open("disputes")
    assert page.title == "4 disputes"
    assert "calibrator: 30% right" in page.text
    for _ in range(4):
        page = page.press("Take this answer")
    assert desk.draft.progress.disputes == 0
    assert desk.mapped("stay.dx3")[CONDITION] == "reviewed"
    assert desk.verdict("stay.dx3").by_domain
    assert {pair.group for pair in desk.pairs("stay.dx3")} == {"dx3"}
    assert [pair.expression for pair in desk.pairs(".")] == ["0"]


def test_a_steward_cannot_settle_a_dispute_or_see_the_stewards_records(desk, one):
    desk.decide("patient.born", YEAR)
    desk.decide("patient.born", by=TWO)
    assert "Take this answer" not in one.open("disputes").text
    ruling = {"ticket": desk.request().ticket, "scope": "column", "position": 1}
    assert one.post("uphold", side=1, **ruling).status == 403
    one.open("columns/1").press("Accept", field=desk.field(YEAR))
    assert desk.verdict("patient.born").disputed
    assert one.open("stewards").status == 403


def test_the_calibration_plot_sets_stated_confidence_against_a_leads_answers(desk, lead):
    desk.decide("patient.born", YEAR, confidence=0.75)
    desk.decide("patient.sex", GENDER, confidence=0.75)
    desk.decide("patient.born", YEAR, by=LEAD)
    desk.decide("patient.sex", by=LEAD)
    page = lead.open("stewards")
    assert page.texts("section:first-child td")[:3] == ["75%", "2", "1 of 2"]
    (dot,) = page.html.select("circle.reviewed")
    labels = page.html.select("section:first-child text")
    across = next(t["x"] for t in labels if t.text == "75%" and t["text-anchor"] == "middle")
    assert (float(dot["cx"]), float(dot["cy"])) == (float(across), (14 + 214) / 2)
