from omopmap.schema.catalogue import load_cdm
from omopmap.store.findings import set_findings
from omopmap.store.sources import add_version
from tests.app.user import User
from tests.workspaces import GENDER, TWO, VITALS, YEAR, dictionary_of, new_workspace


def listed(page):
    return page.texts("[data-main]")


def test_home_shows_progress_disputes_and_obstacles_as_of_the_last_decision(desk, one):
    assert one.open("/review/").texts(".figures li")[0] == "0 reviewed"
    desk.decide("patient.sex", GENDER)
    desk.decide("patient.born", YEAR)
    desk.decide("patient.born", by=TWO)
    page = one.open("/review/")
    assert page.texts(".figures li")[0::2] == ["1 reviewed", "1 disputed"]
    assert "Nothing feeds year_of_birth" in page.texts(".outlook")[0]
    assert page.follow("1 dispute").texts(".dispute h2") == ["patient.born"]


def test_home_shows_findings_and_sources_that_wait(desk, viewer):
    add_version(desk.workspace, "waiting", dictionary_of(), load_cdm())
    set_findings(desk.workspace, "broken", "dictionary", ["broken.csv, row 3: No table."])
    page = viewer.open("/review/")
    assert page.texts(".findings li") == ["broken.csv, row 3: No table."]
    assert "waiting Waiting for a worker" in page.text
    assert viewer.open("/review/sources/waiting/").status == 409


def test_an_empty_workspace_says_how_to_begin(tmp_path):
    assert "omopmap add" in User(new_workspace(tmp_path), "lead").open("/review/").text


def test_tables_show_what_each_feeds_and_how_much_is_settled(desk, one):
    desk.step("vitals")
    assert "vitals nothing 5 of 5 Rules" in one.open().texts("tbody tr")


def test_columns_are_found_by_table_state_and_text(desk, one):
    desk.decide("patient.born", YEAR)
    page = one.open("columns")
    assert listed(page.press("Find", table=desk.table("vitals"))) == [f"vitals.{n}" for n in VITALS]
    assert listed(page.press("Find", table="0", state="auto")) == ["patient.id"]
    assert listed(page.press("Find", state="reviewed", text="YEAR_of")) == ["patient.born"]


def test_a_long_list_is_paged_and_keeps_its_filter(desk, one):
    desk.load(dictionary_of([f"{table}.c{n}" for table in "ab" for n in range(130)]))
    second = one.open("columns?table=1").follow("Next")
    assert listed(second) == [f"b.c{n}" for n in range(100, 130)]
    assert listed(one.open("columns?table=1&page=99")) == listed(second)


def test_a_card_opened_from_a_list_leads_back_to_it(one):
    page = one.open("columns?table=0").follow("patient.born").press("Accept")
    assert page.response.url.query == b"table=0"


def test_accepting_in_bulk_takes_what_was_shown_and_no_dispute(desk, lead):
    desk.decide("patient.sex", GENDER)
    desk.decide("patient.sex", by=TWO)
    page = lead.open("columns")
    page.press("Accept as shown", column=[desk.column(f"patient.{n}") for n in ("id", "sex")])
    assert desk.mapped("patient.id") == {"person.person_id": "reviewed"}
    assert desk.verdict("patient.sex").disputed
    assert desk.is_open("patient.born")
    assert page.press("Accept as shown", column=desk.column("patient.sex")).status == 400


def test_bulk_decisions_map_reopen_and_undo(desk, one):
    both = [desk.column("vitals.sbp"), desk.column("vitals.dbp")]
    page = one.open("columns").press("Map to nothing", column=both)
    assert desk.mapped("vitals.dbp") == {".": "reviewed"}
    page = page.press("Map", 1, column=both, target=" Note.Note_Text ")
    assert desk.mapped("vitals.dbp") == {"note.note_text": "reviewed"}
    page = page.press("Each an observation", column=both).press("Reopen", column=both)
    assert desk.is_open("vitals.sbp")
    page.press("Undo")
    assert {(p.target_table, p.group) for p in desk.pairs("vitals.sbp")} == {("observation", "sbp")}
    assert "has no field 'note.none'" in page.press("Map", 1, column=both, target="note.none").text


def test_a_required_field_takes_a_constant_which_can_be_withdrawn(desk, one):
    page = one.open("fields").type(f"Constant for {YEAR}", "1900").press("Save")
    assert page.title == "It will run"
    assert [(".".join(p.target), p.expression) for p in desk.pairs(".")] == [(YEAR, "1900")]
    page = page.type(f"Constant for {YEAR}", "").press("Save")
    assert page.title == "It will not run yet: 1 obstacle"
