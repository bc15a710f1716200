"""The pages of codes: by their forms, and from a REDCap dictionary to a built CDM in Chromium."""

import duckdb
import pytest
from playwright.sync_api import expect

from omopmap.schema.codes import Code
from omopmap.service.building import build_cdm
from omopmap.service.coding import prepare_codes
from omopmap.service.exporting import exportable_release
from omopmap.store.codes import add_codes
from tests.app.chromium import lapsed_login, send
from tests.app.served import served
from tests.app.user import User
from tests.coded import (
    ASTHMA,
    DIABETES,
    FEMALE,
    KILOGRAMS,
    MALE,
    PRESSURE,
    PROJECT,
    SMOKES,
    WEIGHT,
    project,
    project_dictionary,
)
from tests.workspaces import TWO, dictionary_of

WOMAN, MAN, ILL = "enrolment.sex=1", "enrolment.sex=2", "history.illness=1"


@pytest.fixture
def desk(tmp_path):
    return project(tmp_path)


def test_a_short_list_opens_with_its_guesses_and_saves_those_that_are_ticked(desk, one):
    card = one.open("codes").follow("enrolment.sex")
    assert card.texts(".subject b") == ["Female", "Male", "Not stated"]
    assert "8532 · Gender · Gender F · Gender" in card.texts(".option small")
    assert not desk.values
    card.type("Note on 1", "At birth.").press("Accept")
    assert desk.values == {WOMAN: {FEMALE}, MAN: {MALE}}
    assert [row.comment for row in desk.draft.values] == ["At birth.", ""]


def test_approving_a_list_leaves_open_a_code_that_no_concept_seems_to_fit(desk, one):
    one.open("codes").follow("enrolment.sex").press("Approve all")
    assert desk.values == {WOMAN: {FEMALE}, MAN: {MALE}}


def test_a_long_list_goes_by_frequency_and_its_page_can_be_approved_in_bulk(desk, one):
    desk.lengthen(45)
    page = one.open("codes").follow("medicine.drug")
    assert page.texts(".subject code") == [f"D{n}" for n in range(45, 25, -1)]
    assert not page.html.select("[name=code][checked], [name=sure]")
    page.html.select_one("[name=code]")["checked"] = ""
    page = page.press("Approve all")
    assert page.texts("#covered") == ["68% of rows covered"]
    assert page.texts(".subject code")[0] == "D25"
    by = {row.code: row.decided_by for row in desk.draft.values}
    assert by == {f"D{n}": "steward1 (in bulk)" for n in range(26, 45)} | {"D45": "steward1"}
    page.press("Undo")
    assert not desk.values
    prepare_codes(desk.workspace, "clinic")
    found = one.open(f"codes/{desk.code('medicine.drug=1')}").press("Find", text="d4 salb", sure=50)
    assert found.texts(".subject code") == ["D43", "D40", "D4"]


def test_a_value_with_no_concept_is_marked_for_making_a_row_or_not(desk, one):
    yes, no = desk.code("history.smoker=1"), desk.code("history.smoker=0")
    picks = [f"{yes}:row", f"{no}:no-row"]
    one.open(f"codes/{yes}").press("Accept", code=[yes, no], pick=picks)
    assert {row.code: row.makes_row for row in desk.draft.values} == {"1": True, "0": False}
    assert [box["value"] for box in one.open(f"codes/{yes}").html.select("[checked]")] == picks


def test_a_search_finds_only_what_the_field_takes(desk, one):
    def found(code, text):
        return one.open(f"codes/{desk.code(code)}/search?text={text}").texts(".option b")

    assert found(ILL, "asthma")[0] == found(ILL, ASTHMA)[0] == found(ILL, "J45.909")[0] == "Asthma"
    assert "Asthma" not in found(WOMAN, "asthma") + found(WOMAN, ASTHMA)


def test_with_no_vocabulary_the_fixed_lists_work_and_the_others_say_what_they_need(tmp_path):
    desk = project(tmp_path, vocabulary=None)
    one = User(desk.workspace, "steward1")
    assert "OMOPMAP_VOCABULARY" in one.open(f"codes/{desk.code(ILL)}").texts("#missing")[0]
    card = one.open(f"codes/{desk.code(WOMAN)}")
    assert not card.texts("#missing")
    card.press("Accept")
    assert desk.values == {WOMAN: {FEMALE}, MAN: {MALE}}


def test_typed_codes_become_a_list(desk, one):
    desk.decide("check_up.crp", "measurement.operator_concept_id")
    card = one.open("codes").type("Codes of check_up.crp", "<=\nLT = less than").press("Add codes")
    assert (card.texts(".subject code"), card.texts(".subject b")[1]) == (["<=", "LT"], "less than")


def test_a_code_that_is_typed_with_two_names_is_refused(desk, one):
    desk.decide("check_up.crp", "measurement.operator_concept_id")
    page = one.open("codes").type("Codes of check_up.crp", "L = less\nL = low").press("Add codes")
    assert ("two names" in page.text, desk.review.source.listed) == (True, 0)


def test_a_lead_settles_a_code_and_every_page_shows_it(desk, lead, viewer):
    desk.give(ILL, PRESSURE, note="By the form.")
    desk.give(ILL, DIABETES, by=TWO)
    assert "1 disputed, 14 open" in lead.open("/review/").text
    disputes = lead.open("disputes")
    assert "High blood pressure 2000000101" in disputes.texts(".side")[0]
    assert "By the form." in disputes.follow("Give another").texts(".said")[0]
    disputes.press("Take")
    assert "steward2" in lead.open("stewards").text
    assert "14 codes are open" in lead.open("fields").text
    assert lead.open("fields").follow("Its result columns").title == "Result columns of check_up"
    desk.sign()
    desk.give(ILL, ASTHMA, by=desk.review.ledger.decisions[-1].steward)
    desk.sign()
    assert "By the form." in viewer.open("releases/1").text
    assert "Asthma 2000000104" in viewer.open("changes/releases").text
    assert str(ASTHMA) in viewer.open("export?format=yaml&release=2").response.text
    assert not viewer.open(f"codes/{desk.code(ILL)}").html.select("#accept")


@pytest.mark.services
def test_reopen_is_not_offered_for_a_code_that_someone_else_answered(desk, page):
    desk.give(WOMAN, FEMALE)
    desk.give(MAN, MALE, by=TWO)
    page.goto(f"/review/sources/{desk.review.source.name}/codes/{desk.code(WOMAN)}")
    page.get_by_label("Save 2", exact=True).check()
    expect(page.locator("#reopen")).to_be_disabled()
    page.get_by_label("Save 2", exact=True).uncheck()
    page.get_by_label("Save 1", exact=True).check()
    with page.expect_navigation():
        page.click("#reopen")
    assert desk.values == {MAN: {MALE}}


@pytest.mark.services
def test_concepts_that_a_search_found_outlast_the_login(desk, page):
    page.goto(f"codes/{desk.code(ILL)}")
    expect(page.locator(".expanded")).not_to_contain_text("Weight")
    page.keyboard.type(f"/{WEIGHT}")
    expect(page.locator(".found:visible li").first).to_contain_text("Weight")
    page.keyboard.press("Enter")
    expect(page.locator(".found:visible")).to_have_count(0)
    with lapsed_login(page):
        pass
    send(page, "Enter")
    assert desk.values[ILL] == {WEIGHT}


def test_a_codes_answer_outlasts_a_full_stop_after_its_name(desk):
    def name(text):
        add_codes(desk.workspace, desk.review.source, {("enrolment", "sex"): [Code("3", text)]})

    name("Male")
    desk.give("enrolment.sex=3", MALE)
    name("Male.")
    assert desk.values == {"enrolment.sex=3": {MALE}}


def test_a_look_up_with_no_codes_leads_to_the_upload(desk, one, lead):
    assert "omopmap add" not in one.open("codes").text
    desk.load(dictionary_of())
    desk.decide("patient.sex", "person.gender_concept_id")
    assert "a list that a lead uploads" in one.open("codes").text
    assert lead.open("codes").follow("a list that you upload").title.startswith("Upload to")


def test_a_page_that_shows_a_codes_old_name_saves_nothing(desk, one):
    def name(text):
        add_codes(desk.workspace, desk.review.source, {("enrolment", "sex"): [Code("3", text)]})

    name("Male")
    card = one.open(f"codes/{desk.code(WOMAN)}")
    name("Unknown")
    assert (card.press("Accept").status, desk.values) == (409, {})


@pytest.mark.services
def test_redcaps_choices_are_reviewed_signed_and_built(tmp_path, browser):
    desk = project(tmp_path / "home", but=["sex"])
    assert project_dictionary().columns[desk.column("enrolment.sex")].codes
    with served(desk.workspace) as url:
        context = browser.new_context(base_url=f"{url}/sources/clinic/")
        context.add_cookies([{"name": "user", "value": "lead", "url": f"{url}/"}])
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))

        def search(text, expected):
            page.keyboard.type(f"/{text}")
            expect(page.locator(".found:visible li").first).to_contain_text(expected)
            page.keyboard.press("Enter")
            expect(page.locator(".found:visible")).to_have_count(0)

        page.goto(f"columns/{desk.column('enrolment.sex')}")
        search("person.gender_concept_id", "gender_concept_id")
        send(page, "Enter")
        expect(page.locator(".subject b")).to_have_text(["Female", "Male", "Not stated"])
        send(page, "j", "j", "n", "Enter")

        page.goto(f"codes/{desk.code(ILL)}")
        page.keyboard.press("Shift+Digit1")
        search("type 2 diabetes", "Type 2 diabetes")
        search("asthma", "Asthma")  # A second concept for the same code.
        send(page, "j", "x", "Enter")
        page.goto(f"codes/{desk.code('history.smoker=1')}")
        search(str(SMOKES), "Smokes tobacco")
        send(page, "Enter")
        page.goto(f"codes/{desk.code('check_up.weight=')}")
        search("weight", "Weight")
        send(page, "a")
        page.goto(f"codes/{desk.code('check_up.weight=unit')}")
        search("kilograms", "Kilograms")
        send(page, "Enter")
        page.goto("draft")
        send(page, "y", "Enter")
        expect(page.locator("h1")).to_have_text("Release 1")
    assert errors == []
    assert desk.values["history.illness=2"] == {DIABETES, ASTHMA}

    out = tmp_path / "omop.duckdb"
    release = exportable_release(desk.workspace, "clinic", None)
    build_cdm(release, PROJECT / "rows", out, vocabulary=desk.workspace.settings.vocabulary)
    with duckdb.connect(out) as cdm:

        def held(fields, table):
            return set(cdm.execute(f"SELECT {fields} FROM omop.cdm.{table}").fetchall())

        assert held("gender_source_value, gender_concept_id", "person") >= {
            ("1", FEMALE),
            ("2", MALE),
        }
        conditions = held("condition_source_value, condition_concept_id", "condition_occurrence")
        assert conditions == {("1", PRESSURE), ("2", DIABETES), ("2", ASTHMA)}
        assert held("observation_concept_id", "observation") == {(SMOKES,)}
        assert (WEIGHT, KILOGRAMS) in held("measurement_concept_id, unit_concept_id", "measurement")
