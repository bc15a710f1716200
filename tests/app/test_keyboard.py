"""The pages' scripts, in Chromium."""

import pytest
from playwright.sync_api import expect

from omopmap.schema.decision import Verb
from omopmap.schema.events import DOMAINS
from tests.app.chromium import lapsed_login, send
from tests.workspaces import GENDER, TWO, VITALS, YEAR, dictionary_of

pytestmark = pytest.mark.services
MOMENT = "person.birth_datetime"
NOTE = "Note on ETL logic"


def test_a_card_takes_one_or_two_keys(desk, page):
    for keys, mapped in [
        (["Enter"], {YEAR}),
        (["f", "j", "j", "j", "j", "Space", "Enter"], {YEAR, MOMENT}),
        (["n"], {"."}),
        (["0", "Shift+Digit1"], {YEAR}),
        (["0", "Enter"], {"."}),
    ]:
        page.goto("columns/1")
        send(page, *keys)
        assert desk.mapped("patient.born") == dict.fromkeys(mapped, "reviewed"), keys
        send(page, "u")
        assert desk.is_open("patient.born")


def test_enter_with_nothing_ticked_and_a_held_enter_decide_nothing(desk, page):
    page.goto("columns/1")
    page.keyboard.press("1")
    page.keyboard.down("Enter")
    expect(page.locator("#hint")).to_contain_text("Nothing is ticked")
    page.keyboard.press("1")
    page.keyboard.down("Enter")  # A repeat.
    page.keyboard.up("Enter")
    send(page, "s")
    assert [decision.verb for decision in desk.review.ledger.decisions] == [Verb.SKIP]


def test_a_note_a_search_and_a_confidence_outlast_a_rejection(desk, page):
    page.goto("columns/1")
    page.keyboard.type("l1 sun")
    page.keyboard.press("Escape")
    page.keyboard.type("w/death.death_date\n")
    expect(page.locator("#accept")).to_contain_text("Accept 2")
    page.keyboard.type("1x")
    expect(page.locator("#rejected")).to_contain_text("the person's date of birth")
    send(page, "Enter")
    rejection, answer = desk.review.ledger.decisions
    assert rejection.rejected[0].name == "year_of_birth"
    assert [(t.name, t.logic) for t in answer.targets] == [("death_date", "1 sun")]
    assert answer.confidence == 0.7


def test_time_on_a_card_leaves_out_idle_time(desk, page):
    page.clock.install()
    page.goto("columns/1")
    page.clock.pause_at("2100-01-01")  # A very long wait, of which 30 s count.
    page.keyboard.press("j")
    page.clock.fast_forward(5_000)
    page.evaluate("dispatchEvent(new Event('blur'))")
    page.clock.fast_forward(20_000)
    send(page, "Enter")
    assert desk.verdict("patient.born").answers[0].seconds == 35


def test_a_wide_table_and_a_bulk_decision_by_keyboard(desk, page):
    page.goto(f"tables/{desk.table('vitals')}")
    send(page, "m", "Enter")
    assert all(desk.pairs(f"vitals.{name}")[0].group == name for name in VITALS)
    send(page, "g", "c")
    send(page, "j", "j", "Space", "j", "Space", "n")
    assert desk.mapped("patient.born") == desk.mapped("patient.sex") == {".": "reviewed"}
    assert desk.mapped("patient.id") == {"person.person_id": "auto"}


def test_shortcuts_can_be_turned_off(desk, page):
    page.goto("columns/1")
    page.keyboard.press("?")
    page.get_by_label("Use single-key shortcuts").uncheck()
    page.reload()
    send(page, "n", "2", "Enter")
    assert desk.mapped("patient.born") == {YEAR: "reviewed"}


def log_in(page, user):
    page.context.add_cookies([{**page.context.cookies()[0], "value": user}])


def test_ticks_alone_outlast_the_way_to_the_login_and_back(desk, page):
    page.goto("columns/1")
    page.keyboard.type("0")
    with lapsed_login(page):
        pass
    send(page, "Enter")
    assert desk.mapped("patient.born") == {".": "reviewed"}


def find(page, field):
    page.keyboard.type(f"/{field}")
    expect(page.locator("#found > li").first).to_contain_text(field)
    page.keyboard.press("Enter")
    expect(page.locator("#found")).to_be_hidden()


def test_a_meaning_that_a_search_found_outlasts_the_login(desk, page):
    page.goto("columns/1")
    page.keyboard.type("0")
    find(page, "specimen.specimen_source_id")
    page.locator("#options > li").last.get_by_title("Group", exact=True).fill("first")
    page.keyboard.press("Escape")
    with lapsed_login(page):
        pass
    send(page, "Enter")
    saved = [(p.target_column, p.group) for p in desk.pairs("patient.born")]
    assert saved == [("specimen_source_id", "first")]


def test_a_switch_to_the_domain_rule_outlasts_the_login(desk, page):
    page.goto(f"columns/{desk.column('stay.dx1')}")
    page.keyboard.type("d")
    expect(page.locator("#accept")).to_contain_text("the event's code")
    with lapsed_login(page):
        pass
    send(page, "Enter")
    assert {(p.target_table, p.by_domain) for p in desk.pairs("stay.dx1")} == {
        (table, True) for table in DOMAINS
    }


def test_ticks_that_cannot_come_back_after_the_login_are_not_dropped_in_silence(desk, page):
    page.goto("columns/1")
    find(page, "specimen.specimen_source_id")
    with lapsed_login(page):
        desk.load(dictionary_of(sex="A new description."))
    expect(page.get_by_text("was not filled in again")).to_be_visible()


def test_a_page_that_cannot_be_filled_in_again_stays_open_during_the_login(page):
    log_in(page, "lead")
    page.goto("/review/upload")
    page.context.clear_cookies()
    file = {"name": "ward.csv", "mimeType": "text/csv", "buffer": b"table,column"}
    page.locator("[type=file][name=dictionary]").set_input_files(file)
    expect(page.get_by_role("link", name="Log in again")).to_have_attribute("target", "_blank")


def test_a_note_outlasts_a_refused_save_a_cut_connection_and_a_lapsed_login(desk, page):
    page.goto("columns/1")
    page.keyboard.type("1f")
    page.get_by_role("checkbox", name=MOMENT).check()
    page.get_by_label(f"Kind of {MOMENT}").select_option("derived")
    page.get_by_label(NOTE).fill("Typed with care.")
    cookies = page.context.cookies()

    page.route("**/decide", lambda route: route.abort(), times=1)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#hint")).to_contain_text("cannot be reached")

    page.context.clear_cookies()
    page.keyboard.press("Control+Enter")
    expect(page.locator("#hint")).to_contain_text("not logged in")
    page.context.add_cookies(cookies)

    desk.load(dictionary_of(sex="A new description."))
    page.keyboard.press("Control+Enter")
    expect(page.locator("#hint")).to_contain_text("dictionary has changed")

    page.reload()
    expect(page.locator("#restored")).to_be_visible()
    send(page, "Enter")
    saved = [(p.target_column, p.kind, p.logic) for p in desk.pairs("patient.born")]
    assert saved == [("birth_datetime", "derived", "Typed with care.")]
    send(page, "u")
    expect(page.get_by_label(NOTE)).to_be_empty()


def test_abandoned_text_does_not_displace_a_newer_answer(desk, page):
    page.goto("columns/1")
    page.keyboard.type("lHalf a thought", delay=5)
    page.keyboard.press("Escape")
    desk.decide("patient.born", YEAR, by=TWO, logic="A careful note.")
    page.reload()
    expect(page.locator("#restored")).to_contain_text("Half a thought")
    expect(page.get_by_label(NOTE)).to_have_value("A careful note.")


def test_enter_in_the_columns_list_opens_the_row_and_accepts_nothing(desk, page):
    page.goto("columns")
    send(page, "j", "j", "Space", "Enter")
    assert desk.review.ledger.decisions == ()
    expect(page.locator("h1")).to_have_text("patient.born")


def test_a_number_key_settles_the_highlighted_dispute(desk, page):
    for column, field in (("patient.born", YEAR), ("patient.sex", GENDER)):
        desk.decide(column, field)
        desk.decide(column, by=TWO)
    page.goto("disputes")
    log_in(page, "lead")
    page.reload()
    page.locator(".dispute [data-main]").last.focus()
    send(page, "1")
    assert desk.mapped("patient.sex") == {GENDER: "reviewed"}
    assert desk.verdict("patient.born").disputed


def test_a_typed_group_goes_to_the_fields_that_share_its_row(desk, page):
    page.goto("columns/1")
    page.get_by_label("Group of the person's date of birth").press_sequentially("birth")
    page.keyboard.press("Escape")
    page.keyboard.type("f")
    page.get_by_role("checkbox", name=MOMENT).check()
    for field in ("person.race_source_value", "death.death_date"):
        page.keyboard.type(f"/{field}\n")
        expect(page.locator("#search")).to_be_empty()
    expect(page.locator("#accept")).to_contain_text("Accept 3")
    page.get_by_label(f"Add an expression, a filter or a note on {MOMENT}").click()
    page.get_by_label(f"Note on {MOMENT}", exact=True).fill("Noon.")
    send(page, "Control+Enter")
    assert [(p.target_column, p.group, p.logic) for p in desk.pairs("patient.born")] == [
        ("year_of_birth", "birth", ""),
        ("birth_datetime", "birth", "Noon."),
        ("race_source_value", "birth", ""),
        ("death_date", "", ""),
    ]


def test_a_step_by_domain_shows_that_no_event_table_can_be_left_out(desk, page):
    page.goto(f"tables/{desk.table('stay')}")
    page.keyboard.press("d")
    expect(page.locator("[name=feed]:checked:disabled")).to_have_count(6)
    page.keyboard.press("d")
    expect(page.locator("[name=feed][data-event]:checked:enabled")).to_have_count(1)


def test_sql_is_checked_when_its_box_is_left_and_one_filter_can_go_to_every_table(desk, page):
    desk.step("patient", "person", "death")
    page.goto(f"rules/{desk.table('patient')}")
    box = page.get_by_label("Filter for person")
    box.fill("sexx = 'F'")
    box.blur()
    expect(page.locator(".fault").first).to_contain_text("Did you mean sex?")
    box.fill("sex = 'F'")
    page.get_by_text("Same for all").first.click()
    expect(page.locator(".fault").first).to_be_empty()
    with page.expect_navigation():
        page.get_by_text("Save all changes").click()
    assert {(p.target_table, p.filter) for p in desk.pairs("patient.")} == {
        ("person", "sex = 'F'"),
        ("death", "sex = 'F'"),
    }


def test_a_card_checks_an_expression_when_its_box_is_left(page):
    page.goto("columns/1")
    page.keyboard.press("f")
    page.get_by_label(f"Add an expression, a filter or a note on {YEAR}").click()
    box = page.get_by_label(f"Expression on {YEAR}", exact=True)
    box.fill("year(bornn)")
    box.blur()
    expect(page.locator(".fault")).to_contain_text("Did you mean born?")
