import csv
import io
import re
import shutil
from collections import Counter
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from omopmap.exports.outputs import render_outputs
from omopmap.exports.pages.diagram import MOST_SOURCES, diagram
from omopmap.exports.wording import percent
from omopmap.matching.known import Known
from omopmap.matching.live import rerank
from omopmap.matching.suggestion import Suggestion
from omopmap.schema.mapping import Status
from tests.exports.mappings import AWKWARD, CDM, awkward, example, exported, pair
from tests.workspaces import Believer, dictionary_of

MAPPING = [
    pair("patient.id", "person.person_id"),
    pair("patient.born", "person.year_of_birth", Status.PROPOSED, probability=0.6),
    pair("stay.dx1", "condition_occurrence.condition_source_value", Status.PROPOSED),
    pair("audit.changed_by", ".", Status.AUTO, probability=0.999),
]


def outputs(dictionary=None, mapping=MAPPING, name="clinic", **options):
    scores = Believer().score(dictionary or dictionary_of(born="When they were born"), CDM)
    live = rerank(scores, Known())
    return render_outputs(name, Suggestion(live, Known(), mapping, [2, 1]), **options)


def rows(content):
    return list(csv.reader(io.StringIO(content.decode())))


def test_the_files_have_their_columns_and_order():
    files = outputs(top=2)
    header, *candidates = rows(files["candidates.csv"])
    pairs = ["source_table", "source_column", "target_table", "target_column"]
    assert header == [*pairs, "rank", "probability", "reason"]
    assert len(candidates) == 2 * len(dictionary_of().columns)
    assert [row[1:6] for row in candidates[2:4]] == [
        ["born", "person", "year_of_birth", "1", "0.6000"],
        ["born", "person", "birth_datetime", "2", "0.3000"],
    ]
    assert all(row[6] for row in candidates)
    header, *mapping = rows(files["mapping.csv"])
    assert header[:9] == [*pairs, "probability", "status", "kind", "group", "logic"]
    assert mapping[3][:7] == ["audit", "changed_by", "", "", "0.9990", "auto", "none"]
    assert rows(files["queue.csv"]) == [pairs[:2], ["patient", "sex"], ["patient", "born"]]


def test_the_report_draws_guesses_apart_and_lists_what_stops_a_build():
    page = outputs()["report.html"].decode()
    assert re.findall(r'<path class="(\w+)" role="img".*?<title>(.*?):', page) == [
        ("reviewed", "patient → person"),
        ("proposed", "patient → person"),
        ("proposed", "stay → condition_occurrence"),
    ]
    assert "Nothing feeds condition_start_date, which is required." in page
    assert "Nothing feeds year_of_birth" not in page


def test_a_fields_description_stands_once_however_many_columns_it_is_offered_to():
    page = outputs()["report.html"].decode()
    assert page.count(CDM.fields[CDM.index["measurement", "value_as_number"]].description) == 1


def test_the_design_document_names_a_required_field_that_nothing_feeds():
    pairs = [p for p in example().pairs if p.target_column != "person_id"]
    page = exported("html", replace(example(), pairs=pairs)).decode()
    assert re.search(
        r'<p class="missing">From \w+: Nothing feeds person_id, which is required', page
    )


def test_a_diagram_of_many_sources_keeps_the_busiest_and_loses_no_pair():
    pairs = [pair(f"t{n}.a", "note.note_text") for n in [*range(100), 99]]
    drawn = diagram(pairs, lambda pair: (pair.source_table, pair.target_table))
    assert len(drawn.sources) == MOST_SOURCES
    assert [box.name for box in drawn.sources[-2:]] == ["t99", "(61 others)"]
    assert sum(line.pairs for line in drawn.lines) == len(pairs)


def test_a_probability_is_never_rounded_to_certainty():
    assert list(map(percent, (0, 0.001, 0.5, 0.999, 1))) == ["0%", "<1%", "50%", ">99%", "100%"]


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    """Opens HTML in a browser, and fails on any error or request that the page makes."""
    path, trouble = tmp_path_factory.mktemp("pages") / "page.html", []
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happening: trouble.append(happening))
        page.on("request", lambda sent: sent.url == path.as_uri() or trouble.append(sent.url))

        def opened(content):
            path.write_bytes(content)
            page.goto("about:blank")
            page.goto(path.as_uri())
            return page

        yield opened
    assert not trouble


@pytest.mark.services
def test_a_reader_filters_the_report_and_opens_a_columns_candidates(visit):
    page = visit(outputs()["report.html"])
    page.get_by_label("Find").fill("patient BORN")
    assert page.locator("details:visible").count() == 1
    page.locator("summary:visible").press("Enter")
    first = page.locator(".candidates tbody tr").first.inner_text()
    assert all(part in first for part in ("person.year_of_birth", "Year the patient was", "60%"))
    assert "When they were born" in page.locator("details[open]").inner_text()
    page.get_by_label("Find").fill("")
    page.get_by_label("Show").select_option("queued")
    assert page.locator("output").inner_text() == "2 of 17 columns"
    page.get_by_role("link", name="patient.sex").click()
    page.locator("#c2[open]").get_by_text("person.gender_source_value").wait_for()


@pytest.mark.services
def test_users_text_stays_text_in_both_pages(visit):
    spec = awkward()
    report = outputs(spec.dictionary, spec.pairs, spec.name)["report.html"]
    for content, scripts in ((report, 2), (exported("html", spec), 1)):
        page = visit(content)
        text = page.locator("body").text_content()
        assert not [own for own in (spec.name, *AWKWARD) if own not in text]
        tags = Counter(page.evaluate("[...document.all].map(element => element.localName)"))
        assert (tags["script"], tags["r"]) == (scripts, 0)


@pytest.mark.services
def test_a_reader_searches_the_design_document_and_follows_a_link_out_of_the_search(visit):
    page = visit(exported("html", example()))
    page.get_by_label("Find").fill("PERSON.year_of")
    assert page.locator("#design h2:visible").all_inner_texts() == ["person"]
    assert page.locator("#design tbody:visible th code").all_inner_texts() == ["year_of_birth"]
    page.get_by_role("link", name="Maps to nothing").click()
    assert page.locator("#unmapped").is_visible()


@pytest.mark.services
def test_a_printed_page_says_that_it_is_filtered(visit):
    for content in (outputs()["report.html"], exported("html", example())):
        page = visit(content)
        page.get_by_label("Find").fill("patient")
        page.get_by_label("Show").select_option("reviewed")
        page.emulate_media(media="print")
        assert "Filtered by “patient” and “reviewed”: only " in page.locator("body").inner_text()
        page.emulate_media(media="screen")
        page.get_by_label("Find").fill("")
        page.get_by_label("Show").select_option("")
        assert "Filtered" not in page.locator("body").inner_text()


_CUT_OFF = """[...document.querySelectorAll("main :is(li, code, .badge, th, td)")]
    .filter((each) => each.checkVisibility() && (each.getBoundingClientRect().right > innerWidth
        || each.scrollHeight > each.clientHeight + 2 && each.matches(".arrows li")))
    .map((each) => each.textContent)"""


@pytest.mark.services
def test_nothing_is_cut_off_on_a_phone(visit):
    for content in (outputs()["report.html"], exported("html", example())):
        page = visit(content)
        page.set_viewport_size({"width": 390, "height": 800})
        for summary in page.locator("summary").all()[:2]:
            summary.click()
        assert page.locator(".arrows ul:last-child li").first.inner_text() == "person"
        assert page.evaluate(_CUT_OFF) == []
